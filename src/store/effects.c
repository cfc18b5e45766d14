#include "store/effects.h"

#include "formats/resp.h"
#include "store/context.h"

enum { KEPT_CAPACITY = 64 * 1024 };

static effect_sink *_Atomic sinks[SINK_COUNT];
static atomic_bool has_sink;

void db_set_effect_sink(enum sink_id id, effect_sink *sink) {
    sinks[id] = sink;
    has_sink = sinks[SINK_LOG] || sinks[SINK_REPLICAS];
}

bool db_is_logging(void) { return atomic_load_explicit(&has_sink, memory_order_relaxed); }

static void write_select(struct buffer *out, int index) {
    resp_write_command(out, (struct slice[]){S("SELECT"), INT_SLICE(index)}, 2);
}

void effects_record(struct db *db, const struct slice *words, size_t count) {
    if (!db_is_logging()) return;
    struct effects *effects = &db->effects;
    if (effects->count++ == 0)
        effects->first_index = db->index;
    else if (effects->last_index != db->index)
        write_select(&effects->bytes, db->index);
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

void db_effect_for_replicas(struct db *db, const struct slice *words, size_t count) {
    if (!sinks[SINK_REPLICAS]) return;
    resp_write_command(&db->effects.for_replicas, words, count);
    db->effects.for_replicas_count++;
}

void effect_unit_write(struct buffer *out, const struct effect_unit *unit, bool for_replicas,
                       int *selected) {
    bool is_transaction = unit->count + (for_replicas ? unit->for_replicas_count : 0) > 1;
    if (is_transaction) buffer_append(out, S("*1\r\n$5\r\nMULTI\r\n"));
    if (unit->count && *selected != unit->first_index) write_select(out, unit->first_index);
    if (unit->count) *selected = unit->last_index;
    buffer_append(out, unit->commands);
    if (for_replicas) buffer_append(out, unit->for_replicas);
    if (is_transaction) buffer_append(out, S("*1\r\n$4\r\nEXEC\r\n"));
}

void db_end_unit(struct db *db) {
    struct effects *effects = &db->effects;
    if (LIKELY(effects->count + effects->for_replicas_count == 0)) return;
    struct effect_unit unit = {buffer_slice(&effects->bytes),
                               effects->count,
                               effects->first_index,
                               effects->last_index,
                               buffer_slice(&effects->for_replicas),
                               effects->for_replicas_count};
    effect_sink *log = sinks[SINK_LOG], *replicas = sinks[SINK_REPLICAS];
    if (log && unit.count) log(db, &unit);
    if (replicas) replicas(db, &unit);
    if (effects->for_replicas_count) buffer_free(&effects->for_replicas);
    effects->count = effects->for_replicas_count = effects->bytes.size = 0;
    if (effects->bytes.capacity > KEPT_CAPACITY) buffer_free(&effects->bytes);
}
