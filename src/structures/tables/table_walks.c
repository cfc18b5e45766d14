/* The ways of going through a table: in order, by cursor, by due time and at random. */
#include "memory/memory.h"
#include "structures/tables/table_layout.h"

/* Rejection sampling: picks a slot as if every segment had the largest size, until one is in
 * use. */
void *table_random(const struct table *table, struct rng *rng) {
    if (table->count == 0) return NULL;
    unsigned buckets = table->depth ? MAX_BUCKETS : table->directory->bucket_count;
    for (;;) {
        size_t row = rng_below(rng, row_count(table));
        unsigned dart = (unsigned)rng_below(rng, (uint64_t)buckets * SLOTS), slot = dart % SLOTS;
        const struct segment *segment = &table->directory[row];
        if (row % rows_spanned(table, segment) || dart / SLOTS >= segment->bucket_count) continue;
        const struct bucket *bucket = &segment->buckets[dart / SLOTS];
        if (bucket->tags >> slot * 8 & 0xff) return item_at(bucket, slot);
    }
}

void *table_next(const struct table *table, struct table_walk *walk) {
    if (UNLIKELY(table->is_twin)) return table_twin_next(table);
    while (walk->segment < row_count(table)) {
        const struct segment *segment = &table->directory[walk->segment];
        for (unsigned index; (index = walk->slot / SLOTS) < segment->bucket_count;) {
            const struct bucket *bucket = &segment->buckets[index];
            unsigned from = walk->slot % SLOTS;
            if (from == 0 && index + 2 < segment->bucket_count) prefetch_items(bucket + 2);
            uint64_t slots = slots_in_use(bucket) >> from * 8;
            walk->slot += slots ? first_slot(slots) + 1 : SLOTS - from;
            if (slots) return item_at(bucket, from + first_slot(slots));
        }
        *walk = (struct table_walk){walk->segment + (uint32_t)rows_spanned(table, segment), 0};
    }
    return NULL;
}

/* Copies a bucket's items without branching, so it may write one place past the items that it
 * counts. */
static ALWAYS_INLINE size_t copy_items(const struct bucket *bucket, void **items) {
    size_t count = 0;
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        items[count] = item_at(bucket, slot);
        count += (uint8_t)(bucket->tags >> slot * 8) != 0;
    }
    return count;
}

size_t table_next_batch(const struct table *table, struct table_walk *walk,
                        void *items[TABLE_BATCH]) {
    size_t count = 0;
    while (walk->segment < row_count(table) && count <= TABLE_BATCH - SLOTS) {
        const struct segment *segment = &table->directory[walk->segment];
        count += copy_items(&segment->buckets[walk->slot / SLOTS], items + count);
        walk->slot += SLOTS;
        if (walk->slot / SLOTS == segment->bucket_count)
            *walk = (struct table_walk){walk->segment + (uint32_t)rows_spanned(table, segment), 0};
    }
    for (size_t i = 0; i < count; i++) cache_fetch(items[i]);
    return count;
}

/* The first position past those whose home is the given bucket. It may be 2^32. */
static uint64_t end_of_bucket(const struct segment *segment, uint32_t position, unsigned home) {
    uint64_t span = (uint64_t)1 << (32 - segment->depth);
    uint64_t offset = ((home + 1) * span + segment->bucket_count - 1) / segment->bucket_count;
    return (position & ~(span - 1)) + offset;
}

uint32_t table_scan(const struct table *table, uint32_t cursor, table_visitor *visit,
                    void *context) {
    const struct segment *segment = segment_of(table, cursor);
    unsigned home = home_of(segment, cursor), index = home;
    uint64_t end = end_of_bucket(segment, cursor, home);
    do {
        const struct bucket *bucket = &segment->buckets[index];
        prefetch_items(bucket);
        EACH_SLOT (slots, slots_in_use(bucket)) {
            void *item = item_at(bucket, first_slot(slots));
            uint32_t position = place_of_item(table, item).position;
            if (position >= cursor && position < end) visit(item, context);
        }
        if (!bucket->passed) break;
        index = bucket_after(segment, index);
    } while (index != home);
    return (uint32_t)end;
}

uint32_t table_scan_segment(const struct table *table, uint32_t cursor,
                            struct table_segment_items *found) {
    const struct segment *segment = segment_of(table, cursor);
    found->count = 0;
    for (unsigned i = 0; i < segment->bucket_count; i++)
        found->count += copy_items(&segment->buckets[i], found->items + found->count);
    return (cursor | UINT32_MAX >> segment->depth) + 1;
}

uint32_t table_earliest_due(const struct table *table) { return table->due; }

/* Visits what is due, and tightens the bounds of the buckets that it had to look into. */
static void sweep_segment(const struct table *table, struct segment *segment, uint32_t now,
                          table_visitor *visit, void *context) {
    for (unsigned i = 0; i < segment->bucket_count; i++)
        if (~segment->buckets[i].not_due <= now) prefetch_items(&segment->buckets[i]);
    segment->due = TABLE_NEVER;
    for (unsigned i = 0; i < segment->bucket_count; i++) {
        struct bucket *bucket = &segment->buckets[i];
        if (~bucket->not_due <= now) {
            bucket->not_due = 0;
            EACH_SLOT (slots, slots_in_use(bucket)) {
                void *item = item_at(bucket, first_slot(slots));
                uint32_t due = due_of(table, item);
                note_due(segment, bucket, due);
                if (due <= now) visit(item, context);
            }
        }
        segment->due = MIN(segment->due, ~bucket->not_due);
    }
}

uint32_t table_sweep(struct table *table, uint32_t cursor, uint32_t now, table_visitor *visit,
                     void *context) {
    if (table->due > now) return 0;
    size_t row = (size_t)(segment_of(table, cursor) - table->directory);
    for (bool swept = false; !swept && row < row_count(table);) {
        struct segment *segment = &table->directory[row];
        swept = segment->due <= now;
        if (swept) sweep_segment(table, segment, now, visit, context);
        row += rows_spanned(table, segment);
    }
    if (row < row_count(table)) return (uint32_t)(row << (32 - table->depth));
    table->due = TABLE_NEVER;
    EACH_SEGMENT (segment, table) table->due = MIN(table->due, segment->due);
    return 0;
}

/* Sampling */

struct sample {
    size_t wanted, taken;
    bool only_due;
    bool (*visit)(void *item, void *context);
    void *context;
};

/* Tightens the bounds that it relies on, so that the next sample skips what has gone. */
static void sample_segment(const struct table *table, struct segment *segment, unsigned first,
                           struct sample *sample) {
    uint32_t earliest = TABLE_NEVER;
    unsigned index = first;
    do {
        if (sample->taken >= sample->wanted) return;
        struct bucket *bucket = &segment->buckets[index];
        index = bucket_after(segment, index);
        if (sample->only_due && !bucket->not_due) continue;
        prefetch_items(bucket);
        if (sample->only_due) bucket->not_due = 0;
        EACH_SLOT (slots, slots_in_use(bucket)) {
            void *item = item_at(bucket, first_slot(slots));
            if (sample->only_due) note_due(segment, bucket, due_of(table, item));
            sample->taken += sample->visit(item, sample->context);
        }
        earliest = MIN(earliest, ~bucket->not_due);
    } while (index != first);
    segment->due = earliest;
}

size_t table_sample(struct table *table, struct rng *rng, size_t wanted, bool only_due,
                    bool (*visit)(void *item, void *context), void *context) {
    struct sample sample = {wanted, 0, only_due, visit, context};
    struct segment *first = segment_of(table, (uint32_t)rng_next(rng)), *segment = first;
    do {
        if (!only_due || segment->due != TABLE_NEVER)
            sample_segment(table, segment, (unsigned)rng_below(rng, segment->bucket_count),
                           &sample);
        segment += rows_spanned(table, segment);
        if (segment == table->directory + row_count(table)) segment = table->directory;
    } while (sample.taken < wanted && segment != first);
    return sample.taken;
}

size_t table_memory_with_blocks(const struct table *table) {
    enum { MOST_MEASURED = 4096, SAMPLES = 32 };
    size_t samples = table->count <= MOST_MEASURED ? table->count : SAMPLES, bytes = 0;
    struct table_walk walk = {0};
    for (size_t i = 0; i < samples; i++) bytes += memory_size(table_next(table, &walk));
    return table_memory(table) + bytes * table->count / MAX(samples, 1);
}

/* Compacting */

void *table_move_block(void *item, void *context) { return memory_compact(item); }

static struct table *compact_head(struct table *table) {
    REQUIRE(!table->has_twin);
    table = memory_compact(table);
    table->directory = table->depth ? memory_compact(table->directory) : &table->only_row;
    return table;
}

uint32_t table_compact(struct table **handle, uint32_t cursor, table_mover *move, void *context) {
    struct table *table = *handle = compact_head(*handle);
    struct segment *segment = segment_of(table, cursor);
    struct bucket *buckets = memory_compact(segment->buckets);
    table->departures++;
    size_t rows = rows_spanned(table, segment);
    for (size_t i = 0; i < rows; i++) segment[i].buckets = buckets;
    for (unsigned i = 0; move && i < segment->bucket_count; i++) {
        if (i + 2 < segment->bucket_count) prefetch_items(&buckets[i + 2]);
        EACH_SLOT (slots, slots_in_use(&buckets[i])) {
            void *item = item_at(&buckets[i], first_slot(slots)), *moved = move(item, context);
            if (moved != item) set_item(&buckets[i], first_slot(slots), moved);
        }
    }
    return (uint32_t)(((size_t)(segment - table->directory) + rows) << (32 - table->depth));
}

static bool segment_is_valid(const struct table *table, const struct segment *segment) {
    size_t count = 0;
    uint16_t passed[MAX_BUCKETS] = {0};
    for (unsigned i = 0; i < segment->bucket_count; i++) {
        const struct bucket *bucket = &segment->buckets[i];
        EACH_SLOT (slots, slots_in_use(bucket)) {
            const void *item = item_at(bucket, first_slot(slots));
            struct slice key = table->traits->key_of(item);
            uint32_t position = place_of_item(table, item).position, due = due_of(table, item);
            if (table_get(table, key, hash_of(key)) != item) return false;
            if (due < ~bucket->not_due || due < segment->due || due < table->due) return false;
            for (unsigned j = home_of(segment, position); j != i; j = bucket_after(segment, j))
                passed[j]++;
            count++;
        }
    }
    for (unsigned i = 0; i < segment->bucket_count; i++)
        if (passed[i] != segment->buckets[i].passed) return false;
    for (size_t i = 0; i < rows_spanned(table, segment); i++)
        if (segment[i].buckets != segment->buckets) return false;
    return count == segment->count;
}

bool table_is_valid(const struct table *table) {
    size_t count = 0, deepest = 0;
    EACH_SEGMENT (segment, table) {
        if (!segment_is_valid(table, segment)) return false;
        count += segment->count;
        deepest += segment->depth == table->depth;
    }
    return count == table->count && deepest == table->deepest_segments && deepest > 0;
}
