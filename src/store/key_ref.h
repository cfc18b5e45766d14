/* key_ref.h: the place of one key in its table, through which every change to an entry goes.
 * For the store alone. */
#pragma once
#include "store/entries/entry_layout.h"
#include "store/keyspace/context_layout.h"
#include "store/keyspace/shard.h"
#include "store/locks/locks.h"

struct key_ref {
    struct db *db; /* It holds the key's shard. */
    struct key key;
    struct entry *entry; /* NULL if the key is missing. */
};

extern const struct table_traits entry_traits;

/* These look in the selected database. The first finds even an expired entry. */
struct key_ref key_ref_locate(struct db *db, struct slice key);
struct key_ref key_ref_to_read(struct db *db, struct slice key);
struct key_ref key_ref_to_write(struct db *db, struct slice key); /* It comes before any change. */

struct key_ref key_ref_at(struct db *db, struct slice key,
                          struct entry *entry); /* Already found. */

bool entry_is_expired(const struct entry *entry, const struct db *db);
int64_t entry_field_deadline(const struct entry *entry); /* A hash's hash_next_deadline. */
void entry_note_fields(struct entry *entry); /* Call it before adding an entry to a table. */

bool db_deletes_expired(const struct db *db); /* A reader that shares its shards only hides them. */

/* Gives a missing key an entry, and raises "new". */
void key_ref_fill(struct key_ref *ref, struct entry *entry);

/* Points the key_ref at the successor of an entry, which had `old_deadline_ms` and may be gone. */
void key_ref_update(struct key_ref *ref, struct entry *successor, int64_t old_deadline_ms);

/* Puts a new entry in the place of the key's old one, which the caller then frees. */
void key_ref_replace(struct key_ref *ref, struct entry *entry);

/* Call it after changing a hash, so that the sweeper knows when its fields fall due. */
void key_ref_note_fields(struct key_ref *ref);

struct entry *key_ref_take(struct key_ref *ref); /* Removes the entry from its table. */

/* These delete the key and log that. The second leaves the entry for the caller to free. */
void key_ref_expire(struct key_ref *ref);
struct entry *key_ref_evict(struct key_ref *ref);

/* Records that the running command made `changes` changes to the key. */
void key_ref_changed(const struct key_ref *ref, size_t changes);
