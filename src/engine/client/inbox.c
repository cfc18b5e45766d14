#include "engine/client/inbox.h"

#include "engine/client/client.h"
#include "engine/client/client_memory.h"
#include "engine/client/limits.h"
#include "sync/mutex.h"

enum { BURST_US_PER_RECEIVER = 30 }; /* A few times what sending to one costs. */

static _Thread_local struct burst *open_burst;

static void insert_mail(struct buffer *mail, size_t offset, struct slice bytes) {
    size_t capacity = mail->capacity;
    buffer_reserve(mail, bytes.size);
    client_memory_count_mail(capacity, mail->capacity);
    if (LIKELY(offset == mail->size))
        buffer_append(mail, bytes);
    else
        buffer_insert(mail, offset, bytes);
}

static void unshare_mail(struct inbox *inbox) {
    if (!inbox->shared.page) return;
    insert_mail(&inbox->bytes, inbox->bytes.size, inbox->shared.bytes);
    mail_page_release(inbox->shared.page);
    inbox->shared = (struct mail_span){0};
}

static void free_mail(struct buffer *mail) {
    size_t capacity = mail->capacity;
    buffer_free(mail);
    client_memory_count_mail(capacity, 0);
}

static void wake(struct client *client) {
    ASSERT(mutex_is_held(&client->inbox.mutex));
    if (!client->inbox.is_woken && !client->inbox.closed) client_wake(client);
    client->inbox.is_woken = true;
}

static const struct burst **place_of(struct inbox *inbox, const struct burst *burst) {
    for (size_t i = 0; i < COUNT_OF(inbox->bursts); i++)
        if (inbox->bursts[i] == burst) return &inbox->bursts[i];
    return NULL;
}

/* Each burst wakes its own receivers, since another's sender may be held up. */
static void join_burst(struct client *client, struct burst *burst) {
    if (client->inbox.is_woken || place_of(&client->inbox, burst)) return;
    const struct burst **place = place_of(&client->inbox, NULL);
    if (!place) {
        wake(client);
        return;
    }
    *place = burst;
    if (burst->receivers.count == 0) burst->since_ticks = clock_ticks();
    client_retain(client);
    VECTOR_PUSH(&burst->receivers, client);
}

static void announce_mail(struct client *client) {
    struct inbox *inbox = &client->inbox;
    limits_check_mail(client, inbox->bytes.size + inbox->shared.bytes.size);
    if (!inbox->has_mail) inbox->has_mail = true;
    if (open_burst)
        join_burst(client, open_burst);
    else
        wake(client);
}

void inbox_post(struct client *client, struct slice bytes) {
    struct inbox *inbox = &client->inbox;
    mutex_lock(&inbox->mutex);
    if (!inbox->closed && !client->killed) {
        unshare_mail(inbox);
        insert_mail(&inbox->bytes, inbox->bytes.size, bytes);
        announce_mail(client);
    }
    mutex_unlock(&inbox->mutex);
}

void inbox_post_shared(struct client *client, struct mail_span span) {
    struct inbox *inbox = &client->inbox;
    struct slice *shared = &inbox->shared.bytes;
    mutex_lock(&inbox->mutex);
    if (!inbox->closed && !client->killed) {
        if (inbox->shared.page == span.page && shared->data + shared->size == span.bytes.data) {
            shared->size += span.bytes.size;
        } else {
            unshare_mail(inbox);
            mail_page_retain(span.page);
            inbox->shared = span;
        }
        announce_mail(client);
    }
    mutex_unlock(&inbox->mutex);
}

/* Bursts */

void inbox_post_in_burst(struct client *sender) { open_burst = sender ? &sender->burst : NULL; }

bool inbox_burst_is_due(const struct client *sender) {
    int64_t patience_us = (int64_t)sender->burst.receivers.count * BURST_US_PER_RECEIVER;
    return clock_ticks() - sender->burst.since_ticks >= patience_us * clock_ticks_per_us();
}

void inbox_end_burst(struct client *sender) {
    for (size_t i = 0; i < sender->burst.receivers.count; i++) {
        struct client *client = sender->burst.receivers.items[i];
        mutex_lock(&client->inbox.mutex);
        if (client->inbox.has_mail) wake(client);
        *place_of(&client->inbox, &sender->burst) = NULL;
        mutex_unlock(&client->inbox.mutex);
        client_release(client);
    }
    VECTOR_FREE(&sender->burst.receivers);
}

/* Answers */

void inbox_expect_answer(struct client *client) {
    mutex_lock(&client->inbox.mutex);
    unshare_mail(&client->inbox);
    client->inbox.answer_at = client->inbox.bytes.size;
    mutex_unlock(&client->inbox.mutex);
}

void inbox_post_answer(struct client *client, struct slice reply) {
    ASSERT(client->wait.state == WAIT_CLAIMED);
    struct inbox *inbox = &client->inbox;
    mutex_lock(&inbox->mutex);
    if (!inbox->closed) {
        insert_mail(&inbox->bytes, inbox->answer_at, reply);
        inbox->has_mail = true;
        client->wait.state = WAIT_ANSWERED;
        client_wake(client);
    }
    mutex_unlock(&inbox->mutex);
}

void inbox_drain(struct client *client) {
    ASSERT_SERVES(client);
    struct inbox *inbox = &client->inbox;
    if (LIKELY(!inbox->has_mail)) return;
    mutex_lock(&inbox->mutex);
    if (client->wait.state == WAIT_CLAIMED) {
        mutex_unlock(&inbox->mutex);
        return;
    }
    struct buffer mail = inbox->bytes;
    struct mail_span shared = inbox->shared;
    inbox->bytes = (struct buffer){0};
    inbox->shared = (struct mail_span){0};
    inbox->has_mail = inbox->is_woken = false;
    if (client->wait.served_term) client_note_term(client, client->wait.served_term, true);
    client->wait.served_term = 0;
    mutex_unlock(&inbox->mutex);
    client->seen_units = UINT64_MAX;
    if (!(client->flags & CLIENT_CLOSING)) {
        if (mail.size > READ_SIZE) client_memory_reserve(client, &client->reply.bytes, mail.size);
        buffer_append(&client->reply.bytes, buffer_slice(&mail));
        if (shared.page) buffer_append(&client->reply.bytes, shared.bytes);
    }
    mail_page_release(shared.page);
    free_mail(&mail);
}

void inbox_close(struct client *client) {
    mutex_lock(&client->inbox.mutex);
    client->inbox.closed = true;
    unshare_mail(&client->inbox);
    free_mail(&client->inbox.bytes);
    mutex_unlock(&client->inbox.mutex);
}
