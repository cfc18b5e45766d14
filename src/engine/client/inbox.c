#include "engine/client/inbox.h"

#include "engine/client/client.h"
#include "engine/client/client_memory.h"
#include "engine/client/limits.h"
#include "sync/mutex.h"

static void insert_mail(struct buffer *mail, size_t offset, struct slice bytes) {
    size_t capacity = mail->capacity;
    buffer_reserve(mail, bytes.size);
    client_memory_count_mail(capacity, mail->capacity);
    buffer_insert(mail, offset, bytes);
}

static void free_mail(struct buffer *mail) {
    size_t capacity = mail->capacity;
    buffer_free(mail);
    client_memory_count_mail(capacity, 0);
}

void inbox_post(struct client *client, struct slice bytes) {
    struct inbox *inbox = &client->inbox;
    mutex_lock(&inbox->mutex);
    if (!inbox->closed && !client->killed) {
        insert_mail(&inbox->bytes, inbox->bytes.size, bytes);
        limits_check_mail(client, inbox->bytes.size);
        if (!atomic_exchange(&inbox->has_mail, true)) client_wake(client);
    }
    mutex_unlock(&inbox->mutex);
}

void inbox_expect_answer(struct client *client) {
    mutex_lock(&client->inbox.mutex);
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
    inbox->bytes = (struct buffer){0};
    inbox->has_mail = false;
    mutex_unlock(&inbox->mutex);
    if (!(client->flags & CLIENT_CLOSING)) {
        if (mail.size > READ_SIZE) client_memory_reserve(client, &client->reply.bytes, mail.size);
        buffer_append(&client->reply.bytes, buffer_slice(&mail));
    }
    free_mail(&mail);
}

void inbox_close(struct client *client) {
    mutex_lock(&client->inbox.mutex);
    client->inbox.closed = true;
    free_mail(&client->inbox.bytes);
    mutex_unlock(&client->inbox.mutex);
}
