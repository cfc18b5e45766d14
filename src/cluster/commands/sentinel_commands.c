/* SENTINEL, by which clients find a group's master. Each member answers as one of its Sentinels. */
#include "base/clock.h"
#include "cluster/commands/errands.h"
#include "cluster/commands/group_roles.h"
#include "cluster/failover/guard.h"
#include "cluster/failover/succession.h"
#include "cluster/map/map_edits.h"
#include "cluster/migration/handover.h"
#include "cluster/sync/watcher.h"
#include "cluster/view/self.h"
#include "cluster/view/view.h"
#include "engine/admission/fence.h"
#include "engine/client/client.h"
#include "replication/state/backlog.h"
#include "text/glob.h"

static const char no_such_master[] = "ERR No such master with that name";

/* What an answer is made from, and for whom. */
struct survey {
    const struct cluster_map *map;
    const struct node *master; /* NULL until this server has joined its group. */
    const struct client *client;
    struct reply *reply;
};

/* How one member is doing, as far as this one can tell. */
struct condition {
    bool is_down, is_linked;
    int64_t offset, silence_ms;
};

static struct condition own_condition(void) {
    return (struct condition){fence_now().bar == FENCE_REFUSES, upstream_status().state == LINK_UP,
                              backlog_end()};
}

static struct condition condition_of(const struct cluster_map *map, const struct node *node) {
    struct member member = {0};
    if (is_me(map, node->id)) return own_condition();
    guard_find_member(node->id, &member);
    int64_t silence_ms = member.heard_ms ? clock_boot_ms() - member.heard_ms : 0;
    bool is_down = member.is_gone || !member.heard_ms || silence_ms > window_ms();
    return (struct condition){is_down, member.report.flags & IS_LINKED, member.report.offset,
                              silence_ms};
}

/* One that is cut off must not send clients to a master that may have been replaced. They then ask
 * the next member. */
static bool doubts_master(struct survey survey) {
    return condition_of(survey.map, survey.master).is_down &&
           (i_am_master(survey.map) || !watcher_is_in_touch(NULL));
}

/* Descriptions. Every value is a string. */

struct fields {
    struct reply *reply;
    size_t mark, count;
};

static void add_text(struct fields *fields, const char *name, const char *text) {
    reply_text_field(fields->reply, name, text);
    fields->count++;
}

static void add_number(struct fields *fields, const char *name, int64_t number) {
    reply_text(fields->reply, name);
    reply_int_string(fields->reply, number);
    fields->count++;
}

static struct endpoint address_of(struct survey survey, const struct node *node) {
    struct doorway doorway = doorway_of(&node->description, preferred_endpoint_type());
    struct endpoint address = {.port = doorway_port(&doorway, survey.client)};
    SET_TEXT(address.host, slice_of(doorway_host(&doorway, survey.client)));
    return address;
}

/* Sentinel's fields, in its order, since some clients count them. Those that have no meaning here
 * are 0. */
static struct fields describe(struct survey survey, const struct node *node, const char *name,
                              const char *role, bool is_down) {
    int64_t silence_ms = condition_of(survey.map, node).silence_ms;
    struct fields fields = {survey.reply, reply_mark(survey.reply)};
    struct endpoint address = address_of(survey, node);
    struct buffer text = {0};
    buffer_printf(&text, "%s:%d", address.host, address.port);
    add_text(&fields, "name", name ?: buffer_text(&text));
    add_text(&fields, "ip", address.host);
    add_number(&fields, "port", address.port);
    add_text(&fields, "runid", node->id.text);
    text.size = 0;
    buffer_printf(&text, is_down ? "s_down,%s,disconnected" : "%s", role);
    add_text(&fields, "flags", buffer_text(&text));
    add_number(&fields, "link-pending-commands", 0);
    add_number(&fields, "link-refcount", 0);
    add_number(&fields, "last-ping-sent", 0);
    add_number(&fields, "last-ok-ping-reply", silence_ms);
    add_number(&fields, "last-ping-reply", silence_ms);
    if (is_down) add_number(&fields, "s-down-time", silence_ms);
    add_number(&fields, "down-after-milliseconds", silence_limit_ms());
    buffer_free(&text);
    return fields;
}

static void add_role(struct fields *fields, const char *role) {
    add_number(fields, "info-refresh", 0);
    add_text(fields, "role-reported", role);
    add_number(fields, "role-reported-time", 0);
}

static enum status conclude(struct fields fields) {
    return reply_map_at(fields.reply, fields.mark, fields.count);
}

static enum status describe_master(struct survey survey) {
    int64_t others = (int64_t)survey.map->records[NODES].count - 1;
    struct fields fields =
        describe(survey, survey.master, group_name(), "master", doubts_master(survey));
    add_role(&fields, "master");
    add_number(&fields, "config-epoch", my_group(survey.map)->epoch);
    add_number(&fields, "num-slaves", others);
    add_number(&fields, "num-other-sentinels", others);
    add_number(&fields, "quorum", 1);
    add_number(&fields, "failover-timeout", 0);
    add_number(&fields, "parallel-syncs", others);
    return conclude(fields);
}

static void describe_replica(struct survey survey, const struct node *node) {
    struct condition condition = condition_of(survey.map, node);
    struct endpoint master = address_of(survey, survey.master);
    struct fields fields = describe(survey, node, NULL, "slave", condition.is_down);
    add_role(&fields, "slave");
    add_number(&fields, "master-link-down-time", 0);
    add_text(&fields, "master-link-status", condition.is_linked ? "ok" : "err");
    add_text(&fields, "master-host", master.host);
    add_number(&fields, "master-port", master.port);
    add_number(&fields, "slave-priority", node->description.priority);
    add_number(&fields, "slave-repl-offset", condition.offset);
    add_number(&fields, "replica-announced", 1);
    conclude(fields);
}

static void describe_sentinel(struct survey survey, const struct node *node) {
    struct condition condition = condition_of(survey.map, node);
    struct fields fields = describe(survey, node, node->id.text, "sentinel", condition.is_down);
    add_number(&fields, "last-hello-message", condition.silence_ms);
    add_text(&fields, "voted-leader", "?");
    add_number(&fields, "voted-leader-epoch", 0);
    conclude(fields);
}

/* Questions */

static bool is_named(struct survey survey, struct args *args) {
    return survey.master && slice_equal(args_next(args), slice_of(group_name()));
}

static enum status answer_masters(struct survey survey, struct args *args) {
    reply_array(survey.reply, survey.master != NULL);
    return survey.master ? describe_master(survey) : STATUS_OK;
}

static enum status answer_master(struct survey survey, struct args *args) {
    return is_named(survey, args) ? describe_master(survey)
                                  : reply_error(survey.reply, no_such_master);
}

static enum status answer_address(struct survey survey, struct args *args) {
    if (!is_named(survey, args) || doubts_master(survey)) return reply_null_array(survey.reply);
    struct endpoint address = address_of(survey, survey.master);
    reply_array(survey.reply, 2);
    reply_text(survey.reply, address.host);
    return reply_int_string(survey.reply, address.port);
}

static enum status answer_replicas(struct survey survey, struct args *args) {
    if (!is_named(survey, args)) return reply_error(survey.reply, no_such_master);
    size_t mark = reply_mark(survey.reply), count = 0;
    EACH_NODE (node, survey.map)
        if (node != survey.master && !node->description.is_hidden)
            describe_replica(survey, node), count++;
    return reply_array_at(survey.reply, mark, count);
}

static enum status answer_sentinels(struct survey survey, struct args *args) {
    if (!is_named(survey, args)) return reply_error(survey.reply, no_such_master);
    reply_array(survey.reply, survey.map->records[NODES].count - 1);
    EACH_NODE (node, survey.map)
        if (!is_me(survey.map, node->id)) describe_sentinel(survey, node);
    return STATUS_OK;
}

/* A replica that is down, or has priority 0, can be listed as eligible. */
static bool has_heir(const struct cluster_map *map) {
    EACH_NODE (node, map)
        if (node->is_eligible && !node->description.never_takes_over &&
            !condition_of(map, node).is_down)
            return true;
    return false;
}

/* The quorum that counts is etcd's. */
static enum status answer_quorum(struct survey survey, struct args *args) {
    if (!is_named(survey, args)) return reply_error(survey.reply, no_such_master);
    if (!watcher_is_in_touch(NULL))
        return reply_error(survey.reply, "NOQUORUM This member is out of touch with etcd");
    if (!has_heir(survey.map))
        return reply_error(survey.reply, "NOQUORUM No replica is eligible to take over");
    return reply_simple(survey.reply, "OK etcd answers, and a replica is eligible to take over");
}

static enum status answer_myid(struct survey survey, struct args *args) {
    return reply_text(survey.reply, survey.map->local.my_id.text);
}

/* A config file can give the command another name, under which it is not withdrawn. */
static enum status reply_no_group(struct reply *reply) {
    return reply_error(reply, "ERR This server is in no group");
}

static enum status answer(enum status (*make)(struct survey, struct args *), struct client *client,
                          struct args *args, struct reply *reply) {
    if (!group_name()) return reply_no_group(reply);
    const struct cluster_map *map = view_acquire();
    const struct node *master =
        map->local.standing == MEMBER ? node_named(map, my_group(map)->master) : NULL;
    enum status status = make((struct survey){map, master, client, reply}, args);
    cluster_map_release(map);
    return status;
}

#define HANDLER(name)                                                                              \
    static enum status cmd_##name(struct client *client, struct args *args, struct reply *reply) { \
        return answer(answer_##name, client, args, reply);                                         \
    }

HANDLER(masters)
HANDLER(master)
HANDLER(address)
HANDLER(replicas)
HANDLER(sentinels)
HANDLER(quorum)
HANDLER(myid)

/* Orders */

static enum status cmd_failover(struct db *db, struct args *args, struct reply *reply) {
    if (!group_name()) return reply_no_group(reply);
    if (group_defers(args)) return STATUS_OK;
    if (!slice_equal(args_next(args), slice_of(group_name())))
        return reply_error(reply, no_such_master);
    struct buffer error = {0};
    struct guard_status status = guard_status();
    struct id heir = guard_choose_heir(NULL);
    const struct cluster_map *map = view_acquire();
    bool may_ask = status.hears_master && has_heir(map);
    bool may_bid =
        !status.hears_master && status.is_eligible && !my_node(map)->description.never_takes_over;
    cluster_map_release(map);
    if (*heir.text)
        handover_give(db, heir, 0, &error);
    else if (may_ask)
        handover_ask_to_resign(db, &error);
    else if (!may_bid)
        return reply_error(reply, "NOGOODSLAVE No suitable replica to promote");
    else if (change_catch_up(db, &error))
        succession_bid(db, BID_FORCE, &error);
    if (!strstr(buffer_text(&error), HANDOVER_IN_PROGRESS)) return reply_outcome(reply, &error);
    buffer_free(&error);
    return reply_error(reply, "INPROG " HANDOVER_IN_PROGRESS);
}

static void forget_those_down(struct cluster_map *map, void *context, struct buffer *error) {
    for (size_t i = map->records[NODES].count; i-- > 0;) {
        const struct node *node = record_at(map, NODES, i);
        if (!is_me(map, node->id) && !node_is_master(map, node) && condition_of(map, node).is_down)
            map_remove_node(map, node->id);
    }
}

static enum status cmd_reset(struct db *db, struct args *args, struct reply *reply) {
    if (!group_name()) return reply_no_group(reply);
    if (group_defers(args)) return STATUS_OK;
    if (!glob_match(args_next(args), slice_of(group_name()))) return reply_int(reply, 0);
    struct buffer error = {0};
    if (change_map(db, forget_those_down, NULL, &error) == CHANGE_MADE) return reply_int(reply, 1);
    return reply_outcome(reply, &error);
}

enum { QUESTION = CMD_NO_SCRIPT | CMD_ANY_STATE | CMD_ALLOW_BUSY };
#define ASKS(handler, count)                                                                       \
    .run_for_client = (handler), .arity = (count), .flags = QUESTION, .acl = ACL_CONNECTION

// clang-format off
static const struct command subcommands[] = {
    {"get-master-addr-by-name", ASKS(cmd_address, 3), .syntax = "master-name",
     .summary = "Tells the host and port of the group's master."},
    {"masters", ASKS(cmd_masters, 2), .summary = "Describes the group's master, in a list."},
    {"master", ASKS(cmd_master, 3), .syntax = "master-name",
     .summary = "Describes the group's master."},
    {"replicas", ASKS(cmd_replicas, 3), .syntax = "master-name",
     .summary = "Describes the group's replicas."},
    {"slaves", ASKS(cmd_replicas, 3), .syntax = "master-name",
     .summary = "The older name of SENTINEL REPLICAS."},
    {"sentinels", ASKS(cmd_sentinels, 3), .syntax = "master-name",
     .summary = "Describes the group's other members, which answer as Sentinels too."},
    {"ckquorum", ASKS(cmd_quorum, 3), .syntax = "master-name",
     .summary = "Tells whether the group could fail over now."},
    {"myid", ASKS(cmd_myid, 2), .summary = "Tells this member's id."},
    {"failover", cmd_failover, .arity = 3, .flags = CHANGES_MAP | CMD_NO_SCRIPT | CMD_NO_MULTI,
     .syntax = "master-name", .summary = "Has the group's best replica take over."},
    {"reset", cmd_reset, .arity = 3, .flags = CHANGES_MAP | CMD_NO_SCRIPT, .syntax = "pattern",
     .summary = "Forgets the group's replicas that are down."},
    {0},
};

const struct command sentinel_commands[] = {
    {"sentinel", .arity = -2, .subcommands = subcommands,
     .summary = "In a group, answers as a Sentinel would."},
    {0},
};
// clang-format on
