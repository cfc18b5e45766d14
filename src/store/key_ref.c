#include "store/key_ref.h"

#include "memory/memory.h"
#include "store/changelog/change_hooks.h"
#include "store/changelog/effects.h"
#include "store/changelog/events.h"
#include "store/entries/key_usage.h"
#include "store/keyspace/census.h"
#include "store/keyspace/local_deadlines.h"
#include "store/keyspace/statistics.h"
#include "store/keyspace/tag_index.h"
#include "store/snapshot/preserve.h"
#include "store/undo_log.h"
#include "types/hash/hash.h"

static struct slice key_of(const void *entry) { return entry_key(entry); }

int64_t entry_field_deadline(const struct entry *entry) {
    return entry_type(entry) == TYPE_HASH ? hash_next_deadline(&entry_value(entry)->hash)
                                          : NO_DEADLINE;
}

static uint32_t due_at(int64_t deadline_ms) {
    return deadline_ms ? table_due_at(deadline_ms) : TABLE_NEVER;
}

static uint32_t due_of(const void *entry) {
    uint32_t due = due_at(entry_deadline(entry));
    if (LIKELY(!entry_has_timed_fields(entry))) return due;
    uint32_t field_due = due_at(entry_field_deadline(entry));
    return MIN(due, field_due);
}

const struct table_traits entry_traits = {key_of, due_of};

bool entry_is_expired(const struct entry *entry, const struct db *db) {
    return entry->has_deadline && entry_deadline(entry) < db->now_ms &&
           db->policy.expiry != EXPIRY_IGNORE;
}

bool db_deletes_expired(const struct db *db) {
    return db->policy.expiry == EXPIRY_DELETE && !db->is_sharing;
}

/* Finding */

static bool is_lone_key(const struct db *db, struct slice key) {
    return key.data == db->lone_key.bytes.data && key.size == db->lone_key.bytes.size;
}

struct key_ref key_ref_at(struct db *db, struct slice key, struct entry *entry) {
    if (LIKELY(is_lone_key(db, key))) return (struct key_ref){db, db->lone_key, entry};
    struct key_ref ref = {db, key_make(key), entry};
    db_shard(db, ref.key.shard);
    return ref;
}

static FLATTEN struct entry *search(const struct table *table, const struct key_ref *ref) {
    struct entry *entry = table_get_hinted(table, ref->db->hint, ref->key.bytes, key_of);
    return entry ? entry : table_get_by(table, ref->key.bytes, ref->key.hash, key_of);
}

/* A command that reads its key and then writes it searches only once. */
inline struct key_ref key_ref_locate(struct db *db, struct slice key) {
    struct key_ref ref = key_ref_at(db, key, NULL);
    ASSERT_HOLDS(db, ref.key.shard);
    struct table *table = shard_table_for(db->db_id, ref.key);
    bool is_lone = is_lone_key(db, key);
    if (!table) return ref;
    ref.entry = is_lone && table == db->found_in ? db->found : search(table, &ref);
    if (is_lone) db->found_in = table, db->found = ref.entry;
    return ref;
}

static struct keyspace *keyspace_of(const struct key_ref *ref) {
    ASSERT_HOLDS(ref->db, ref->key.shard);
    return shard_keyspace_for(ref->db->db_id, ref->key);
}

static bool is_unsaved(const struct key_ref *ref) {
    return ref->entry && ref->entry->epoch != snapshot_epoch(ref->key.slot);
}

/* Lets a running snapshot and the change hooks see the key as it is. */
static ALWAYS_INLINE void prepare_to_change(struct key_ref ref) {
    ASSERT(db_owns(ref.db, ref.key.shard));
    if (UNLIKELY(is_unsaved(&ref))) preserve_entry(keyspace_of(&ref), ref.entry);
    change_hooks_before_key(ref.db, ref.key, ref.entry);
}

/* The rare paths work on copies, which lets the key_ref itself stay in registers. */

inline struct key_ref key_ref_to_read(struct db *db, struct slice key) {
    struct key_ref ref = key_ref_locate(db, key);
    if (!ref.entry || !(ref.entry->has_deadline || entry_has_timed_fields(ref.entry))) return ref;
    if (db->is_sharing) db_go_by_time(db, ref.key.shard);
    if (UNLIKELY(entry_is_expired(ref.entry, db))) {
        if (db_deletes_expired(db)) key_ref_expire((struct key_ref[]){ref});
        ref.entry = NULL;
    }
    return ref;
}

inline struct key_ref key_ref_to_write(struct db *db, struct slice key) {
    struct key_ref ref = key_ref_locate(db, key);
    if (ref.entry && UNLIKELY(entry_is_expired(ref.entry, db))) {
        key_ref_expire((struct key_ref[]){ref});
        ref.entry = NULL;
    }
    prepare_to_change(ref);
    return ref;
}

/* Changing */

static struct keyspaces *keyspaces_of(const struct key_ref *ref) {
    return &shards[ref->key.shard].keyspaces;
}

static NOT_INLINE struct keyspace *open_keyspace(const struct key_ref *ref) {
    int id = keyspace_id_of(ref->db->db_id, ref->key.slot);
    return keyspaces_add(keyspaces_of(ref), (struct keyspace){table_create(&entry_traits), id});
}

static void note_due(const struct key_ref *ref, const struct table *table) {
    keyspaces_of(ref)->due = MIN(keyspaces_of(ref)->due, table_earliest_due(table));
}

static void recount_deadline(const struct key_ref *ref, struct keyspace *keyspace, int64_t old_ms,
                             int64_t new_ms) {
    if (old_ms == new_ms) return;
    keyspace->deadline_count += (size_t)((new_ms != NO_DEADLINE) - (old_ms != NO_DEADLINE));
    ASSERT(keyspace->deadline_count <= table_count(keyspace->table));
    census_move_deadline(ref->db, old_ms, new_ms);
    store_count(STORE_NEW_DEADLINES, old_ms == NO_DEADLINE);
    if (UNLIKELY(ref->db->policy.expiry == EXPIRY_HIDE) && expiry_holds() & HOLD_REPLICA)
        local_deadlines_note(ref->db->db_id, ref->key.bytes, new_ms);
}

static void recount_entry(const struct key_ref *ref, const struct entry *entry, int keys) {
    census_count(ref->db, entry, keys);
    if (UNLIKELY(entry_has_timed_fields(entry))) census_add(ref->db, CENSUS_TIMED_HASHES, keys);
    if (UNLIKELY(entry_may_have_tags(entry)))
        (keys > 0 ? tag_index_add : tag_index_remove)(&keyspace_of(ref)->tags, entry);
}

void entry_note_fields(struct entry *entry) {
    if (entry_type(entry) == TYPE_HASH) entry_set_timed_fields(entry, entry_field_deadline(entry));
}

NOT_INLINE void key_ref_fill(struct key_ref *ref, struct entry *entry) {
    ASSERT(!shard_entry_for(ref->db->db_id, ref->key));
    undo_note_missing(ref->db, ref->key);
    ref->db->found_in = NULL;
    entry->epoch = snapshot_epoch(ref->key.slot);
    struct keyspace *keyspace = keyspace_of(ref);
    if (UNLIKELY(!keyspace)) keyspace = open_keyspace(ref);
    entry_note_fields(entry);
    table_add(keyspace->table, entry, ref->key.hash);
    note_due(ref, keyspace->table);
    recount_entry(ref, entry, 1);
    recount_deadline(ref, keyspace, NO_DEADLINE, entry_deadline(entry));
    ref->entry = entry;
    db_raise(ref->db, EVENT_NEW, "new", ref->key.bytes);
}

void key_ref_update(struct key_ref *ref, struct entry *successor, int64_t old_deadline_ms) {
    struct keyspace *keyspace = keyspace_of(ref);
    int64_t deadline_ms = entry_deadline(successor);
    ref->db->found_in = NULL;
    successor->epoch = snapshot_epoch(ref->key.slot);
    if (successor != ref->entry || deadline_ms < old_deadline_ms ||
        (deadline_ms && !old_deadline_ms)) {
        table_replace(keyspace->table, ref->entry, successor, ref->key.hash);
        note_due(ref, keyspace->table);
    }
    recount_deadline(ref, keyspace, old_deadline_ms, deadline_ms);
    ref->entry = successor;
}

void key_ref_note_fields(struct key_ref *ref) {
    struct entry *entry = ref->entry;
    bool timed = entry_field_deadline(entry), was_timed = entry_has_timed_fields(entry);
    if (LIKELY(!timed && !was_timed)) return;
    struct keyspace *keyspace = keyspace_of(ref);
    census_add(ref->db, CENSUS_TIMED_HASHES, timed - was_timed);
    entry_set_timed_fields(entry, timed);
    table_replace(keyspace->table, entry, entry, ref->key.hash);
    note_due(ref, keyspace->table);
}

NOT_INLINE void key_ref_replace(struct key_ref *ref, struct entry *entry) {
    ASSERT(!is_unsaved(ref));
    recount_entry(ref, ref->entry, -1);
    recount_entry(ref, entry, 1);
    key_ref_update(ref, entry, entry_deadline(ref->entry));
    if (entry_type(entry) == TYPE_HASH) key_ref_note_fields(ref);
}

NOT_INLINE struct entry *key_ref_take(struct key_ref *ref) {
    prepare_to_change(*ref);
    ref->db->found_in = NULL;
    struct keyspace *keyspace = keyspace_of(ref);
    struct entry *entry = ref->entry;
    table_remove(keyspace->table, entry, ref->key.hash);
    if (table_count(keyspace->table) == 0) keyspaces_of(ref)->due = 0; /* The sweeper drops it. */
    recount_entry(ref, entry, -1);
    recount_deadline(ref, keyspace, entry_deadline(entry), NO_DEADLINE);
    ref->entry = NULL;
    return entry;
}

/* Removes a key that no command asked to remove. */
static struct entry *discard(struct key_ref *ref, bool expired) {
    struct db *db = ref->db;
    struct entry *entry = key_ref_take(ref);
    effects_record(db, (struct slice[]){S("DEL"), ref->key.bytes}, 2);
    store_count(expired ? STORE_EXPIRED_KEYS : STORE_EVICTED_KEYS, 1);
    db_signal_change(db, ref->key, expired);
    db_raise(db, expired ? EVENT_EXPIRED : EVENT_EVICTED, expired ? "expired" : "evicted",
             ref->key.bytes);
    return entry; /* Not freed here, because the key's bytes may lie in the entry. */
}

NOT_INLINE void key_ref_expire(struct key_ref *ref) {
    undo_keep_or_free(ref->db, ref->key, discard(ref, true));
}

struct entry *key_ref_evict(struct key_ref *ref) {
    return discard(ref, false);
}

void key_ref_changed(const struct key_ref *ref, size_t changes) {
    ASSERT(db_may_write(ref->db, ref->key) && !is_unsaved(ref));
    if (UNLIKELY(usage_counts_only_changes()) && ref->entry)
        entry_note_creation(ref->entry, ref->db->now_ms); /* Under LRM, this is its last use. */
    if (ref->entry && UNLIKELY(entry_has_timed_fields(ref->entry)))
        store_count(STORE_NEW_DEADLINES, (int64_t)changes);
    db_count_changes(ref->db, changes);
    db_signal_change(ref->db, ref->key, false);
}
