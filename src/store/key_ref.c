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

struct slot slot_at(struct db *db, struct slice key, struct entry *entry) {
    if (LIKELY(is_known(db, key)))
        return (struct slot){db, &shards[shard_of_hash(db->known_hash)], key, db->known_hash,
                             entry};
    uint64_t hash = hash_of(key);
    return (struct slot){db, db_shard(db, shard_of_hash(hash)), key, hash, entry};
}

static FLATTEN struct entry *search(const struct table *table, const struct slot *slot) {
    struct entry *entry = table_recall(table, slot->db->sighting, slot->key, key_of);
    return entry ? entry : table_get_by(table, slot->key, slot->hash, key_of);
}

/* A command that reads its key and then writes it searches only once. */
inline struct slot slot_locate(struct db *db, struct slice key) {
    struct slot slot = slot_at(db, key, NULL);
    struct table *table = shard_table(slot.shard, db->index);
    bool known = is_known(db, key);
    if (!table) return slot;
    slot.entry = known && table == db->known_table ? db->known_entry : search(table, &slot);
    if (known) db->known_table = table, db->known_entry = slot.entry;
    return slot;
}

/* The rare paths work on copies, which lets the slot itself stay in registers. */

inline struct slot slot_to_read(struct db *db, struct slice key) {
    struct slot slot = slot_locate(db, key);
    if (slot.entry && UNLIKELY(entry_is_expired(slot.entry, db))) {
        if (db->policy.expiry == EXPIRY_DELETE) slot_expire((struct slot[]){slot});
        slot.entry = NULL;
    }
    return slot;
}

inline struct slot slot_to_write(struct db *db, struct slice key) {
    struct slot slot = slot_locate(db, key);
    if (slot.entry && UNLIKELY(entry_is_expired(slot.entry, db))) {
        slot_expire((struct slot[]){slot});
        slot.entry = NULL;
    }
    preserve_entry(slot);
    return slot;
}

static struct keyspace *keyspace_of(const struct slot *slot) {
    return keyspaces_find(&slot->shard->keyspaces, slot->db->index);
}

static NOT_INLINE struct keyspace *open_keyspace(struct shard *shard, int index) {
    return keyspaces_add(&shard->keyspaces, (struct keyspace){table_create(&entry_traits), index});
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

void slot_fill(struct slot *slot, struct entry *entry) {
    slot->db->known_table = NULL;
    entry->epoch = current_epoch;
    struct keyspace *keyspace = keyspace_of(slot);
    if (UNLIKELY(!keyspace)) keyspace = open_keyspace(slot->shard, slot->db->index);
    keyspace_add(keyspace, entry, slot->hash);
    note_due(slot->shard, keyspace->table);
    sizes_count(slot->db->index, entry, 1);
    slot->entry = entry;
    db_raise(slot->db, EVENT_NEW, "new", slot->key);
}

void slot_update(struct slot *slot, struct entry *successor, int64_t old_deadline_ms) {
    struct keyspace *keyspace = keyspace_of(slot);
    int64_t deadline_ms = entry_deadline(successor);
    slot->db->known_table = NULL;
    successor->epoch = current_epoch;
    if (successor != slot->entry || deadline_ms < old_deadline_ms ||
        (deadline_ms && !old_deadline_ms)) {
        table_replace(keyspace->table, slot->entry, successor, slot->hash);
        note_due(slot->shard, keyspace->table);
    }
    recount_deadline(keyspace, old_deadline_ms, deadline_ms);
    slot->entry = successor;
}

void slot_note_fields(struct slot *slot) {
    struct entry *entry = slot->entry;
    bool timed = entry_field_deadline(entry), was_timed = entry_has_timed_fields(entry);
    if (LIKELY(!timed && !was_timed)) return;
    struct keyspace *keyspace = keyspace_of(slot);
    keyspace->timed_hash_count += (size_t)(timed - was_timed);
    entry_set_timed_fields(entry, timed);
    table_replace(keyspace->table, entry, entry, slot->hash);
    note_due(slot->shard, keyspace->table);
}

void slot_replace(struct slot *slot, struct entry *entry) {
    keyspace_of(slot)->timed_hash_count -= entry_has_timed_fields(slot->entry);
    sizes_count(slot->db->index, slot->entry, -1);
    sizes_count(slot->db->index, entry, 1);
    slot_update(slot, entry, entry_deadline(slot->entry));
    if (entry->type == TYPE_HASH) slot_note_fields(slot);
}

struct entry *slot_take(struct slot *slot) {
    preserve_entry(*slot);
    slot->db->known_table = NULL;
    struct keyspace *keyspace = keyspace_of(slot);
    struct entry *entry = slot->entry;
    table_remove(keyspace->table, entry, slot->hash);
    if (table_count(keyspace->table) == 0) slot->shard->keyspaces.due = 0; /* To be swept away. */
    sizes_count(slot->db->index, entry, -1);
    recount_deadline(keyspace, entry_deadline(entry), NO_DEADLINE);
    keyspace->timed_hash_count -= entry_has_timed_fields(entry);
    slot->entry = NULL;
    return entry;
}

/* Removes a key that no command asked to remove. */
static struct entry *discard(struct slot *slot, bool expired) {
    struct db *db = slot->db;
    struct entry *entry = slot_take(slot);
    effects_record(db, (struct slice[]){S("DEL"), slot->key}, 2);
    counter_add(expired ? &store_statistics.expired_keys : &store_statistics.evicted_keys, 1);
    if (db_observer.key_changed) db_observer.key_changed(db, slot->key, slot->hash, expired);
    db_raise(db, expired ? EVENT_EXPIRED : EVENT_EVICTED, expired ? "expired" : "evicted",
             slot->key);
    return entry; /* Not freed here, because the slot's key may be the entry's own. */
}

NOT_INLINE void slot_expire(struct slot *slot) { reaper_free_entry(discard(slot, true)); }
struct entry *slot_evict(struct slot *slot) {
    return discard(slot, false);
}

void slot_changed(const struct slot *slot, size_t changes) {
    if (UNLIKELY(access_counts_only_changes()) && slot->entry)
        entry_note_creation(slot->entry, slot->db->now_ms); /* Its record starts again. */
    if (slot->entry && UNLIKELY(entry_has_timed_fields(slot->entry)))
        counter_add(&store_statistics.new_deadlines, (int64_t)changes);
    db_count_changes(slot->db, changes);
    if (db_observer.key_changed) db_observer.key_changed(slot->db, slot->key, slot->hash, false);
}

void db_count_changes(struct db *db, size_t changes) {
    db->effects.changed = true;
    counter_add(&store_statistics.changes, (int64_t)changes);
}
