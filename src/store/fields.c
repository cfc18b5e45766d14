#include "store/fields.h"

#include "store/changelog/effects.h"
#include "store/changelog/events.h"
#include "store/entries/reaper.h"
#include "store/key_ref.h"
#include "store/keyspace/census.h"
#include "store/keyspace/statistics.h"
#include "store/undo_log.h"

enum { STEPS_FOR_A_READER = 8 };

bool db_has_expired(const struct db *db, int64_t deadline_ms) {
    return deadline_ms && deadline_ms < db->now_ms && db->policy.expiry != EXPIRY_IGNORE;
}

static bool may_hold_expired(const struct db *db, const struct hash *hash) {
    return hash && UNLIKELY(db_has_expired(db, hash_next_deadline(hash)));
}

/* Readers can do without: they skip expired fields. */
static bool may_purge(const struct db *db) { return db_deletes_expired(db); }

/* The removal of some expired fields from one hash. */
struct purge {
    struct key_ref ref;
    struct hash *hash; /* NULL if the key holds no hash. */
    size_t count;
    bool in_background;
};

static struct purge purge_start(struct db *db, struct slice key) {
    struct purge purge = {.ref = key_ref_to_write(db, key)};
    if (!purge.ref.entry || entry_type(purge.ref.entry) != TYPE_HASH) return purge;
    undo_note_copy(db, purge.ref.key, purge.ref.entry);
    purge.hash = &entry_value_to_edit(purge.ref.entry)->hash;
    return purge;
}

static void log_removal(const struct field *field, void *context) {
    struct purge *purge = context;
    struct db *db = purge->ref.db;
    purge->count++;
    db_note_field(field->name);
    effects_record(db, (struct slice[]){S("HDEL"), purge->ref.key.bytes, field->name}, 3);
    if (purge->in_background) db_end_unit(db); /* A unit of its own. */
}

/* Returns what is left of the hash. */
static const struct hash *purge_finish(struct purge *purge) {
    static const struct hash empty;
    struct key_ref *ref = &purge->ref;
    if (purge->count) {
        size_t length = census_length(TYPE_HASH, *entry_value(ref->entry));
        census_resize(ref->db, TYPE_HASH, length + purge->count, length);
        store_count(STORE_EXPIRED_FIELDS, (int64_t)purge->count);
        db_signal_change(ref->db, ref->key, false);
        db_raise(ref->db, EVENT_HASH, "hexpired", ref->key.bytes);
    }
    if (purge->hash->body) {
        key_ref_note_fields(ref);
        return purge->hash;
    }
    reaper_free_entry(key_ref_take(ref));
    db_raise(ref->db, EVENT_GENERIC, "del", ref->key.bytes);
    return &empty;
}

static const struct hash *purge_named(struct db *db, struct slice key, struct field_names names) {
    struct purge purge = purge_start(db, key);
    for (size_t i = 0; i < names.count; i++) {
        char digits[INT_TEXT_LIMIT];
        struct field field = hash_get(purge.hash, field_name(names, i), digits);
        if (!db_has_expired(db, field.deadline_ms)) continue;
        log_removal(&field, &purge);
        hash_remove(purge.hash, field_name(names, i));
    }
    return purge_finish(&purge);
}

static bool any_has_expired(const struct db *db, const struct hash *hash,
                            struct field_names names) {
    if (!may_hold_expired(db, hash)) return false;
    for (size_t i = 0; i < names.count; i++)
        if (db_has_expired(db, hash_deadline(hash, field_name(names, i)))) return true;
    return false;
}

const struct hash *db_read_fields(struct db *db, struct slice key, struct field_names names) {
    const struct hash *hash = db_read_hash(db, key);
    bool purges = any_has_expired(db, hash, names) && may_purge(db);
    return purges ? purge_named(db, key, names) : hash;
}

struct hash *db_edit_fields(struct db *db, struct slice key, struct field_names names,
                            struct edit *edit) {
    struct hash *hash = db_edit_hash(db, key, edit);
    if (!any_has_expired(db, hash, names)) return hash;
    purge_named(db, key, names);
    return db_edit_hash(db, key, edit);
}

const struct hash *db_read_swept_hash(struct db *db, struct slice key) {
    const struct hash *hash = db_read_hash(db, key);
    if (!may_hold_expired(db, hash) || !may_purge(db)) return hash;
    struct purge purge = purge_start(db, key);
    uint32_t cursor = 0, steps = 0;
    do cursor = hash_expire(purge.hash, cursor, db->now_ms, log_removal, &purge);
    while (cursor && ++steps < STEPS_FOR_A_READER);
    return purge_finish(&purge);
}

size_t db_sweep_fields(struct db *db, struct slice key, uint32_t *cursor) {
    struct purge purge = purge_start(db, key);
    purge.in_background = true;
    *cursor = purge.hash ? hash_expire(purge.hash, *cursor, db->now_ms, log_removal, &purge) : 0;
    if (purge.hash) purge_finish(&purge);
    return purge.count;
}
