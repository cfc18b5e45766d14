/* slot.h: the place of one key in its table, through which every change to an entry goes.
 * For the store alone. */
#pragma once
#include "store/entries/entry_layout.h"
#include "store/keyspace/context_layout.h"

struct slot {
    struct db *db;
    struct shard *shard;
    struct slice key;
    uint64_t hash;
    struct entry *entry; /* NULL if the key is missing. */
};

extern const struct table_traits entry_traits;

/* These look in the selected database. The first finds even an expired entry. */
struct slot slot_locate(struct db *db, struct slice key);
struct slot slot_to_read(struct db *db, struct slice key);
struct slot slot_to_write(struct db *db, struct slice key);

struct slot slot_at(struct db *db, struct slice key, struct entry *entry); /* Already found. */

void keyspace_add(struct keyspace *keyspace, struct entry *entry, uint64_t hash);

bool entry_is_expired(const struct entry *entry, const struct db *db);
int64_t entry_field_deadline(const struct entry *entry); /* A hash's hash_next_deadline. */

/* Puts an entry in an empty slot, and raises "new". */
void slot_fill(struct slot *slot, struct entry *entry);

/* Points the slot at the successor of an entry, which had `old_deadline_ms` and may be gone. */
void slot_update(struct slot *slot, struct entry *successor, int64_t old_deadline_ms);

/* Puts a new entry in the place of the slot's own, which the caller then frees. */
void slot_replace(struct slot *slot, struct entry *entry);

/* Call it after changing a hash, so that the sweeper knows when its fields fall due. */
void slot_note_fields(struct slot *slot);

struct entry *slot_take(struct slot *slot);  /* Empties the slot. */
void slot_expire(struct slot *slot);         /* Deletes its entry as expired, and logs that. */
struct entry *slot_evict(struct slot *slot); /* The same as evicted, but the caller frees it. */

/* Records that the running command made `changes` changes to the key. */
void slot_changed(const struct slot *slot, size_t changes);
