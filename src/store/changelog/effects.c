#include "store/changelog/effects.h"

#include "formats/resp/resp.h"
#include "store/changelog/change_hooks.h"
#include "store/keyspace/census.h"
#include "store/keyspace/context_layout.h"
#include "store/keyspace/statistics.h"

enum { KEPT_CAPACITY = 64 * 1024 };

static struct effect_sink *_Atomic sinks; /* All that have ever been attached. */
static _Atomic unsigned wanted_streams;

void effect_sink_attach(struct effect_sink *sink, bool is_attached) {
    const struct effect_sink *listed = sinks;
    while (listed && listed != sink) listed = listed->next;
    if (!listed) sink->next = sinks, sinks = sink;
    sink->is_attached = is_attached;

    unsigned wanted = 0;
    for (listed = sinks; listed; listed = listed->next)
        wanted |= (unsigned)listed->is_attached << listed->stream;
    wanted_streams = wanted;
}

bool db_is_logging(void) { return atomic_load_explicit(&wanted_streams, memory_order_relaxed); }

/* One draft */

static void write_select(struct buffer *out, int db_id) {
    resp_write_command(out, (struct slice[]){S("SELECT"), INT_SLICE(db_id)}, 2);
}

static NOT_INLINE void draft_add(struct draft *draft, int db_id, const struct slice *words,
                                 size_t count) {
    if (draft->count++ == 0)
        draft->first_db_id = db_id;
    else if (draft->last_db_id != db_id)
        write_select(&draft->bytes, db_id);
    draft->last_db_id = db_id;
    draft->latest_offset = draft->bytes.size;
    draft->latest_words = count;
    resp_write_command(&draft->bytes, words, count);
}

static void draft_extend(struct draft *draft, struct slice word) {
    ASSERT(draft->count > 0);
    struct slice digits = UINT_SLICE(++draft->latest_words);
    size_t at = draft->latest_offset + 1;
    if (draft->bytes.data[at + digits.size - 1] == '\r')
        buffer_insert(&draft->bytes, at, S("0")); /* The count has gained a digit. */
    memcpy(draft->bytes.data + at, digits.data, digits.size);
    resp_write_bulk(&draft->bytes, word);
}

/* The streams share the first draft until something is for only one of them. */

static void part_drafts(struct effects *effects) {
    if (effects->parted) return;
    effects->parted = true;
    effects->drafts[1] = effects->drafts[0];
    effects->drafts[1].bytes = (struct buffer){0};
    buffer_append(&effects->drafts[1].bytes, buffer_slice(&effects->drafts[0].bytes));
}

static void record(struct db *db, unsigned muted, const struct slice *words, size_t count) {
    if (!db_is_logging()) return;
    struct effects *effects = &db->effects;
    if (UNLIKELY(muted)) part_drafts(effects);
    for (unsigned id = 0; id <= effects->parted; id++)
        if (!(muted >> id & 1)) draft_add(&effects->drafts[id], db->db_id, words, count);
}

void effects_record(struct db *db, const struct slice *words, size_t count) {
    record(db, 0, words, count);
}

void db_effect(struct db *db, const struct slice *words, size_t count) {
    db_effect_none(db);
    record(db, db->effects.muted, words, count);
}

void db_effect_add(struct db *db, struct slice word) {
    struct effects *effects = &db->effects;
    for (unsigned id = 0; db_is_logging() && id <= effects->parted; id++)
        if (!(effects->muted >> id & 1)) draft_extend(&effects->drafts[id], word);
}

void db_effect_for_replicas(struct db *db, const struct slice *words, size_t count) {
    if (wanted_streams >> STREAM_FOR_REPLICAS & 1)
        record(db, db->effects.muted | 1U << STREAM_FOR_LOG, words, count);
}

void db_effect_none(struct db *db) { db->effects.stated = true; }

void db_mute_streams(struct db *db, unsigned muted) { db->effects.muted = muted; }

void db_command_ended(struct db *db, const struct slice *words, size_t count) {
    if (db->effects.changed && !db->effects.stated) record(db, db->effects.muted, words, count);
    db->effects.changed = db->effects.stated = false;
    change_hooks_after_keys(db);
}

static void hand_to_sinks(struct db *db, enum effect_stream stream) {
    const struct draft *draft = &db->effects.drafts[db->effects.parted ? stream : 0];
    struct effect_unit unit = {buffer_slice(&draft->bytes), draft->count, draft->first_db_id,
                               draft->last_db_id,           db->held,     db->held_count};
    for (const struct effect_sink *sink = sinks; sink && unit.count; sink = sink->next)
        if (sink->stream == stream && sink->is_attached) sink->take(db, &unit);
}

static void clear_drafts(struct effects *effects) {
    if (effects->parted) buffer_free(&effects->drafts[1].bytes);
    if (effects->drafts[0].bytes.capacity > KEPT_CAPACITY) buffer_free(&effects->drafts[0].bytes);
    effects->drafts[0].count = effects->drafts[0].bytes.size = 0;
    effects->parted = false;
}

void effects_discard(struct db *db) {
    clear_drafts(&db->effects);
    db->effects.changed = db->effects.stated = false;
}

static NOT_INLINE void hand_over(struct db *db) {
    hand_to_sinks(db, STREAM_FOR_LOG);
    hand_to_sinks(db, STREAM_FOR_REPLICAS);
    clear_drafts(&db->effects);
}

void db_end_unit(struct db *db) {
    ASSERT(db->optimism == CERTAIN);
    census_publish(db);
    if (db->effects.drafts[0].count || db->effects.parted) hand_over(db);
}

void effect_unit_write(struct buffer *out, const struct effect_unit *unit, int *selected) {
    if (*selected != unit->first_db_id) write_select(out, unit->first_db_id);
    *selected = unit->last_db_id;
    if (unit->count > 1) buffer_append(out, S("*1\r\n$5\r\nMULTI\r\n"));
    buffer_append(out, unit->commands);
    if (unit->count > 1) buffer_append(out, S("*1\r\n$4\r\nEXEC\r\n"));
}

void db_count_changes(struct db *db, size_t changes) {
    db->effects.changed = true;
    store_count(STORE_CHANGES, (int64_t)changes);
}
