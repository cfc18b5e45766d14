/* SUBSCRIBE, PUBLISH and their families. */
#include "engine/client/inbox.h"
#include "engine/pubsub/pubsub.h"
#include "store/changelog/effects.h"
#include "text/glob.h"

static void confirm(const struct client *client, enum topic_kind kind, const struct args *args,
                    struct slice name, struct reply *reply) {
    const struct map *own = client->subscriptions;
    reply_push(reply, 3);
    reply_text(reply, args->command);
    reply_string_or_null(reply, name);
    reply_count(reply, kind == TOPIC_SHARD_CHANNEL
                           ? map_count(&own[kind])
                           : map_count(&own[TOPIC_CHANNEL]) + map_count(&own[TOPIC_PATTERN]));
}

/* Before a transaction changes its subscriptions, delivers the messages that it has published so
 * far, so that they go to the subscriptions of that time. */
static void post_own_messages(struct client *client) {
    if (client->flags & CLIENT_NESTED) pubsub_post_pending(before_unlock_of(client_db(client)));
}

static enum status subscribe(struct client *client, struct args *args, struct reply *reply,
                             enum topic_kind kind) {
    for (size_t i = args->next; kind == TOPIC_PATTERN && i < args->count; i++)
        if (!glob_is_affordable(args->words[i])) return ERR_COSTLY_PATTERN;
    post_own_messages(client);
    while (args_more(args)) {
        struct slice name = args_next(args);
        pubsub_subscribe(client, kind, name);
        confirm(client, kind, args, name, reply);
    }
    return STATUS_OK;
}

static void leave(struct client *client, enum topic_kind kind, const struct args *args,
                  struct slice name, struct reply *reply) {
    pubsub_unsubscribe(client, kind, name);
    if (!(client->flags & CLIENT_NESTED)) inbox_drain(client); /* No message may follow this. */
    confirm(client, kind, args, name, reply);
}

static enum status unsubscribe(struct client *client, struct args *args, struct reply *reply,
                               enum topic_kind kind) {
    post_own_messages(client);
    if (args_more(args)) {
        while (args_more(args)) leave(client, kind, args, args_next(args), reply);
        return STATUS_OK;
    }
    VECTOR(struct slice *) names = {0};
    struct table_walk walk = {0};
    for (const void *own; (own = map_next(&client->subscriptions[kind], &walk));)
        VECTOR_PUSH(&names, words_copy((struct slice[]){map_key(own)}, 1));
    for (size_t i = 0; i < names.count; i++) {
        leave(client, kind, args, *names.items[i], reply);
        memory_free(names.items[i]);
    }
    if (names.count == 0) confirm(client, kind, args, (struct slice){0}, reply);
    VECTOR_FREE(&names);
    return STATUS_OK;
}

/* Tells SUBSCRIBE from PSUBSCRIBE and SSUBSCRIBE, and so on, by the first letter. */
static enum topic_kind kind_of(const struct args *args, const char *plain_name) {
    if (strcmp(args->command, plain_name) == 0) return TOPIC_CHANNEL;
    return args->command[0] == 'p' ? TOPIC_PATTERN : TOPIC_SHARD_CHANNEL;
}

static enum status cmd_subscribe(struct client *client, struct args *args, struct reply *reply) {
    return subscribe(client, args, reply, kind_of(args, "subscribe"));
}

static enum status cmd_unsubscribe(struct client *client, struct args *args, struct reply *reply) {
    return unsubscribe(client, args, reply, kind_of(args, "unsubscribe"));
}

static enum status cmd_publish(struct client *client, struct args *args, struct reply *reply) {
    bool sharded = kind_of(args, "publish") == TOPIC_SHARD_CHANNEL;
    struct slice channel = args_next(args), message = args_next(args);
    enum reach reach = sharded                            ? REACH_SHARD
                       : client->flags & CLIENT_REPLAYING ? REACH_NODE
                                                          : REACH_CLUSTER;
    /* The replicas in a cluster hear of a plain channel as every other node does. */
    if (sharded || !keys_have_slots)
        db_effect_for_replicas(client_db(client), args->words, args->count);
    if (!(client->flags & CLIENT_NESTED))
        return reply_count(reply, pubsub_publish(reach, channel, message));
    pubsub_publish_later(client_db(client), reach, channel, message);
    return reply_count(reply, pubsub_count_receivers(sharded, channel));
}

struct listing {
    struct slice pattern;
    struct reply *reply;
    size_t count;
};

static void list_channel(struct slice name, void *context) {
    struct listing *listing = context;
    if (glob_match(listing->pattern, name)) reply_string(listing->reply, name), listing->count++;
}

static enum topic_kind kind_asked_about(const struct args *args) {
    return strstr(args->command, "|shard") ? TOPIC_SHARD_CHANNEL : TOPIC_CHANNEL;
}

static enum status cmd_channels(struct db *db, struct args *args, struct reply *reply) {
    struct listing listing = {args_more(args) ? args_next(args) : S("*"), reply};
    if (args_more(args)) return ERR_SUBCOMMAND;
    if (!glob_is_affordable(listing.pattern)) return ERR_COSTLY_PATTERN;
    size_t mark = reply_mark(reply);
    pubsub_each_topic(kind_asked_about(args), list_channel, &listing);
    return reply_array_at(reply, mark, listing.count);
}

static enum status cmd_numsub(struct db *db, struct args *args, struct reply *reply) {
    reply_array(reply, args_left(args) * 2);
    while (args_more(args)) {
        struct slice channel = args_next(args);
        reply_string(reply, channel);
        reply_count(reply, pubsub_count_subscribers(kind_asked_about(args), channel));
    }
    return STATUS_OK;
}

static enum status cmd_numpat(struct db *db, struct args *args, struct reply *reply) {
    return reply_count(reply, pubsub_count_topics(TOPIC_PATTERN));
}

enum {
    ASKS = CMD_PUBSUB | CMD_ANY_STATE,
    LEAVES = ASKS | CMD_NO_SCRIPT | CMD_WHILE_SUBSCRIBED | CMD_REPLIES_BY_PUSH,
    JOINS = LEAVES | CMD_DENY_OOM,
    SENDS = ASKS | CMD_FAST | CMD_MAY_REPLICATE,
};

// clang-format off
static const struct command subcommands[] = {
    {"channels", cmd_channels, .arity = -2, .flags = ASKS, .syntax = "[pattern]",
     .summary = "Lists the channels that have subscribers."},
    {"shardchannels", cmd_channels, .arity = -2, .flags = ASKS, .syntax = "[pattern]",
     .summary = "Lists the shard channels that have subscribers."},
    {"numsub", cmd_numsub, .arity = -2, .flags = ASKS, .syntax = "[channel ...]",
     .summary = "Counts each channel's subscribers."},
    {"shardnumsub", cmd_numsub, .arity = -2, .flags = ASKS, .syntax = "[shardchannel ...]",
     .summary = "Counts each shard channel's subscribers."},
    {"numpat", cmd_numpat, .arity = 2, .flags = ASKS,
     .summary = "Counts the patterns that have subscribers."},
    {0},
};

const struct command pubsub_commands[] = {
    {"subscribe", .run_for_client = cmd_subscribe, .arity = -2, .flags = JOINS,
     .channels = ALL_CHANNELS,
     .syntax = "channel [channel ...]", .summary = "Listens to channels."},
    {"psubscribe", .run_for_client = cmd_subscribe, .arity = -2, .flags = JOINS,
     .channels = ALL_PATTERNS,
     .syntax = "pattern [pattern ...]", .summary = "Listens to the channels that match patterns."},
    {"ssubscribe", .run_for_client = cmd_subscribe, .arity = -2, .flags = JOINS,
     .channels = ALL_CHANNELS,
     .keys = {KEYS_IN(1, -1, 1, KEY_NOT_KEY)}, .syntax = "shardchannel [shardchannel ...]",
     .summary = "Listens to shard channels."},
    {"unsubscribe", .run_for_client = cmd_unsubscribe, .arity = -1, .flags = LEAVES,
     .syntax = "[channel ...]", .summary = "Stops listening to some channels, or to all."},
    {"punsubscribe", .run_for_client = cmd_unsubscribe, .arity = -1, .flags = LEAVES,
     .syntax = "[pattern ...]", .summary = "Stops listening to some patterns, or to all."},
    {"sunsubscribe", .run_for_client = cmd_unsubscribe, .arity = -1, .flags = LEAVES,
     .keys = {KEYS_IN(1, -1, 1, KEY_NOT_KEY)}, .syntax = "[shardchannel ...]",
     .summary = "Stops listening to some shard channels, or to all."},
    {"publish", .run_for_client = cmd_publish, .arity = 3, .flags = SENDS | CMD_HAS_INVERSES,
     .channels = ONE_CHANNEL,
     .syntax = "channel message", .summary = "Sends a message to a channel's subscribers."},
    {"spublish", .run_for_client = cmd_publish, .arity = 3, .flags = SENDS | CMD_HAS_INVERSES,
     .channels = ONE_CHANNEL,
     .keys = {KEY_AT(1, KEY_NOT_KEY)}, .syntax = "shardchannel message",
     .summary = "Sends a message to a shard channel's subscribers."},
    {"pubsub", .arity = -2, .subcommands = subcommands, .summary = "Looks at subscriptions."},
    {0},
};
// clang-format on
