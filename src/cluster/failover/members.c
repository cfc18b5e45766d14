#include "cluster/failover/members.h"

#include "base/clock.h"
#include "cluster/etcd/gateway.h"
#include "cluster/view/self.h"
#include "settings/settings.h"
#include "sync/mutex.h"

enum { SHORTEST_SILENCE_MS = 200 };

struct own_group own_group;
static struct id cluster;
static struct mutex mutex = ADAPTIVE_MUTEX(RANK_GUARD);
static _Atomic int64_t lossless; /* A setting. */

void members_lock(void) { mutex_lock(&mutex); }
void members_unlock(void) { mutex_unlock(&mutex); }
bool members_are_locked(void) { return mutex_is_held(&mutex); }

bool is_lossless(void) { return lossless; }
const char *takeover_command(void) {
    return group_name() ? "REPLICAOF NO ONE" : "CLUSTER FAILOVER TAKEOVER";
}

int64_t silence_limit_ms(void) { return MAX(node_timeout_ms(), SHORTEST_SILENCE_MS); }
int64_t window_ms(void) { return MIN(silence_limit_ms() / 2, LONGEST_WINDOW_MS); }

struct member *member_named(struct id id) {
    ASSERT(members_are_locked());
    EACH_MEMBER (member)
        if (id_equal(member->id, id)) return member;
    return NULL;
}

bool member_says(const struct member *member, int64_t flags) {
    return member->heard_ms && !member->is_gone &&
           clock_boot_ms() - member->heard_ms <= window_ms() &&
           (member->report.flags & flags) == flags;
}

bool member_outranks(const struct member *a, const struct member *b) {
    if (a->description.priority != b->description.priority)
        return a->description.priority < b->description.priority;
    if (a->report.offset != b->report.offset) return a->report.offset > b->report.offset;
    return strcmp(a->id.text, b->id.text) < 0;
}

static const struct node *fellow_named(const struct cluster_map *map, struct id id) {
    const struct node *me = node_named(map, own_group.my_id), *node = node_named(map, id);
    return me && node && id_equal(node->group, me->group) ? node : NULL;
}

void members_take_latest(const struct cluster_map *map) {
    ASSERT(members_are_locked());
    if (!id_equal(map->head.cluster, cluster) || map->head.version < own_group.latest_version)
        return;
    const struct node *me = node_named(map, own_group.my_id);
    own_group.latest_version = map->head.version;
    own_group.latest_master = me ? group_of(map, me)->master : (struct id){0};
    own_group.am_eligible = me && me->is_eligible;
    EACH_MEMBER (member) {
        const struct node *node = fellow_named(map, member->id);
        member->is_eligible = node && node->is_eligible;
    }
}

void members_take_map(const struct cluster_map *map) {
    ASSERT(members_are_locked());
    if (!id_equal(map->head.cluster, cluster)) own_group.latest_version = 0;
    cluster = map->head.cluster;
    own_group.my_id = map->local.my_id;
    own_group.my_description = my_node(map)->description;
    own_group.master = my_group(map)->master;
    __typeof__(own_group.members) members = {0};
    EACH_NODE (node, map) {
        if (map->local.standing != MEMBER || is_me(map, node->id) || !fellow_named(map, node->id))
            continue;
        const struct member *known = member_named(node->id);
        struct member member =
            known ? *known
                  : (struct member){node->id, .joined_version = map->head.version,
                                    .is_eligible = node->is_eligible,
                                    .entry = {.sound_ms = clock_boot_ms(), .acked_offset = -1}};
        member.description = node->description;
        VECTOR_PUSH(&members, member);
    }
    VECTOR_FREE(&own_group.members);
    own_group.members = members;
    members_take_latest(map);
}

static const char *check_lossless(void) {
    return lossless && !gateway_is_configured() ? "it needs cluster-etcd" : NULL;
}

// clang-format off
const struct setting lossless_settings[] = {
    {"cluster-lossless", SETTING_BOOL, &lossless, .apply = check_lossless,
     .summary = "Whether a reply waits until every replica that could take over has the writes "
                "that it tells of."},
    {0},
};
// clang-format on
