#include "store/changelog/effects.h"

#include "formats/resp/resp.h"
#include "store/changelog/change_hooks.h"
#include "store/keyspace/census.h"
#include "store/keyspace/context_layout.h"
#include "store/keyspace/shard.h"
#include "store/keyspace/statistics.h"

enum { KEPT_CAPACITY = 64 * 1024 };

bool db_is_logging(void) { return journal_streams(); }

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
    if (journal_streams() >> STREAM_FOR_REPLICAS & 1)
        record(db, db->effects.muted | 1U << STREAM_FOR_LOG, words, count);
}

void db_effect_none(struct db *db) { db->effects.stated = true; }

void db_mute_streams(struct db *db, unsigned muted) { db->effects.muted = muted; }

void db_command_ended(struct db *db, const struct slice *words, size_t count) {
    if (db->effects.changed && !db->effects.stated) record(db, db->effects.muted, words, count);
    db->effects.changed = db->effects.stated = false;
    change_hooks_after_keys(db);
}

static void add_to_journal(struct db *db, const struct draft *draft, unsigned streams) {
    if (!draft->count) return;
    uint64_t units = journal_add(&(struct effect_unit){
        streams, buffer_slice(&draft->bytes), draft->count, draft->first_db_id, draft->last_db_id,
        db->now_ms, db->held, db->held_count});
    for (unsigned i = 0; i < db->held_count; i++) shards[db->held[i]].last_unit = units;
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

void effects_take_from(struct db *db, struct db *deputy) {
    struct draft *draft = &db->effects.drafts[0];
    const struct draft *more = &deputy->effects.drafts[0];
    ASSERT(!db->effects.parted && !deputy->effects.parted);
    if (!more->count) return;
    ASSERT(more->first_db_id == db->db_id && more->last_db_id == db->db_id);
    draft->first_db_id = draft->last_db_id = db->db_id;
    draft->count += more->count;
    buffer_append(&draft->bytes, buffer_slice(&more->bytes));
    clear_drafts(&deputy->effects);
}

static NOT_INLINE void hand_over(struct db *db) {
    struct effects *effects = &db->effects;
    unsigned for_log = 1U << STREAM_FOR_LOG, for_replicas = 1U << STREAM_FOR_REPLICAS;
    ASSERT(!db->is_sharing);
    /* A unit for the log holds a lock, so that no snapshot's cut falls inside it. */
    ASSERT(!effects->drafts[0].count || db->held_count || db->uses_token);
    add_to_journal(db, &effects->drafts[0], effects->parted ? for_log : for_log | for_replicas);
    if (effects->parted) add_to_journal(db, &effects->drafts[1], for_replicas);
    clear_drafts(effects);
    if (!effects->defers_merging || db->excludes_scripts) journal_merge();
}

void db_end_unit(struct db *db) {
    ASSERT(db->optimism == CERTAIN);
    if (db->effects.drafts[0].count || db->effects.parted) hand_over(db);
    census_publish(db); /* Second, so that a reply with the new count waits for the log. */
}

void db_defer_merging(struct db *db) { db->effects.defers_merging = true; }

uint64_t db_units_seen(const struct db *db) {
    if (!db->is_sharing || db->held_count == 0) return UINT64_MAX;
    uint64_t units = 0;
    for (unsigned i = 0; i < db->held_count; i++) units = MAX(units, shards[db->held[i]].last_unit);
    return units;
}

void db_count_changes(struct db *db, size_t changes) {
    db->effects.changed = true;
    store_count(STORE_CHANGES, (int64_t)changes);
}
