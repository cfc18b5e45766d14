/* members.h: what this node knows of the other members of its group, and of its own place there.
 * guard.h gives the rules that the modules of this folder keep.
 * Threads: one lock guards it all, and every call in this folder needs it unless it says otherwise.
 *          Times are by clock_boot_ms. */
#pragma once
#include "cluster/map/cluster_map.h"

/* These numbers go between nodes. */
enum report_flag {
    IS_MASTER = 1 << 0,
    IS_AILING = 1 << 1,    /* A master that asks to be replaced. */
    IS_UNSETTLED = 1 << 2, /* It has restarted, and etcd has yet to confirm its role. */
    IS_LOSSLESS = 1 << 3,
    IS_LOADING = 1 << 4,
    HAS_KEYS = 1 << 5,
    IS_LINKED = 1 << 6, /* It is applying its master's stream. */
    IS_INTACT = 1 << 7, /* See copy.h. */
    IS_BIDDING = 1 << 8,
    PROMISES = 1 << 9, /* In an answer to the master's ping. */
};

/* What a member says of itself, in each ping and in each answer. */
struct report {
    int64_t flags, offset;
    int64_t covered_offset, window_ms; /* A master's. */
    int64_t version;                   /* Of its map. */
};

struct member {
    struct id id;
    struct description description;
    int64_t joined_version; /* Of the first map in which this node saw it. */
    bool is_eligible;

    struct report report;
    int64_t heard_ms; /* 0 if never. */
    bool is_gone;     /* Its port refuses connections, or another server has it. */

    /* roster.h */
    struct roster_entry {
        enum { UNLISTED, AWAITED, PROPOSED } listing;
        int64_t promised_until_ms, sound_ms;
        int64_t acked_offset, progress_ms;
        int64_t goal_offset, goal_ms; /* What it must reach to pass to the next `listing`. */
    } entry;
};

extern struct own_group {
    VECTOR(struct member) members;
    struct id my_id;
    struct description my_description;
    struct id master; /* By the installed map. */

    /* By the latest map, which waits to be installed while a script has the token. */
    int64_t latest_version;
    struct id latest_master;
    bool am_eligible;
} own_group;

void members_lock(void);
void members_unlock(void);
bool members_are_locked(void); /* For ASSERT. */

#define EACH_MEMBER(each)                                                                          \
    for (struct member *each = own_group.members.items;                                            \
         each && each < own_group.members.items + own_group.members.count; each++)

struct member *member_named(struct id id); /* Or NULL. It lasts until the unlock. */
bool member_says(const struct member *member, int64_t flags);         /* All of them, and lately. */
bool member_outranks(const struct member *a, const struct member *b); /* As the next master. */

static inline bool am_master(void) { return id_equal(own_group.master, own_group.my_id); }

void members_take_map(const struct cluster_map *map);    /* As it is installed. */
void members_take_latest(const struct cluster_map *map); /* As it comes from etcd. */

/* These need no lock. */
bool is_lossless(void);
const char *takeover_command(void); /* For advice in the log. */
int64_t silence_limit_ms(void);     /* T: after this much silence, a master is replaced. */
int64_t window_ms(void);            /* W: a master relies on a promise for this long. */
enum { LONGEST_WINDOW_MS = 1000 };

/* A replica keeps its promise for longer, since clocks differ. */
static inline int64_t with_margin(int64_t window) { return window + window / 4; }
