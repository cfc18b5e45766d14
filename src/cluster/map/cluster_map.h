/* cluster_map.h: who is in the cluster, and which slots each group has.
 * Ownership: a map is counted. It is changed only while it has one reference, as a new copy does.
 *            Adding or removing a record may move the others of its kind.
 * Threads:   no locking inside. */
#pragma once
#include <stdatomic.h>

#include "base/slot.h"
#include "memory/vector.h"

enum { ID_DIGITS = 40, NAME_SIZE = 256, IP_SIZE = 46 };

/* Of a node, a group, a move or a cluster. Empty text is none. */
struct id {
    char text[ID_DIGITS + 1];
};

struct id id_random(void);
bool id_read(struct slice text, struct id *id);
static inline bool id_equal(struct id a, struct id b) { return strcmp(a.text, b.text) == 0; }

/* What a node says of itself. Unused bytes are zero, so that two can be compared. */
struct description {
    char ip[NAME_SIZE], hostname[NAME_SIZE], human_name[NAME_SIZE];
    char client_ipv4[IP_SIZE], client_ipv6[IP_SIZE];
    int port, tls_port, bus_port, client_port, client_tls_port;
    int priority;          /* Of two replicas in a group, the one with the lower takes over. */
    bool never_takes_over; /* Unless it is told to. */
    bool is_hidden;        /* From Sentinel clients, as a replica. */
    bool persists;         /* It keeps a log, or has rules for saving. The last field. */
};

static inline bool description_equal(const struct description *a, const struct description *b) {
    return memcmp(a, b, offsetof(struct description, persists) + sizeof a->persists) == 0;
}

/* Every record starts with its id. */
struct node {
    struct id id, group;
    bool is_eligible; /* A replica that may take over. Its master needs its promises. */
    struct description description;
};

/* A master and its replicas: what Redis Cluster calls a shard. */
struct group {
    struct id id, master; /* One whose master has been forgotten has no slots. */
    int64_t epoch;
    struct slot_set slots;
};

/* An atomic migration between two masters. Whichever change removes it decides how it ends. */
struct move {
    struct id id, source, target;
    struct slot_set slots;
};

/* What is left for a while of a forgotten node, or of a move that was given up. */
struct tombstone {
    struct id id;
    int64_t until_unix_ms;
    char reason[NAME_SIZE];
};

/* A node has a lease record, which is only its id, for as long as it keeps in touch with etcd. */
enum record_kind { NODES, GROUPS, MOVES, TOMBSTONES, LEASES, RECORD_KINDS };

/* Every change replaces this, on condition that it is as it was read. */
struct head {
    struct id cluster, secret; /* Nodes sign in to each other with the second. */
    struct id seed;            /* New whenever the whole map is written afresh. */
    struct id stamp;           /* New with each change. */
    int64_t version, epoch;
};

/* The mark of a classic migration. */
struct mark {
    unsigned slot;
    bool is_importing;
    struct id other_end;
};

static inline bool mark_equal(const struct mark *a, const struct mark *b) {
    return a->slot == b->slot && a->is_importing == b->is_importing &&
           id_equal(a->other_end, b->other_end);
}

enum standing {
    ALONE,     /* The map is this node's own. */
    INHERITED, /* It comes from a Redis Cluster's nodes.conf, and has yet to be put in etcd. */
    MEMBER,
    FORGOTTEN, /* etcd's map omits this node, which has added itself to its copy. */
};

/* What only this node knows. */
struct local_part {
    struct id my_id;
    enum standing standing;
    bool is_confirmed;         /* The map has come from etcd, and not only from nodes.conf. */
    bool is_unannounced;       /* etcd has an older description of this node. */
    bool has_bid;              /* This node may have sent a change that makes it the master. */
    bool has_unproven_log;     /* Its log began while its replicas may have had more data. */
    int64_t whole_at;          /* It saved all its data as it exited, at this offset. Or 0. */
    struct id refused_seed;    /* etcd has gone back to an older map under it. */
    VECTOR(struct mark) marks; /* In order of slot. */
    /* Slots that a move's target may be told to take. nodes.conf has them before it is. */
    struct slot_set sealed;
    enum seal_stage { SEAL_IN_DOUBT, SEAL_PREPARED, SEAL_HELD } seal_stage;
};

struct cluster_map {
    atomic_uint references;
    struct head head;
    struct records {
        char *bytes; /* In order of id. */
        size_t count;
    } records[RECORD_KINDS];
    struct local_part local;
};

struct cluster_map *cluster_map_create(void);
struct cluster_map *cluster_map_copy(const struct cluster_map *map);
void cluster_map_copy_local(struct cluster_map *map, const struct cluster_map *from);
const struct cluster_map *cluster_map_retain(const struct cluster_map *map);
void cluster_map_release(const struct cluster_map *map); /* It takes NULL. */

/* Records of any kind. Putting gives the one with that id, which is zeroed if it is new. */
size_t record_size(enum record_kind kind);
void *record_find(const struct cluster_map *map, enum record_kind kind, struct id id);
void *record_put(struct cluster_map *map, enum record_kind kind, struct id id);
void record_remove(struct cluster_map *map, enum record_kind kind, struct id id);
void *record_at(const struct cluster_map *map, enum record_kind kind, size_t index); /* Or NULL. */
void *record_after(const struct cluster_map *map, enum record_kind kind, const void *record);

#define EACH_RECORD(type, record, map, kind)                                                       \
    for (type *record = record_at(map, kind, 0); record; record = record_after(map, kind, record))
#define EACH_NODE(each, map) EACH_RECORD (struct node, each, map, NODES)
#define EACH_GROUP(each, map) EACH_RECORD (struct group, each, map, GROUPS)
#define EACH_MOVE(each, map) EACH_RECORD (struct move, each, map, MOVES)

/* Questions. Those that look for something give NULL if there is none. */

static inline struct node *node_named(const struct cluster_map *map, struct id id) {
    return record_find(map, NODES, id);
}
static inline struct node *my_node(const struct cluster_map *map) {
    return node_named(map, map->local.my_id);
}
static inline struct group *group_of(const struct cluster_map *map, const struct node *node) {
    return record_find(map, GROUPS, node->group);
}
static inline struct group *my_group(const struct cluster_map *map) {
    return group_of(map, my_node(map));
}
static inline bool node_is_master(const struct cluster_map *map, const struct node *node) {
    return id_equal(group_of(map, node)->master, node->id);
}
static inline bool i_am_master(const struct cluster_map *map) {
    return node_is_master(map, my_node(map));
}
static inline bool is_me(const struct cluster_map *map, struct id id) {
    return id_equal(id, map->local.my_id);
}

struct group *slot_owner(const struct cluster_map *map, unsigned slot);
struct move *slot_move(const struct cluster_map *map, unsigned slot);
struct mark *slot_mark(const struct cluster_map *map, unsigned slot);
struct slot_set assigned_slots(const struct cluster_map *map);
struct slot_set incoming_slots(const struct cluster_map *map); /* Moving to this node's group. */

/* One of the slots that is in a classic or an atomic migration, or NO_SLOT. */
int first_marked_slot(const struct cluster_map *map, const struct slot_set *slots);
int first_moving_slot(const struct cluster_map *map, const struct slot_set *slots);

/* NULL, or which rule it breaks: records name others that exist, and no slot has two owners. */
const char *cluster_map_fault(const struct cluster_map *map);
