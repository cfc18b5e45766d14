/* stream_group.h: a stream's consumer groups, and their pending entries lists (PELs).
 * Contract:  names are found in O(1) and pending entries in O(log n). Groups and consumers never
 *            move; a pending entry may, whenever its group's pending entries change. Callers read
 *            the maps with id_map.h and map.h, and change only the plain fields.
 * Ownership: all of it belongs to the stream. A twin has groups and consumers of its own, but
 *            shares the pending entries. Their `owner` points into the original, so a reader of
 *            the twin may only compare it with NULL.
 * Threads:   no locking inside. */
#pragma once
#include "structures/tables/map.h"
#include "structures/trees/id_map.h"
#include "types/stream/stream.h"

enum { UNKNOWN_COUNT = -1, NEVER_ACTIVE = -1 };

struct stream_group {
    struct stream_id last_id; /* The last that was delivered. */
    int64_t entries_read;     /* Or UNKNOWN_COUNT. */
    struct id_map pending;    /* Of struct stream_pending. */
    struct id_map by_time;    /* Of struct stream_delivery. */
    uint64_t turns;           /* How many deliveries there have been. */
    struct map consumers;     /* Of struct stream_consumer. */
    struct group_set *set;    /* All of the stream's groups. */
};

struct stream_consumer {
    int64_t seen_ms;       /* When it last asked for entries. */
    int64_t active_ms;     /* When it last got any, or NEVER_ACTIVE. */
    struct id_map pending; /* Of bare IDs, each of which is in the group's map. */
};

struct stream_pending {
    struct stream_id id;
    struct stream_consumer *owner; /* NULL if it has been released. */
    int64_t delivered_ms, deliveries;
    uint64_t turn; /* Orders those that have the same time. Set by group_deliver. */
};

/* There is one for each pending entry, until the stream is found to have lost that entry. */
struct stream_delivery {
    struct stream_id time_and_turn;
    struct stream_id id;
};

/* Groups. map_key gives the name of a group or a consumer, and map_next walks them. */

const struct map *stream_groups(const struct stream *stream);
const struct stream_group *stream_group(const struct stream *stream, struct slice name);
struct stream_group *stream_group_to_edit(struct stream *stream, struct slice name);
/* NULL if the name is taken. */
struct stream_group *stream_add_group(struct stream *stream, struct slice name,
                                      struct stream_id last_id, int64_t entries_read);
void stream_remove_group(struct stream *stream, struct stream_group *group);

/* Consumers */

/* NULL if the name is taken. */
struct stream_consumer *group_add_consumer(struct stream_group *group, struct slice name,
                                           int64_t now_ms);
/* Its pending entries go with it. */
void group_remove_consumer(struct stream_group *group, struct stream_consumer *consumer);

/* Pending entries */

/* Makes an ID pending, in place of whatever it was. Its time must not be negative. */
void group_deliver(struct stream_group *group, struct stream_pending pending);
/* For an ID that is pending. It keeps its time and its turn. */
void group_set_owner(struct stream_group *group, struct stream_id id,
                     struct stream_consumer *owner);
bool group_acknowledge(struct stream_group *group, struct stream_id id); /* Was it pending? */
size_t group_released_count(const struct stream_group *group);           /* Those with no owner. */

/* The pending entry that was delivered the longest ago, or NULL. The stream may have lost it. */
const struct stream_pending *group_idlest(const struct stream_group *group);
/* The same among those that the stream still has. Each of the others is passed over only once, and
 * is then out of the running until it is delivered again. */
const struct stream_pending *group_idlest_in(struct stream_group *group,
                                             const struct stream *stream);

/* Whether any group has this ID pending, or has yet to read it. */
bool stream_is_referenced(const struct stream *stream, struct stream_id id);
bool stream_drop_references(struct stream *stream, struct stream_id id); /* Were there any? */

/* Progress */

/* Notes that a group has been given the entry that follows its last_id. */
void stream_advance_group(const struct stream *stream, struct stream_group *group,
                          struct stream_id id);
/* How many entries the group has yet to read, or false if deletions hide that. */
bool stream_group_lag(const struct stream *stream, const struct stream_group *group, int64_t *lag);
