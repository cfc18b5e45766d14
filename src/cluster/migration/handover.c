#include "cluster/migration/handover.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "cluster/failover/guard.h"
#include "cluster/failover/succession.h"
#include "cluster/map/map_edits.h"
#include "cluster/sync/change.h"
#include "cluster/view/view.h"
#include "engine/admission/pause.h"
#include "engine/admission/routes.h"
#include "replication/master/replicas.h"
#include "replication/replica/upstream.h"
#include "replication/state/backlog.h"
#include "replication/state/history.h"
#include "replication/state/role.h"
#include "settings/settings.h"
#include "store/locks/locks.h"
#include "store/locks/token.h"
#include "text/number.h"

enum { NAP_US = 200, RETRY_US = 100 * 1000 };

static _Atomic int64_t timeout_ms = 5000; /* A setting. */
static atomic_bool is_handing_over;

/* The replica's side */

/* The master gives its replication id too, since an offset means nothing under another. */
static bool reach(struct db *db, struct slice position, struct buffer *error) {
    struct slice id = slice_split(&position, ' ');
    int64_t offset = INT64_MAX, end_ms = clock_steady_ms() + timeout_ms;
    number_parse_int(position, &offset);
    for (; clock_steady_ms() < end_ms; usleep(NAP_US)) {
        if (upstream_status().state != LINK_UP || backlog_end() < offset) continue;
        struct view_edit edit = view_hold(db);
        bool is_there = slice_is(id, history_ids()->id.text);
        view_abandon(edit);
        if (is_there) return true;
    }
    buffer_append(error, S("this replica did not catch up within cluster-manual-failover-timeout"));
    return false;
}

static struct exchange *call_master(const char *purpose, struct buffer *error) {
    const struct cluster_map *map = view_acquire();
    const struct node *master = node_named(map, my_group(map)->master);
    struct exchange *link = master ? meeting_call(map, master, purpose, S(""), error) : NULL;
    cluster_map_release(map);
    return link;
}

bool handover_request(struct db *db, struct buffer *error) {
    struct exchange *link = call_master("HANDOVER", error);
    if (!link) {
        error->size = 0;
        buffer_append(error, S("Master is down or failed, please use CLUSTER FAILOVER FORCE"));
        return false;
    }
    const struct cluster_map *map = view_acquire();
    struct slot_set slots = my_group(map)->slots;
    cluster_map_release(map);
    struct slice position;
    if (meeting_hear(link, &position, error) && reach(db, position, error)) {
        routes_expect(&slots);
        succession_expect_handover(true);
        meeting_say(link, S("READY"));
        if (meeting_hear(link, NULL, error)) change_catch_up(db, error);
        succession_expect_handover(false);
        routes_stop_expecting(&slots);
    }
    exchange_close(link);
    return !error->size;
}

/* The master's side */

/* The two have the same data, so the old master can take over again at once. */
static void change_places(struct cluster_map *map, void *context, struct buffer *error) {
    const struct node *replica = node_named(map, *(const struct id *)context);
    if (!i_am_master(map) || !replica || replica == my_node(map) ||
        group_of(map, replica) != my_group(map)) {
        buffer_append(error, S("it is not this replica's master"));
        return;
    }
    map_promote(map, replica->id);
    my_node(map)->is_eligible = true;
}

static void resolve_doubt(struct db *db) {
    struct buffer error = {0};
    for (; !change_settle(db, &error); usleep(RETRY_US)) {
        buffer_free(&error);
        const struct cluster_map *map = view_acquire();
        bool is_settled = map->local.standing != MEMBER || !i_am_master(map);
        cluster_map_release(map);
        if (is_settled) return;
    }
}

static struct buffer pause_writes(struct db *db) {
    struct buffer position = {0};
    db_take_token(db);
    pause_begin(db, PAUSE_FOR_FAILOVER, PAUSE_WRITES, INT64_MAX);
    buffer_printf(&position, "%s %.*s", history_ids()->id.text,
                  SLICE_ARGS(INT_SLICE(backlog_end())));
    db_unlock(db);
    return position;
}

/* With writes paused, and an heir that has them all. */
static void step_down(struct db *db, struct id heir, struct buffer *error) {
    if (!guard_stand_aside(db, heir, clock_steady_ms() + timeout_ms))
        buffer_append(error,
                      S("another replica did not catch up within cluster-manual-failover-timeout"));
    else if (change_map(db, change_places, &heir, error) == CHANGE_IN_DOUBT)
        resolve_doubt(db);
    guard_stand_again();
}

static bool begin(struct db *db, struct buffer *error) {
    if (!change_catch_up(db, error)) return false;
    bool is_first = !atomic_exchange(&is_handing_over, true);
    if (is_first && !role_is_replica()) return true;
    if (is_first) is_handing_over = false;
    buffer_append(error, is_first ? S("it is no longer the master") : S(HANDOVER_IN_PROGRESS));
    return false;
}

static void finish(struct buffer *position) {
    pause_end(PAUSE_FOR_FAILOVER);
    buffer_free(position);
    is_handing_over = false;
}

void handover_answer(struct db *db, const struct visit *visit) {
    struct buffer error = {0};
    if (begin(db, &error)) {
        struct buffer position = pause_writes(db);
        exchange_set_patience(visit->exchange, timeout_ms, NULL);
        meeting_say(visit->exchange, buffer_slice(&position));
        if (meeting_hear(visit->exchange, NULL, &error)) step_down(db, visit->caller, &error);
        finish(&position);
    }
    meeting_conclude(visit->exchange, &error);
}

/* At the master's own wish */

void handover_give(struct db *db, struct id heir, int64_t patience_ms, struct buffer *error) {
    if (!begin(db, error)) return;
    struct buffer position = pause_writes(db);
    history_ask_for_acks();
    int64_t end_ms = clock_steady_ms() + (patience_ms ?: timeout_ms);
    while (!replicas_node_has(heir.text, backlog_end()) && clock_steady_ms() < end_ms)
        usleep(NAP_US);
    if (replicas_node_has(heir.text, backlog_end()))
        step_down(db, heir, error);
    else
        buffer_append(error, S("the replica did not catch up in time"));
    finish(&position);
}

void handover_resign(struct db *db, const struct visit *visit) {
    struct buffer error = {0};
    struct id heir = guard_choose_heir(NULL);
    if (*heir.text)
        handover_give(db, heir, 0, &error);
    else
        buffer_append(&error, S("it has no suitable replica"));
    meeting_conclude(visit->exchange, &error);
}

bool handover_ask_to_resign(struct db *db, struct buffer *error) {
    struct exchange *link = call_master("RESIGN", error);
    if (!link) return false;
    exchange_set_patience(link, MEETING_PATIENCE_MS + timeout_ms, NULL);
    if (meeting_hear(link, NULL, error)) change_catch_up(db, error);
    exchange_close(link);
    return !error->size;
}

static void promote_any(struct cluster_map *map, void *context, struct buffer *error) {
    const struct node *best = NULL;
    EACH_NODE (node, map) {
        if (group_of(map, node) != my_group(map) || node == my_node(map) ||
            node->description.never_takes_over || !replicas_node_has(node->id.text, backlog_end()))
            continue;
        if (!best || node->description.priority < best->description.priority) best = node;
    }
    if (best)
        map_promote(map, best->id);
    else
        buffer_append(error, S("no replica is sure to have every write"));
}

void handover_before_exit(struct db *db) {
    struct buffer error = {0};
    if (i_am_master(view_now()) && change_map(db, promote_any, NULL, &error) != CHANGE_MADE)
        log_write(LOG_WARNING, "Cannot fail over before shutting down: %s", buffer_text(&error));
    buffer_free(&error);
}

// clang-format off
const struct setting handover_settings[] = {
    {"cluster-manual-failover-timeout", SETTING_INT, &timeout_ms, 1, INT32_MAX,
     .summary = "Milliseconds that CLUSTER FAILOVER pauses writes for, while the replica catches up."},
    {0},
};
// clang-format on
