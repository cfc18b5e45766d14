/* db.h: the keyspace as a command sees it: one database, at one instant, with no other users.
 * Contract:  an expired key is absent. Every write tells watchers, raises keyspace events and marks
 *            the command for the change log, so handlers do none of that.
 * Ownership: the store copies keys and strings, and takes over the collections that it is given.
 * Threads:   each thread has its own `struct db`. The engine locks the shards of a command's keys
 *            before its handler runs; touching any other key needs CMD_NEEDS_TOKEN. */
#pragma once
#include "store/entries/entry.h"
#include "store/inverse.h"
#include "store/keyspace/context.h"
#include "store/keyspace/key.h"

struct rdb_key;

/* Reading. These return NULL for a missing key. */

const struct entry *db_read(struct db *db, struct slice key); /* A use, and a hit or a miss. */
const struct entry *db_peek(struct db *db, struct slice key); /* A hit or a miss, but not a use. */
const struct entry *db_find(struct db *db, struct slice key); /* A use, on the way to a write. */
const struct entry *db_inspect(struct db *db, struct slice key); /* Neither a use nor a hit. */

bool db_touch(struct db *db, struct slice key); /* A read that is a use under any policy. */

/* Reads a value of one type: see the typed forms below. */
const union value *db_read_value(struct db *db, struct slice key, enum value_type type);

/* Fails if the key holds another type. A missing key gives a slice whose `data` is NULL. */
bool db_read_string(struct db *db, struct slice key, struct slice *string);
bool db_find_string(struct db *db, struct slice key, struct slice *string); /* As db_find. */

/* Editing in place:
 *
 *     struct edit edit;
 *     struct set *set = db_edit_set(db, key, &edit);
 *     if (!set) return ERR_WRONG_TYPE;
 *     bool added = set_add(set, member);
 *     db_commit(&edit, "sadd", added);
 *
 * A missing key is edited as an empty value. An edit that changed nothing needs no commit.
 * Edits of different keys may overlap. */
struct edit {
    struct db *db;
    struct slice key;
    enum value_type type;
    union value *value;
    size_t old_length;
    bool needs_inverses; /* See inverse.h. */
    union value fresh;   /* What `value` points to when the key is missing. */
};

union value *db_edit_value(struct db *db, struct slice key, enum value_type type,
                           struct edit *edit);
static inline bool edit_key_existed(const struct edit *edit) { return edit->value != &edit->fresh; }

void db_note_inverse(struct edit *edit, struct inverse inverse); /* Only if it `needs_inverses`. */

/* Ends an edit: creates the key, or deletes it if its value is now empty, and raises `event` unless
 * it is NULL. With no `changes` it does nothing. */
void db_commit(struct edit *edit, const char *event, size_t changes);
/* The same, for a write that Redis announces even though it counts no `changes`. */
void db_commit_always(struct edit *edit, const char *event, size_t changes);
/* The same, for a change to an existing key that clients who watch, cache or await it are not to
 * hear of, such as to a stream's consumer groups. It may be called more than once. */
void db_commit_quietly(struct edit *edit, const char *event, size_t changes);

/* Whole keys */

/* Replaces whatever the key held, and its deadline. An empty value deletes the key. */
void db_store_value(struct db *db, struct slice key, enum value_type type, union value value,
                    const char *event);

/* Replaces whatever the key held. The deadline may be NO_DEADLINE or KEEP_DEADLINE. */
void db_set_string(struct db *db, struct slice key, struct slice string, int64_t deadline_ms);
/* The same, but leaves the "set" and "expire" events to the caller. */
void db_set_string_quietly(struct db *db, struct slice key, struct slice string,
                           int64_t deadline_ms);

/* Gives a string or a missing key a value computed from its old one, keeping its deadline. Finding
 * the old one was the use of the key. */
void db_update_string(struct db *db, struct slice key, struct slice string, const char *event);
void db_update_string_until(struct db *db, struct slice key, struct slice string,
                            int64_t deadline_ms, const char *event);

void db_restore(struct db *db, const struct rdb_key *key); /* Replaces whatever the key held. */

bool db_delete(struct db *db, struct slice key);

/* The key must exist. A time that has passed deletes it. Logs PEXPIREAT or DEL. */
void db_set_deadline(struct db *db, struct slice key, int64_t deadline_ms);
bool db_persist(struct db *db, struct slice key); /* Returns whether there was a deadline. */

/* Whether setting this deadline should delete instead. Never true while replaying a log. */
bool db_has_passed(const struct db *db, int64_t deadline_ms);

/* The source must exist and differ from the destination, which is overwritten. */
void db_rename(struct db *db, struct slice source, struct slice destination);
void db_move(struct db *db, struct slice key, int to_db_id);
void db_copy(struct db *db, struct slice source, int to_db_id, struct slice destination);

/* For each type: db_read_list, db_edit_list, db_store_list and so on.
 * Reading and editing give an empty value for a missing key, and NULL for one of another type. */
#define DB_TYPED_WRITES(name, TYPE)                                                                \
    static inline struct name *db_edit_##name(struct db *db, struct slice key,                     \
                                              struct edit *edit) {                                 \
        return (struct name *)db_edit_value(db, key, TYPE, edit);                                  \
    }                                                                                              \
    static inline void db_store_##name(struct db *db, struct slice key, struct name value,         \
                                       const char *event) {                                        \
        db_store_value(db, key, TYPE, (union value){value.body}, event);                           \
    }
#define DB_TYPED_CALLS(name, TYPE)                                                                 \
    DB_TYPED_WRITES(name, TYPE)                                                                    \
    static inline const struct name *db_read_##name(struct db *db, struct slice key) {             \
        return (const struct name *)db_read_value(db, key, TYPE);                                  \
    }

DB_TYPED_WRITES(string, TYPE_STRING)
DB_TYPED_CALLS(list, TYPE_LIST)
DB_TYPED_CALLS(set, TYPE_SET)
DB_TYPED_CALLS(zset, TYPE_ZSET)
DB_TYPED_CALLS(hash, TYPE_HASH)
DB_TYPED_CALLS(stream, TYPE_STREAM)
