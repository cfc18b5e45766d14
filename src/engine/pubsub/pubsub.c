#include "engine/pubsub/pubsub.h"

#include "engine/admission/acl_check.h"
#include "engine/admission/routes.h"
#include "engine/client/client_list.h"
#include "engine/client/inbox.h"
#include "engine/registry/info.h"
#include "store/optimistic.h"
#include "sync/mutex.h"
#include "text/glob.h"

enum { PENDING_MESSAGE_BYTES = 1024 * 1024 }; /* A script that publishes more sends them early. */

enum { LEAST_SHARERS = 8 };

struct topic {
    struct link subscriptions;
    size_t count;
};

/* A record in its client's own map. */
struct subscription {
    struct link link;
    struct topic *topic;
    struct client *client;
};

static struct mutex mutex = MUTEX(RANK_PUBSUB);
static struct map topics[TOPIC_KINDS];
static struct mail_page *pages[2]; /* For RESP2 and RESP3. */
static _Atomic int64_t subscribed_clients;
static void (*relay_to_peers)(struct slice channel, struct slice message);

/* Subscribing */

static void note_subscriptions(struct client *client) {
    ASSERT_SERVES(client);
    bool was = client->flags & CLIENT_SUBSCRIBED, is = false;
    for (enum topic_kind kind = 0; kind < TOPIC_KINDS; kind++) {
        is |= !map_is_empty(&client->subscriptions[kind]);
        PUBLISH_FACT(client, subscriptions[kind], map_count(&client->subscriptions[kind]));
    }
    if (is != was) client->flags ^= CLIENT_SUBSCRIBED;
    subscribed_clients += is - was;
    client_publish_facts(client);
}

static bool is_lost(struct slice channel) {
    enum slot_state state = route_of(slot_of(channel)).state;
    return state < SLOT_REPLICATED && state != SLOT_IMPORTING;
}

static void note_if_lost(struct client *client, struct slice channel) {
    if (!is_lost(channel)) return;
    client->has_lost_channels = true;
    client_wake(client);
}

void pubsub_subscribe(struct client *client, enum topic_kind kind, struct slice name) {
    if (map_get(&client->subscriptions[kind], name)) return;
    struct subscription *subscription =
        map_add(&client->subscriptions[kind], name, sizeof *subscription);
    note_subscriptions(client);
    mutex_lock(&mutex);
    struct topic *topic = map_get(&topics[kind], name);
    if (!topic) {
        topic = map_add(&topics[kind], name, sizeof *topic);
        link_init_list(&topic->subscriptions);
    }
    *subscription = (struct subscription){.topic = topic, .client = client};
    link_append(&topic->subscriptions, &subscription->link);
    topic->count++;
    /* SUBSCRIBE holds no shard, so since it was admitted its user may have lost the channel, or
     * this node its slot. */
    if (!acl_is_current(client)) acl_disconnect_if_forbidden(client, NULL, kind, name);
    if (keys_have_slots && kind == TOPIC_SHARD_CHANNEL) note_if_lost(client, name);
    mutex_unlock(&mutex);
}

static void leave_topic(enum topic_kind kind, struct subscription *subscription) {
    mutex_lock(&mutex);
    link_remove(&subscription->link);
    if (--subscription->topic->count == 0) map_remove(&topics[kind], subscription->topic);
    mutex_unlock(&mutex);
}

void pubsub_unsubscribe(struct client *client, enum topic_kind kind, struct slice name) {
    struct subscription *subscription = map_get(&client->subscriptions[kind], name);
    if (!subscription) return;
    leave_topic(kind, subscription);
    map_remove(&client->subscriptions[kind], subscription);
    note_subscriptions(client);
}

void pubsub_unsubscribe_all(struct client *client) {
    if (!(client->flags & CLIENT_SUBSCRIBED)) return;
    for (enum topic_kind kind = 0; kind < TOPIC_KINDS; kind++) {
        struct table_walk walk = {0};
        for (struct subscription *next; (next = map_next(&client->subscriptions[kind], &walk));)
            leave_topic(kind, next);
        map_clear(&client->subscriptions[kind], NULL);
    }
    note_subscriptions(client);
}

void pubsub_review_routes(void) {
    mutex_lock(&mutex);
    struct table_walk walk = {0};
    for (struct topic *topic; (topic = map_next(&topics[TOPIC_SHARD_CHANNEL], &walk));)
        LINK_EACH (struct subscription, subscription, &topic->subscriptions, link)
            note_if_lost(subscription->client, map_key(topic));
    mutex_unlock(&mutex);
}

void pubsub_drop_lost_channels(struct client *client) {
    client->has_lost_channels = false;
    const struct map *channels = &client->subscriptions[TOPIC_SHARD_CHANNEL];
    VECTOR(struct slice *) lost = {0};
    struct table_walk walk = {0};
    for (const void *own; (own = map_next(channels, &walk));)
        if (is_lost(map_key(own)))
            VECTOR_PUSH(&lost, words_copy((struct slice[]){map_key(own)}, 1));
    for (size_t i = 0; i < lost.count; i++) {
        pubsub_unsubscribe(client, TOPIC_SHARD_CHANNEL, *lost.items[i]);
        struct reply notice = {.resp3 = client->reply.resp3};
        reply_push(&notice, 3);
        reply_text(&notice, "sunsubscribe");
        reply_string(&notice, *lost.items[i]);
        reply_count(&notice, map_count(channels));
        inbox_post(client, buffer_slice(&notice.bytes));
        buffer_free(&notice.bytes);
        memory_free(lost.items[i]);
    }
    VECTOR_FREE(&lost);
}

/* Publishing */

void pubsub_set_relay(void (*relay)(struct slice channel, struct slice message)) {
    relay_to_peers = relay;
}

static size_t deliver(struct topic *topic, const struct slice *words, size_t count) {
    struct buffer frame = {0};
    resp_write_command(&frame, words, count);
    bool is_shared = topic->count >= LEAST_SHARERS && frame.size <= MAIL_PAGE_BYTES / 4;
    struct mail_span spans[COUNT_OF(pages)] = {0};
    LINK_EACH (struct subscription, subscription, &topic->subscriptions, link) {
        bool resp3 = subscription->client->facts.protocol == 3;
        frame.data[0] = resp3 ? '>' : '*';
        if (!is_shared) {
            inbox_post(subscription->client, buffer_slice(&frame));
            continue;
        }
        if (!spans[resp3].page) spans[resp3] = mail_page_add(&pages[resp3], buffer_slice(&frame));
        inbox_post_shared(subscription->client, spans[resp3]);
    }
    buffer_free(&frame);
    return topic->count;
}

/* With no message, only counts. */
static size_t reach_subscribers(bool sharded, struct slice channel, const struct slice *message) {
    ASSERT(mutex_is_held(&mutex));
    size_t receivers = 0;
    struct topic *topic = map_get(&topics[sharded ? TOPIC_SHARD_CHANNEL : TOPIC_CHANNEL], channel);
    struct slice label = sharded ? S("smessage") : S("message");
    if (topic)
        receivers +=
            message ? deliver(topic, (struct slice[]){label, channel, *message}, 3) : topic->count;
    struct table_walk walk = {0};
    while (!sharded && (topic = map_next(&topics[TOPIC_PATTERN], &walk))) {
        struct slice pattern = map_key(topic);
        if (!glob_match(pattern, channel)) continue;
        receivers +=
            message ? deliver(topic, (struct slice[]){S("pmessage"), pattern, channel, *message}, 4)
                    : topic->count;
    }
    return receivers;
}

static size_t lock_and_reach(bool sharded, struct slice channel, const struct slice *message) {
    mutex_lock(&mutex);
    size_t receivers = reach_subscribers(sharded, channel, message);
    mutex_unlock(&mutex);
    return receivers;
}

size_t pubsub_publish(enum reach reach, struct slice channel, struct slice message) {
    if (reach == REACH_CLUSTER && relay_to_peers) relay_to_peers(channel, message);
    return lock_and_reach(reach == REACH_SHARD, channel, &message);
}

size_t pubsub_count_receivers(bool sharded, struct slice channel) {
    return lock_and_reach(sharded, channel, NULL);
}

void pubsub_publish_later(struct db *db, enum reach reach, struct slice channel,
                          struct slice message) {
    bool is_relayed = reach == REACH_CLUSTER && relay_to_peers;
    if (subscribed_clients == 0 && !is_relayed) return;
    struct before_unlock *pending = before_unlock_of(db);
    struct pending_message copy = {reach == REACH_SHARD, is_relayed,
                                   words_copy((struct slice[]){channel, message}, 2)};
    VECTOR_PUSH(&pending->messages, copy);
    pending->message_bytes += memory_size(copy.words);
    if (pending->message_bytes > PENDING_MESSAGE_BYTES && db_settle(db))
        pubsub_post_pending(pending);
}

void pubsub_post_pending(struct before_unlock *pending) {
    if (pending->messages.count == 0) return;
    mutex_lock(&mutex);
    for (size_t i = 0; i < pending->messages.count; i++) {
        struct pending_message message = pending->messages.items[i];
        reach_subscribers(message.sharded, message.words[0], &message.words[1]);
    }
    mutex_unlock(&mutex);
    for (size_t i = 0; i < pending->messages.count; i++) {
        struct pending_message message = pending->messages.items[i];
        if (message.is_relayed) relay_to_peers(message.words[0], message.words[1]);
        memory_free(message.words);
    }
    VECTOR_FREE(&pending->messages);
    pending->message_bytes = 0;
}

/* Looking */

size_t pubsub_count_subscribers(enum topic_kind kind, struct slice name) {
    mutex_lock(&mutex);
    const struct topic *topic = map_get(&topics[kind], name);
    size_t count = topic ? topic->count : 0;
    mutex_unlock(&mutex);
    return count;
}

size_t pubsub_count_topics(enum topic_kind kind) {
    mutex_lock(&mutex);
    size_t count = map_count(&topics[kind]);
    mutex_unlock(&mutex);
    return count;
}

void pubsub_each_topic(enum topic_kind kind, void (*visit)(struct slice name, void *context),
                       void *context) {
    mutex_lock(&mutex);
    struct table_walk walk = {0};
    for (const struct topic *topic; (topic = map_next(&topics[kind], &walk));)
        visit(map_key(topic), context);
    mutex_unlock(&mutex);
}

struct review {
    struct client *caller;
    const struct user *only;
    enum topic_kind kind;
    struct slice topic;
};

static void review_subscription(struct client *client, void *context) {
    const struct review *review = context;
    const struct user *user = client->auth.user;
    if (user && (!review->only || slice_equal(user->name, review->only->name)))
        acl_disconnect_if_forbidden(client, review->caller, review->kind, review->topic);
}

void pubsub_disconnect_forbidden(struct client *caller, const struct user *only_or_null) {
    ASSERT(thread_holds_all());
    mutex_lock(&mutex);
    for (enum topic_kind kind = 0; kind < TOPIC_KINDS; kind++) {
        struct table_walk walk = {0};
        for (struct topic *topic; (topic = map_next(&topics[kind], &walk));)
            LINK_EACH (struct subscription, subscription, &topic->subscriptions, link)
                client_list_visit(subscription->client->id, review_subscription,
                                  &(struct review){caller, only_or_null, kind, map_key(topic)});
    }
    mutex_unlock(&mutex);
}

static void write_clients(struct info *info) {
    info_int(info, "pubsub_clients", subscribed_clients);
}

static void write_stats(struct info *info) {
    info_int(info, "pubsub_channels", (int64_t)pubsub_count_topics(TOPIC_CHANNEL));
    info_int(info, "pubsub_patterns", (int64_t)pubsub_count_topics(TOPIC_PATTERN));
    info_int(info, "pubsubshard_channels", (int64_t)pubsub_count_topics(TOPIC_SHARD_CHANNEL));
}

const struct info_part pubsub_info[] = {
    {INFO_CLIENTS, write_clients}, {INFO_STATS, write_stats}, {0}};
