#include "store/db.h"

#include "formats/rdb/rdb.h"
#include "store/changelog/effects.h"
#include "store/changelog/events.h"
#include "store/entries/key_usage.h"
#include "store/entries/record.h"
#include "store/key_ref.h"
#include "store/keyspace/census.h"
#include "store/keyspace/statistics.h"
#include "store/undo_log.h"
#include "types/type.h"

/* Reading */

static void touch(const struct key_ref *ref) {
    unsigned usage = entry_usage_after_use(ref->entry, ref->db->now_ms);
    if (usage == entry_usage_bits(ref->entry)) return; /* That spares a clean cache line. */
    undo_note_header(ref->db, ref->key, ref->entry);
    entry_set_usage_bits(ref->entry, usage);
}

static ALWAYS_INLINE struct entry *used(struct key_ref ref) {
    if (ref.entry && !ref.db->policy.no_touch) touch(&ref);
    return ref.entry;
}

static ALWAYS_INLINE struct key_ref look_up(struct db *db, struct slice key) {
    struct key_ref ref = key_ref_to_read(db, key);
    store_count(ref.entry ? STORE_HITS : STORE_MISSES, 1);
    if (!ref.entry) db_raise(db, EVENT_MISS, "keymiss", key);
    return ref;
}

FLATTEN const struct entry *db_read(struct db *db, struct slice key) {
    return used(look_up(db, key));
}

const struct entry *db_peek(struct db *db, struct slice key) { return look_up(db, key).entry; }

FLATTEN const struct entry *db_find(struct db *db, struct slice key) {
    return used(key_ref_to_write(db, key));
}

const struct entry *db_inspect(struct db *db, struct slice key) {
    return key_ref_to_read(db, key).entry;
}

bool db_touch(struct db *db, struct slice key) {
    struct key_ref ref = look_up(db, key);
    if (ref.entry) touch(&ref);
    return ref.entry;
}

const union value *db_read_value(struct db *db, struct slice key, enum value_type type) {
    static const union value empty;
    const struct entry *entry = db_read(db, key);
    if (!entry) return &empty;
    return entry_type(entry) == type ? entry_value(entry) : NULL;
}

static bool string_of(const struct entry *entry, struct slice *string) {
    if (entry && entry_type(entry) != TYPE_STRING) return false;
    *string = entry ? entry_string(entry) : (struct slice){0};
    return true;
}

bool db_read_string(struct db *db, struct slice key, struct slice *string) {
    return string_of(db_read(db, key), string);
}

bool db_find_string(struct db *db, struct slice key, struct slice *string) {
    return string_of(db_find(db, key), string);
}

/* Writing */

static struct entry *created(const struct db *db, struct entry *entry) {
    entry_note_creation(entry, db->now_ms);
    return entry;
}

static void delete_entry(struct key_ref *ref, bool raises_event) {
    undo_keep_or_free(ref->db, ref->key, key_ref_take(ref));
    if (raises_event) db_raise(ref->db, EVENT_GENERIC, "del", ref->key.bytes);
}

/* Gives the key a new entry and frees any old one. The key keeps its record of use. */
static void put_entry(struct key_ref *ref, struct entry *entry) {
    struct entry *old = ref->entry;
    if (!old) {
        key_ref_fill(ref, created(ref->db, entry));
        return;
    }
    entry_set_usage_bits(entry, entry_usage_bits(old));
    key_ref_replace(ref, entry);
    undo_keep_or_free(ref->db, ref->key, old);
}

/* What a key held before a whole new value took its place. */
struct former {
    bool existed;
    enum value_type type;
};

static struct former former_of(const struct key_ref *ref) {
    return ref->entry ? (struct former){true, entry_type(ref->entry)} : (struct former){0};
}

static void raise_overwrite(const struct key_ref *ref, struct former former) {
    if (!former.existed) return;
    db_raise(ref->db, EVENT_OVERWRITTEN, "overwritten", ref->key.bytes);
    if (former.type != entry_type(ref->entry))
        db_raise(ref->db, EVENT_TYPE_CHANGED, "type_changed", ref->key.bytes);
}

FLATTEN union value *db_edit_value(struct db *db, struct slice key, enum value_type type,
                                   struct edit *edit) {
    struct key_ref ref = key_ref_to_write(db, key);
    ASSERT(db_may_write(db, ref.key));
    *edit = (struct edit){.db = db, .key = key, .type = type, .value = &edit->fresh};
    if (!used(ref)) return edit->value;
    if (entry_type(ref.entry) != type) return NULL;
    edit->needs_inverses = undo_note_edit(db, ref.key, ref.entry);
    if (ref.entry->is_inline) {
        int64_t deadline_ms = entry_deadline(ref.entry);
        key_ref_update(&ref, entry_with_editable_string(ref.entry), deadline_ms);
    }
    edit->value = entry_value_to_edit(ref.entry);
    edit->old_length = census_length(type, *edit->value);
    return edit->value;
}

void db_note_inverse(struct edit *edit, struct inverse inverse) {
    ASSERT(edit->needs_inverses);
    undo_note_inverse(edit->db, edit->key, edit->type, &inverse);
}

void db_commit(struct edit *edit, const char *event, size_t changes) {
    if (changes > 0) db_commit_always(edit, event, changes);
}

FLATTEN void db_commit_always(struct edit *edit, const char *event, size_t changes) {
    struct db *db = edit->db;
    bool existed = edit_key_existed(edit), empty = !edit->value->body;
    if (empty && !existed) return;
    struct key_ref ref = key_ref_at(db, edit->key, existed ? entry_of_value(edit->value) : NULL);
    if (existed)
        census_resize(db, edit->type, edit->old_length, census_length(edit->type, *edit->value));
    if (!existed)
        key_ref_fill(
            &ref, created(db, entry_create(ref.key.bytes, edit->type, edit->fresh, NO_DEADLINE)));
    else if (edit->type == TYPE_HASH)
        key_ref_note_fields(&ref);
    if (event) db_raise(db, type_of(edit->type)->event_class, event, ref.key.bytes);
    /* A Redis module's emptied key goes with no event of its own. */
    if (empty) delete_entry(&ref, !type_of(edit->type)->module);
    key_ref_changed(&ref, changes);
}

void db_commit_quietly(struct edit *edit, const char *event, size_t changes) {
    ASSERT(db_may_write(edit->db, key_make(edit->key)));
    if (usage_counts_only_changes() && edit_key_existed(edit))
        entry_note_creation(entry_of_value(edit->value), edit->db->now_ms);
    if (event) db_raise(edit->db, type_of(edit->type)->event_class, event, edit->key);
    db_count_changes(edit->db, changes);
}

void db_store_value(struct db *db, struct slice key, enum value_type type, union value value,
                    const char *event) {
    if (!value.body) {
        db_delete(db, key);
        return;
    }
    struct key_ref ref = key_ref_to_write(db, key);
    struct former former = former_of(&ref);
    used(ref);
    put_entry(&ref, entry_create(key, type, value, NO_DEADLINE));
    raise_overwrite(&ref, former);
    db_raise(db, type_of(type)->event_class, event, key);
    key_ref_changed(&ref, 1);
}

static void put_string(struct key_ref *ref, struct slice string, int64_t deadline_ms) {
    struct entry *old = ref->entry;
    int64_t old_deadline_ms = old ? entry_deadline(old) : NO_DEADLINE;
    if (deadline_ms == KEEP_DEADLINE) deadline_ms = old_deadline_ms;
    size_t old_size = old && old->is_inline ? entry_string(old).size : 0;
    if (old && old->is_inline) undo_note_copy(ref->db, ref->key, old);
    if (old && entry_try_overwrite(old, string, deadline_ms)) {
        census_resize(ref->db, TYPE_STRING, old_size, string.size);
        if (deadline_ms != old_deadline_ms) key_ref_update(ref, old, old_deadline_ms);
    } else {
        put_entry(ref, entry_create_string(ref->key.bytes, string, deadline_ms));
    }
    key_ref_changed(ref, 1);
}

FLATTEN void db_set_string_quietly(struct db *db, struct slice key, struct slice string,
                                   int64_t deadline_ms) {
    struct key_ref ref = key_ref_to_write(db, key);
    struct former former = former_of(&ref);
    used(ref);
    put_string(&ref, string, deadline_ms);
    raise_overwrite(&ref, former);
}

void db_set_string(struct db *db, struct slice key, struct slice string, int64_t deadline_ms) {
    db_set_string_quietly(db, key, string, deadline_ms);
    db_raise(db, EVENT_STRING, "set", key);
    if (deadline_ms > 0) db_raise(db, EVENT_GENERIC, "expire", key);
}

void db_update_string(struct db *db, struct slice key, struct slice string, const char *event) {
    db_update_string_until(db, key, string, KEEP_DEADLINE, event);
}

FLATTEN void db_update_string_until(struct db *db, struct slice key, struct slice string,
                                    int64_t deadline_ms, const char *event) {
    struct key_ref ref = key_ref_to_write(db, key);
    put_string(&ref, string, deadline_ms);
    db_raise(db, EVENT_STRING, event, key);
}

FLATTEN bool db_delete(struct db *db, struct slice key) {
    struct key_ref ref = key_ref_to_write(db, key);
    if (!ref.entry) return false;
    delete_entry(&ref, true);
    key_ref_changed(&ref, 1);
    return true;
}

/* Deadlines */

bool db_has_passed(const struct db *db, int64_t deadline_ms) {
    return deadline_ms <= db->now_ms && db->policy.expiry == EXPIRY_DELETE;
}

static void change_deadline(struct key_ref *ref, int64_t deadline_ms, const char *event) {
    int64_t old_deadline_ms = entry_deadline(ref->entry);
    undo_note_header(ref->db, ref->key, ref->entry);
    key_ref_update(ref, entry_with_deadline(ref->entry, deadline_ms), old_deadline_ms);
    key_ref_changed(ref, 1);
    db_raise(ref->db, EVENT_GENERIC, event, ref->key.bytes);
}

void db_set_deadline(struct db *db, struct slice key, int64_t deadline_ms) {
    if (db_has_passed(db, deadline_ms)) {
        db_delete(db, key);
        DB_EFFECT(db, S("DEL"), key);
        return;
    }
    struct key_ref ref = key_ref_to_write(db, key);
    change_deadline(&ref, MAX(deadline_ms, 1), "expire");
    DB_EFFECT(db, S("PEXPIREAT"), key, INT_SLICE(deadline_ms));
}

bool db_persist(struct db *db, struct slice key) {
    struct key_ref ref = key_ref_to_write(db, key);
    if (!used(ref) || !ref.entry->has_deadline) return false;
    change_deadline(&ref, NO_DEADLINE, "persist");
    return true;
}

/* Moving and copying */

static struct entry *take_away(struct db *db, struct slice key) {
    struct key_ref ref = key_ref_to_write(db, key);
    undo_note_copy(db, ref.key, ref.entry);
    struct entry *entry = key_ref_take(&ref);
    key_ref_changed(&ref, 0);
    return entry;
}

/* Puts an entry in a database, in place of any with its key. Raises `from_event` on its source, if
 * there is one, and then `to_event`. */
static void arrive(struct db *db, struct entry *entry, int db_id, struct slice source,
                   const char *from_event, const char *to_event) {
    int home = db->db_id;
    db->db_id = db_id;
    struct key_ref ref = key_ref_to_write(db, entry_key(entry));
    struct former former = former_of(&ref);
    if (ref.entry) undo_keep_or_free(db, ref.key, key_ref_take(&ref));
    key_ref_fill(&ref, entry);
    key_ref_changed(&ref, 1);
    db->db_id = home;
    if (from_event) db_raise(db, EVENT_GENERIC, from_event, source);
    db->db_id = db_id;
    db_raise(db, EVENT_GENERIC, to_event, ref.key.bytes);
    raise_overwrite(&ref, former);
    db->db_id = home;
}

static const struct link_calls *links_of(const struct entry *entry) {
    return type_of(entry_type(entry))->links;
}

void db_rename(struct db *db, struct slice source, struct slice destination) {
    struct entry *entry = entry_with_key(take_away(db, source), destination);
    arrive(db, entry, db->db_id, source, "rename_from", "rename_to");
    if (links_of(entry)) links_of(entry)->renamed(db, source, destination);
}

void db_move(struct db *db, struct slice key, int to_db_id) {
    arrive(db, take_away(db, key), to_db_id, key, "move_from", "move_to");
}

void db_copy(struct db *db, struct slice source, int to_db_id, struct slice destination) {
    struct entry *copy = entry_copy(key_ref_to_read(db, source).entry, destination);
    if (links_of(copy)) links_of(copy)->forget(entry_value_to_edit(copy));
    arrive(db, created(db, copy), to_db_id, source, NULL, "copy_to");
}

void db_restore(struct db *db, const struct rdb_key *key) {
    struct entry *entry = record_to_entry(key, db->now_ms);
    arrive(db, entry, db->db_id, key->key, NULL, "restore");
    entry_set_usage(entry, key->usage, db->now_ms); /* Under LRM, arriving was a use. */
}
