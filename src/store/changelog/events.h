/* events.h: how the store tells the layers above what happens to keys.
 * Threads: the observer is called on the writing thread, with the key's shard held. */
#pragma once
#include <stdatomic.h>

#include "store/db.h"

/* The classes of keyspace events, as in notify-keyspace-events. */
enum event_class {
    EVENT_GENERIC = 1 << 0,
    EVENT_STRING = 1 << 1,
    EVENT_LIST = 1 << 2,
    EVENT_SET = 1 << 3,
    EVENT_HASH = 1 << 4,
    EVENT_ZSET = 1 << 5,
    EVENT_EXPIRED = 1 << 6,
    EVENT_EVICTED = 1 << 7,
    EVENT_STREAM = 1 << 8,
    EVENT_MODULE = 1 << 9,
    EVENT_NEW = 1 << 10,
    EVENT_OVERWRITTEN = 1 << 11,
    EVENT_TYPE_CHANGED = 1 << 12,
    EVENT_MISS = 1 << 13,
    EVENT_FIELDS = 1 << 14, /* Not a class: events of EVENT_HASH are to name their fields. */
};

/* Any member may be NULL. Keys are in the database that `db` has selected. */
struct db_observer {
    void (*key_changed)(struct db *db, struct slice key, uint64_t hash, bool expired);
    void (*key_event)(struct db *db, enum event_class class, const char *event, struct slice key);
    void (*field_changed)(struct slice name); /* Belongs to the next event of EVENT_HASH. */
    /* These two come just before the change, with every shard held. */
    void (*flushing)(struct db *db, int db_id); /* -1 means every database. */
    void (*swapping)(struct db *db, int db_id, int other_db_id);
    /* Called before an unlock for which a note was left. It may still read and write. */
    void (*unlocking)(struct db *db, void *note);
};

void **db_unlock_note(struct db *db); /* Where the observer leaves that note. It starts NULL. */

extern struct db_observer db_observer;   /* Set before any thread starts. */
extern _Atomic int64_t db_wanted_events; /* The classes for which key_event is called. */

/* For a handler that raises more events than its write call does. */
static inline void db_raise(struct db *db, enum event_class class, const char *event,
                            struct slice key) {
    if (db_wanted_events & class) db_observer.key_event(db, class, event, key);
}

/* Call it for each field that changes, before raising the hash's event. */
static inline void db_note_field(struct slice name) {
    if (db_wanted_events & EVENT_FIELDS) db_observer.field_changed(name);
}

enum event_class event_class_of(enum value_type type);
