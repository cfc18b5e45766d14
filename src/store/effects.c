#include "store/effects.h"

#include "formats/resp.h"
#include "store/context.h"

enum { KEPT_CAPACITY = 64 * 1024 };

static effect_sink *_Atomic current_sink;

void db_set_effect_sink(effect_sink *sink) { current_sink = sink; }

bool db_is_logging(void) { return atomic_load_explicit(&current_sink, memory_order_relaxed); }

void effects_record(struct db *db, const struct slice *words, size_t count) {
    if (!db_is_logging()) return;
    struct effects *effects = &db->effects;
    if (effects->count++ == 0)
        effects->first_index = db->index;
    else if (effects->last_index != db->index)
        resp_write_command(&effects->bytes, (struct slice[]){S("SELECT"), INT_SLICE(db->index)}, 2);
    effects->last_index = db->index;
    effects->latest_offset = effects->bytes.size;
    effects->latest_words = count;
    resp_write_command(&effects->bytes, words, count);
}

void db_effect(struct db *db, const struct slice *words, size_t count) {
    db_effect_none(db);
    effects_record(db, words, count);
}

void db_effect_none(struct db *db) { db->effects.stated = true; }

void db_effect_add(struct db *db, struct slice word) {
    if (!db_is_logging()) return;
    struct effects *effects = &db->effects;
    struct slice digits = UINT_SLICE(++effects->latest_words);
    size_t at = effects->latest_offset + 1;
    if (effects->bytes.data[at + digits.size - 1] == '\r')
        buffer_insert(&effects->bytes, at, S("0")); /* The count has gained a digit. */
    memcpy(effects->bytes.data + at, digits.data, digits.size);
    resp_write_bulk(&effects->bytes, word);
}

void db_command_ended(struct db *db, const struct slice *words, size_t count) {
    if (db->effects.changed && !db->effects.stated) effects_record(db, words, count);
    db->effects.changed = db->effects.stated = false;
}

void db_end_unit(struct db *db) {
    struct effects *effects = &db->effects;
    if (LIKELY(effects->count == 0)) return;
    effect_sink *sink = current_sink;
    if (sink)
        sink(db, &(struct effect_unit){buffer_slice(&effects->bytes), effects->count,
                                       effects->first_index, effects->last_index});
    effects->count = effects->bytes.size = 0;
    if (effects->bytes.capacity > KEPT_CAPACITY) buffer_free(&effects->bytes);
}
