/* events.h: how the store tells the engine what clients may want to hear about keys.
 * Threads: the observer is called on the writing thread, with the key's shard held. */
#pragma once
#include <stdatomic.h>

#include "store/keyspace/context.h"
#include "store/keyspace/key.h"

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
    EVENT_ARRAY = 1 << 14,
    EVENT_FIELDS = 1 << 15, /* Not a class: events of EVENT_HASH are to name their fields. */
};

/* Keys are in the database that `db` has selected. */
struct db_observer {
    /* A change that breaks a WATCH, invalidates a cached key or may serve a blocked client. */
    void (*key_changed)(struct db *db, struct key key, bool expired);

    /* Only for the classes that are wanted. A field belongs to the next event of EVENT_HASH. */
    void (*key_event)(struct db *db, enum event_class class, const char *event, struct slice key);
    void (*field_changed)(struct slice name);

    /* An optimistic run has become certain, or has been undone. See store/optimistic.h. */
    void (*run_ended)(struct db *db, bool is_kept);

    /* Called before an unlock for which a note was left. It may still read and write. */
    void (*unlocking)(struct db *db, void *note);
};

void db_set_observer(struct db_observer observer); /* Before any thread starts. */
void db_want_events(unsigned classes);
bool db_wants_events(void);
void **db_unlock_note(struct db *db); /* Where the observer leaves that note. It starts NULL. */

/* For a handler that raises more events than its write call does. */
void db_raise(struct db *db, enum event_class class, const char *event, struct slice key);
void db_note_field(struct slice name); /* For each that changes, before raising the hash's event. */

/* For the store alone. */
void db_signal_change(struct db *db, struct key key, bool expired);
void db_signal_unlock(struct db *db);
void db_signal_run_ended(struct db *db, bool is_kept);
