#include "store/undo_log.h"

#include "store/entries/entry_layout.h"
#include "store/entries/reaper.h"
#include "store/keyspace/context_layout.h"

enum { KEPT_BYTES = 64 * 1024, PACKED_BLOCKS = 2, KEPT_ENTRY_COST = 256 };

struct undo_log {
    bool is_recording, expects_inverses;
    VECTOR(struct undo_step) steps;
    struct buffer bytes;
    size_t copied_bytes;
    uint32_t latest_entry[SHARD_COUNT]; /* The head of each shard's chain of STEP_ENTRY. */
};

void undo_log_open(struct db *db) {
    if (UNLIKELY(!db->undo)) db->undo = memory_alloc_zeroed(sizeof *db->undo);
    db->undo->is_recording = true;
}

void undo_log_close(struct db *db) {
    for (const struct undo_step *step; (step = undo_log_pop(db));) {
        if (step->kind == STEP_ENTRY && step->entry) reaper_free_entry(step->entry);
        if (step->kind == STEP_INVERSE && step->inverse.release)
            step->inverse.release(step->inverse.thing);
    }
    struct undo_log *log = db->undo;
    log->bytes.size = log->copied_bytes = 0;
    if (UNLIKELY(log->bytes.capacity > KEPT_BYTES)) buffer_free(&log->bytes);
    if (UNLIKELY(log->steps.capacity > KEPT_BYTES / sizeof(struct undo_step)))
        VECTOR_FREE(&log->steps);
}

/* Counting entries as large also bounds the length of the chains. */
size_t undo_log_size(const struct db *db) {
    const struct undo_log *log = db->undo;
    return log->steps.count * KEPT_ENTRY_COST + log->bytes.size + log->copied_bytes;
}

void undo_log_expect_inverses(struct db *db, bool expects) { db->undo->expects_inverses = expects; }

/* Recording */

static bool is_recording(const struct db *db) {
    return UNLIKELY(db->optimism != CERTAIN) && db->undo->is_recording;
}

static NOT_INLINE bool has_entry_of(const struct db *db, struct key key) {
    const struct undo_log *log = db->undo;
    for (uint32_t at = log->latest_entry[key.shard]; at; at = log->steps.items[at - 1].earlier) {
        const struct undo_step *step = &log->steps.items[at - 1];
        if (step->hash == key.hash && step->db_id == db->db_id &&
            slice_equal(undo_step_key(db, step), key.bytes))
            return true;
    }
    return false;
}

bool undo_is_needed(const struct db *db, struct key key) {
    return is_recording(db) && !has_entry_of(db, key);
}

/* Only a copy keeps the order of a packed value's elements, and it is one allocation. */
bool undo_prefers_copy(const struct entry *entry) {
    return entry_type(entry) != TYPE_STREAM && entry_blocks(entry) <= PACKED_BLOCKS;
}

static struct undo_step *add_step(struct db *db, struct slice key) {
    struct undo_log *log = db->undo;
    log->steps.items = vector_make_room(log->steps.items, log->steps.count, &log->steps.capacity,
                                        sizeof(struct undo_step));
    struct undo_step *step = &log->steps.items[log->steps.count++];
    step->db_id = db->db_id;
    step->key_at = log->bytes.size;
    step->key_size = key.size;
    buffer_append(&log->bytes, key);
    return step;
}

static NOT_INLINE void add_entry(struct db *db, struct key key, struct entry *entry) {
    struct undo_step *step = add_step(db, key.bytes);
    step->kind = STEP_ENTRY;
    step->hash = key.hash;
    step->entry = entry;
    step->image_size = 0;
    step->shard = key.shard;
    step->earlier = db->undo->latest_entry[key.shard];
    db->undo->latest_entry[key.shard] = (uint32_t)db->undo->steps.count;
}

/* An inline entry points to nothing, so its bytes are a copy that needs no allocation. */
static NOT_INLINE void add_copy(struct db *db, struct key key, const struct entry *entry) {
    if (entry->is_inline) {
        struct slice string = entry_string(entry);
        size_t size = (size_t)(string.data + string.size - (const char *)entry);
        add_entry(db, key, NULL);
        db->undo->steps.items[db->undo->steps.count - 1].image_size = size;
        buffer_append(&db->undo->bytes, (struct slice){(const char *)entry, size});
        return;
    }
    db->undo->copied_bytes += entry_memory(entry);
    add_entry(db, key, entry_copy(entry, key.bytes));
}

static NOT_INLINE void add_header(struct db *db, struct key key, const struct entry *entry) {
    struct undo_step *step = add_step(db, key.bytes);
    step->kind = STEP_HEADER;
    step->deadline_ms = entry_deadline(entry);
    step->usage = entry_usage_bits(entry);
}

void undo_note_missing(struct db *db, struct key key) {
    if (undo_is_needed(db, key)) add_entry(db, key, NULL);
}

void undo_note_header(struct db *db, struct key key, const struct entry *entry) {
    if (undo_is_needed(db, key)) add_header(db, key, entry);
}

void undo_note_copy(struct db *db, struct key key, const struct entry *entry) {
    if (undo_is_needed(db, key)) add_copy(db, key, entry);
}

bool undo_note_edit(struct db *db, struct key key, const struct entry *entry) {
    if (!undo_is_needed(db, key)) return false;
    bool has_inverses = db->undo->expects_inverses && !undo_prefers_copy(entry);
    (has_inverses ? add_header : add_copy)(db, key, entry);
    return has_inverses;
}

void undo_note_inverse(struct db *db, struct slice key, enum value_type type,
                       const struct inverse *inverse) {
    if (!is_recording(db)) {
        if (inverse->release) inverse->release(inverse->thing);
        return;
    }
    struct undo_step *step = add_step(db, key);
    step->kind = STEP_INVERSE;
    step->inverse = *inverse;
    step->type = type;
    if (inverse->name.data) buffer_append(&db->undo->bytes, inverse->name);
    if (inverse->text.data) buffer_append(&db->undo->bytes, inverse->text);
}

/* A value that an edit has emptied comes back through that edit's inverses. */
void undo_keep_or_free(struct db *db, struct key key, struct entry *entry) {
    if (undo_is_needed(db, key) && (entry->is_inline || entry_value(entry)->body))
        add_entry(db, key, entry);
    else
        reaper_free_entry(entry);
}

/* Rolling back */

const struct undo_step *undo_log_pop(struct db *db) {
    struct undo_log *log = db->undo;
    log->is_recording = false;
    if (log->steps.count == 0) return NULL;
    const struct undo_step *step = &log->steps.items[--log->steps.count];
    if (step->kind == STEP_ENTRY) log->latest_entry[step->shard] = step->earlier;
    return step;
}

struct slice undo_step_key(const struct db *db, const struct undo_step *step) {
    return (struct slice){db->undo->bytes.data + step->key_at, step->key_size};
}

struct inverse undo_step_inverse(const struct db *db, const struct undo_step *step) {
    struct inverse inverse = step->inverse;
    const char *at = undo_step_key(db, step).data + step->key_size;
    if (inverse.name.data) inverse.name.data = at;
    if (inverse.text.data) inverse.text.data = at + inverse.name.size;
    return inverse;
}

struct entry *undo_step_entry(const struct db *db, const struct undo_step *step) {
    if (!step->image_size) return step->entry;
    return memory_copy(undo_step_key(db, step).data + step->key_size, step->image_size);
}
