#include "store/key_ref.h"

#include "memory/memory.h"
#include "store/changelog/effects.h"
#include "store/changelog/events.h"
#include "store/entries/key_usage.h"
#include "store/entries/reaper.h"
#include "store/entries/sizes.h"
#include "store/keyspace/statistics.h"
#include "store/snapshot/preserve.h"
#include "types/hash/hash.h"

struct store_statistics store_statistics;

static struct slice key_of(const void *entry) { return entry_key(entry); }

int64_t entry_field_deadline(const struct entry *entry) {
    return entry->type == TYPE_HASH ? hash_next_deadline(&entry_value(entry)->hash) : NO_DEADLINE;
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

static bool is_known(const struct db *db, struct slice key) {
    return key.data == db->known_key.data && key.size == db->known_key.size;
}

struct key_ref key_ref_at(struct db *db, struct slice key, struct entry *entry) {
    if (LIKELY(is_known(db, key)))
        return (struct key_ref){db, &shards[shard_of_hash(db->known_hash)], key, db->known_hash,
                                entry};
    uint64_t hash = hash_of(key);
    return (struct key_ref){db, db_shard(db, shard_of_hash(hash)), key, hash, entry};
}

static FLATTEN struct entry *search(const struct table *table, const struct key_ref *ref) {
    struct entry *entry = table_get_hinted(table, ref->db->hint, ref->key, key_of);
    return entry ? entry : table_get_by(table, ref->key, ref->hash, key_of);
}

/* A command that reads its key and then writes it searches only once. */
inline struct key_ref key_ref_locate(struct db *db, struct slice key) {
    struct key_ref ref = key_ref_at(db, key, NULL);
    struct table *table = shard_table(ref.shard, db->db_id);
    bool known = is_known(db, key);
    if (!table) return ref;
    ref.entry = known && table == db->known_table ? db->known_entry : search(table, &ref);
    if (known) db->known_table = table, db->known_entry = ref.entry;
    return ref;
}

/* The rare paths work on copies, which lets the ref itself stay in registers. */

inline struct key_ref key_ref_to_read(struct db *db, struct slice key) {
    struct key_ref ref = key_ref_locate(db, key);
    if (ref.entry && UNLIKELY(entry_is_expired(ref.entry, db))) {
        if (db->policy.expiry == EXPIRY_DELETE) key_ref_expire((struct key_ref[]){ref});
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
    preserve_entry(ref);
    return ref;
}

static struct keyspace *keyspace_of(const struct key_ref *ref) {
    return keyspaces_find(&ref->shard->keyspaces, ref->db->db_id);
}

static NOT_INLINE struct keyspace *open_keyspace(struct shard *shard, int db_id) {
    return keyspaces_add(&shard->keyspaces, (struct keyspace){table_create(&entry_traits), db_id});
}

static void note_due(struct shard *shard, const struct table *table) {
    shard->keyspaces.due = MIN(shard->keyspaces.due, table_earliest_due(table));
}

static void recount_deadline(struct keyspace *keyspace, int64_t old_ms, int64_t new_ms) {
    if (old_ms == new_ms) return;
    keyspace->deadline_count += (size_t)((new_ms != NO_DEADLINE) - (old_ms != NO_DEADLINE));
    keyspace->deadline_sum_ms += new_ms - old_ms;
    counter_add(&store_statistics.new_deadlines, old_ms == NO_DEADLINE);
}

void keyspace_add(struct keyspace *keyspace, struct entry *entry, uint64_t hash) {
    if (entry->type == TYPE_HASH) {
        entry_set_timed_fields(entry, entry_field_deadline(entry));
        keyspace->timed_hash_count += entry_has_timed_fields(entry);
    }
    table_add(keyspace->table, entry, hash);
    recount_deadline(keyspace, NO_DEADLINE, entry_deadline(entry));
}

void key_ref_fill(struct key_ref *ref, struct entry *entry) {
    ref->db->known_table = NULL;
    entry->epoch = current_epoch;
    struct keyspace *keyspace = keyspace_of(ref);
    if (UNLIKELY(!keyspace)) keyspace = open_keyspace(ref->shard, ref->db->db_id);
    keyspace_add(keyspace, entry, ref->hash);
    note_due(ref->shard, keyspace->table);
    sizes_count(ref->db->db_id, entry, 1);
    ref->entry = entry;
    db_raise(ref->db, EVENT_NEW, "new", ref->key);
}

void key_ref_update(struct key_ref *ref, struct entry *successor, int64_t old_deadline_ms) {
    struct keyspace *keyspace = keyspace_of(ref);
    int64_t deadline_ms = entry_deadline(successor);
    ref->db->known_table = NULL;
    successor->epoch = current_epoch;
    if (successor != ref->entry || deadline_ms < old_deadline_ms ||
        (deadline_ms && !old_deadline_ms)) {
        table_replace(keyspace->table, ref->entry, successor, ref->hash);
        note_due(ref->shard, keyspace->table);
    }
    recount_deadline(keyspace, old_deadline_ms, deadline_ms);
    ref->entry = successor;
}

void key_ref_note_fields(struct key_ref *ref) {
    struct entry *entry = ref->entry;
    bool timed = entry_field_deadline(entry), was_timed = entry_has_timed_fields(entry);
    if (LIKELY(!timed && !was_timed)) return;
    struct keyspace *keyspace = keyspace_of(ref);
    keyspace->timed_hash_count += (size_t)(timed - was_timed);
    entry_set_timed_fields(entry, timed);
    table_replace(keyspace->table, entry, entry, ref->hash);
    note_due(ref->shard, keyspace->table);
}

void key_ref_replace(struct key_ref *ref, struct entry *entry) {
    keyspace_of(ref)->timed_hash_count -= entry_has_timed_fields(ref->entry);
    sizes_count(ref->db->db_id, ref->entry, -1);
    sizes_count(ref->db->db_id, entry, 1);
    key_ref_update(ref, entry, entry_deadline(ref->entry));
    if (entry->type == TYPE_HASH) key_ref_note_fields(ref);
}

struct entry *key_ref_take(struct key_ref *ref) {
    preserve_entry(*ref);
    ref->db->known_table = NULL;
    struct keyspace *keyspace = keyspace_of(ref);
    struct entry *entry = ref->entry;
    table_remove(keyspace->table, entry, ref->hash);
    if (table_count(keyspace->table) == 0) ref->shard->keyspaces.due = 0; /* To be swept away. */
    sizes_count(ref->db->db_id, entry, -1);
    recount_deadline(keyspace, entry_deadline(entry), NO_DEADLINE);
    keyspace->timed_hash_count -= entry_has_timed_fields(entry);
    ref->entry = NULL;
    return entry;
}

/* Removes a key that no command asked to remove. */
static struct entry *discard(struct key_ref *ref, bool expired) {
    struct db *db = ref->db;
    struct entry *entry = key_ref_take(ref);
    effects_record(db, (struct slice[]){S("DEL"), ref->key}, 2);
    counter_add(expired ? &store_statistics.expired_keys : &store_statistics.evicted_keys, 1);
    if (db_observer.key_changed) db_observer.key_changed(db, ref->key, ref->hash, expired);
    db_raise(db, expired ? EVENT_EXPIRED : EVENT_EVICTED, expired ? "expired" : "evicted",
             ref->key);
    return entry; /* Not freed here, because the ref's key may be the entry's own. */
}

NOT_INLINE void key_ref_expire(struct key_ref *ref) { reaper_free_entry(discard(ref, true)); }
struct entry *key_ref_evict(struct key_ref *ref) {
    return discard(ref, false);
}

void key_ref_changed(const struct key_ref *ref, size_t changes) {
    if (UNLIKELY(usage_counts_only_changes()) && ref->entry)
        entry_note_creation(ref->entry, ref->db->now_ms); /* Its record starts again. */
    if (ref->entry && UNLIKELY(entry_has_timed_fields(ref->entry)))
        counter_add(&store_statistics.new_deadlines, (int64_t)changes);
    db_count_changes(ref->db, changes);
    if (db_observer.key_changed) db_observer.key_changed(ref->db, ref->key, ref->hash, false);
}

void db_count_changes(struct db *db, size_t changes) {
    db->effects.changed = true;
    counter_add(&store_statistics.changes, (int64_t)changes);
}
