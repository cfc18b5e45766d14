/* pubsub.h: subscriptions, and delivering messages to them.
 * Threads: one lock guards every subscription, and messages are queued under it, so all subscribers
 *          see one order. */
#pragma once
#include "engine/client/client.h"
#include "engine/request/before_unlock.h"
#include "text/words.h"

/* For the client's worker. */
void pubsub_subscribe(struct client *client, enum topic_kind kind, struct slice name);
void pubsub_unsubscribe(struct client *client, enum topic_kind kind, struct slice name);
void pubsub_unsubscribe_all(struct client *client);

/* Ends its subscriptions to shard channels whose slots have left, and tells it so. */
void pubsub_drop_lost_channels(struct client *client);
void pubsub_review_routes(
    void); /* For any thread, after they have changed: has each client do so. */

enum reach {
    REACH_NODE,    /* A channel, on this server alone. */
    REACH_CLUSTER, /* A channel, here and through the relay. */
    REACH_SHARD,   /* A shard channel. */
};

/* Before the workers start. It is called with no mutex held. */
void pubsub_set_relay(void (*relay)(struct slice channel, struct slice message));

/* Delivers at once, and counts the receivers. */
size_t pubsub_publish(enum reach reach, struct slice channel, struct slice message);

/* Delivers with the rest of this transaction or script's messages, so that none comes between. */
void pubsub_publish_later(struct db *db, enum reach reach, struct slice channel,
                          struct slice message);
void pubsub_post_pending(struct before_unlock *pending);

size_t pubsub_count_receivers(bool sharded, struct slice channel); /* By patterns too. */
size_t pubsub_count_subscribers(enum topic_kind kind, struct slice name);
size_t pubsub_count_topics(enum topic_kind kind);
void pubsub_each_topic(enum topic_kind kind, void (*visit)(struct slice name, void *context),
                       void *context);

/* Disconnects clients that listen to what their user may no longer hear. Call it after changing the
 * directory, with every shard still held. The caller first gets its reply. */
void pubsub_disconnect_forbidden(struct client *caller, const struct user *only_or_null);
