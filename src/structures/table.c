/* Extendible hashing over small open-addressed segments.
 *
 * Each key has a 32-bit position. Its leading bits pick a row of the directory, which names a
 * segment; the bits after those that the segment's keys share pick a bucket. So buckets lie in
 * position order, and a scan cursor is just a position.
 *
 *   directory   00 ──┐
 *               01 ──┴─> segment of depth 1: [bucket][bucket][bucket]...
 *               10 ────> segment of depth 2
 *               11 ────> segment of depth 2
 *
 * A full segment is rebuilt with more buckets, and at 64 buckets splits in two. */
#include "structures/table.h"

#include "base/macros.h"
#include "base/memory.h"

enum {
    SLOTS = 8,
    FULL_SLOTS = 7, /* A bucket's average load when its segment counts as full. */
    MAX_BUCKETS = 64,
    MAX_SEGMENT_ITEMS = MAX_BUCKETS * FULL_SLOTS,
    MERGE_ITEMS = MAX_SEGMENT_ITEMS * 3 / 8,
    MAX_DEPTH = 26,
};

/* One cache line. Addresses have 48 bits, which leaves room for a tag on each. */
struct bucket {
    uint64_t tags; /* A byte for each slot: 0 if empty, or else 8 bits of the item's hash. */
    uint32_t low[SLOTS];
    uint16_t high[SLOTS];
    uint32_t not_due;     /* The complement of a lower bound on due times, so zero means never. */
    uint16_t passed;      /* How many items found this bucket full and went on to a later one. */
    uint16_t passed_tags; /* A bit for each of their tags modulo 16, to end most misses here. */
#ifdef __SANITIZE_ADDRESS__
    const void *whole[SLOTS]; /* The leak checker cannot follow an address that is split in two. */
#endif
};
_Static_assert(sizeof(struct bucket) % CACHE_LINE == 0, "buckets are aligned to cache lines");

/* A row of the directory. A shallow segment fills several; `count` and `due` live in the first. */
struct segment {
    struct bucket *buckets;
    uint32_t due;
    uint16_t count;
    uint8_t depth, bucket_count;
};

struct table {
    struct segment *directory;
    uint64_t salt; /* Gives each table its own order: copying in position order would cluster. */
    const struct table_traits *traits;
    size_t count;
    uint32_t due;
    uint32_t deepest_segments; /* Those whose depth is the directory's. */
    uint8_t depth;
    struct segment only_row; /* The directory, until the first split. */
};

/* What the hash says about where an item goes. */
struct place {
    uint32_t position;
    uint8_t tag;
};

static ALWAYS_INLINE struct place place_of(const struct table *table, uint64_t hash) {
    uint8_t tag = (uint8_t)(hash >> 8);
    return (struct place){(uint32_t)(hash * table->salt >> 32), tag ? tag : 1};
}

static struct place place_of_item(const struct table *table, const void *item) {
    return place_of(table, hash_of(table->traits->key_of(item)));
}

static uint32_t due_of(const struct table *table, const void *item) {
    return table->traits->due_of ? table->traits->due_of(item) : TABLE_NEVER;
}

/* Buckets */

static void *item_at(const struct bucket *bucket, unsigned slot) {
    return (void *)((uintptr_t)bucket->high[slot] << 32 | bucket->low[slot]);
}

static void set_item(struct bucket *bucket, unsigned slot, const void *item) {
    bucket->low[slot] = (uint32_t)(uintptr_t)item;
    bucket->high[slot] = (uint16_t)((uintptr_t)item >> 32);
#ifdef __SANITIZE_ADDRESS__
    bucket->whole[slot] = item;
#endif
}

/* A set of slots has the top bit of each one's byte. */
static const uint64_t ALL_SLOTS = 0x8080808080808080;

static uint64_t slots_tagged(const struct bucket *bucket, uint8_t tag) {
    uint64_t difference = bucket->tags ^ tag * (ALL_SLOTS >> 7);
    return ~(((difference & ~ALL_SLOTS) + ~ALL_SLOTS) | difference) & ALL_SLOTS;
}

static uint64_t slots_in_use(const struct bucket *bucket) {
    return slots_tagged(bucket, 0) ^ ALL_SLOTS;
}

static unsigned first_slot(uint64_t slots) { return (unsigned)__builtin_ctzll(slots) / 8; }

#define EACH_SLOT(slots, set) for (uint64_t slots = (set); slots; slots &= slots - 1)

static uint16_t passed_bit(uint8_t tag) { return (uint16_t)(1U << tag % 16); }

static void prefetch_items(const struct bucket *bucket) {
    EACH_SLOT (slots, slots_in_use(bucket)) __builtin_prefetch(item_at(bucket, first_slot(slots)));
}

/* Segments */

static size_t row_of(const struct table *table, uint32_t position) {
    return (uint64_t)position >> (32 - table->depth);
}

static size_t row_count(const struct table *table) { return (size_t)1 << table->depth; }

static size_t rows_spanned(const struct table *table, const struct segment *segment) {
    return (size_t)1 << (table->depth - segment->depth);
}

/* The first row of the segment that holds a position. */
static struct segment *segment_of(const struct table *table, uint32_t position) {
    size_t row = row_of(table, position);
    return &table->directory[row & ~(rows_spanned(table, &table->directory[row]) - 1)];
}

#define EACH_SEGMENT(segment, table)                                                               \
    for (struct segment *segment = (table)->directory;                                             \
         segment < (table)->directory + row_count(table); segment += rows_spanned(table, segment))

static unsigned home_of(const struct segment *segment, uint32_t position) {
    return (unsigned)((uint64_t)(position << segment->depth) * segment->bucket_count >> 32);
}

static unsigned bucket_after(const struct segment *segment, unsigned index) {
    return index + 1 == segment->bucket_count ? 0 : index + 1;
}

static void note_due(struct segment *segment, struct bucket *bucket, uint32_t due) {
    bucket->not_due = MAX(bucket->not_due, ~due);
    segment->due = MIN(segment->due, due);
}

static void segment_insert(struct segment *segment, void *item, struct place place, uint32_t due) {
    unsigned index = home_of(segment, place.position);
    struct bucket *bucket = &segment->buckets[index];
    while (!slots_tagged(bucket, 0)) {
        bucket->passed++;
        bucket->passed_tags |= passed_bit(place.tag);
        index = bucket_after(segment, index);
        bucket = &segment->buckets[index];
    }
    unsigned slot = first_slot(slots_tagged(bucket, 0));
    bucket->tags |= (uint64_t)place.tag << slot * 8;
    set_item(bucket, slot, item);
    note_due(segment, bucket, due);
    segment->count++;
}

/* An empty segment that `count` items leave a quarter free, in one of the allocator's sizes. */
static struct segment segment_create(unsigned depth, size_t count) {
    static const uint8_t sizes[] = {1, 2, 4, 8, 16, 24, 32, 48, MAX_BUCKETS};
    const uint8_t *size = sizes;
    while (*size < MAX_BUCKETS && (size_t)*size * FULL_SLOTS < count * 4 / 3) size++;
    return (struct segment){.buckets = memory_alloc_lines(*size * sizeof(struct bucket)),
                            .due = TABLE_NEVER,
                            .depth = (uint8_t)depth,
                            .bucket_count = *size};
}

/* Reshaping */

/* Items on their way between segments. */
struct load {
    size_t count;
    void *items[MAX_SEGMENT_ITEMS];
    struct place places[MAX_SEGMENT_ITEMS];
};

static void unload(struct table *table, const struct segment *segment, struct load *load) {
    size_t first = load->count;
    for (unsigned i = 0; i < segment->bucket_count; i++) {
        const struct bucket *bucket = &segment->buckets[i];
        prefetch_items(bucket);
        EACH_SLOT (slots, slots_in_use(bucket))
            load->items[load->count++] = item_at(bucket, first_slot(slots));
    }
    for (size_t i = first; i < load->count; i++)
        load->places[i] = place_of_item(table, load->items[i]);
    table->deepest_segments -= segment->depth == table->depth;
    memory_free(segment->buckets);
}

/* Builds the segment of `depth` that starts at `row`, from the items that belong in it. */
static void reload(struct table *table, size_t row, unsigned depth, const struct load *load) {
    size_t rows = (size_t)1 << (table->depth - depth), count = 0;
    for (size_t i = 0; i < load->count; i++)
        count += row_of(table, load->places[i].position) - row < rows;
    struct segment segment = segment_create(depth, count);
    for (size_t i = 0; i < load->count; i++)
        if (row_of(table, load->places[i].position) - row < rows)
            segment_insert(&segment, load->items[i], load->places[i],
                           due_of(table, load->items[i]));
    for (size_t i = 0; i < rows; i++) table->directory[row + i] = segment;
    table->deepest_segments += depth == table->depth;
}

static void set_directory_depth(struct table *table, unsigned depth) {
    REQUIRE(depth <= MAX_DEPTH);
    size_t rows = (size_t)1 << depth;
    struct segment *old = table->directory;
    table->directory = depth ? memory_alloc(rows * sizeof *old) : &table->only_row;
    table->deepest_segments = 0;
    for (size_t row = 0; row < rows; row++) {
        table->directory[row] = old[depth > table->depth ? row / 2 : row * 2];
        table->deepest_segments += table->directory[row].depth == depth;
    }
    table->depth = (uint8_t)depth;
    if (old != &table->only_row) memory_free(old);
}

static void refit(struct table *table, struct segment *segment) {
    struct load load;
    load.count = 0;
    unload(table, segment, &load);
    reload(table, (size_t)(segment - table->directory), segment->depth, &load);
}

static void split(struct table *table, uint32_t position) {
    if (segment_of(table, position)->depth == table->depth)
        set_directory_depth(table, table->depth + 1U);
    struct segment *segment = segment_of(table, position);
    size_t row = (size_t)(segment - table->directory), half = rows_spanned(table, segment) / 2;
    unsigned depth = segment->depth + 1U;
    struct load load;
    load.count = 0;
    unload(table, segment, &load);
    reload(table, row, depth, &load);
    reload(table, row + half, depth, &load);
}

static bool try_merge(struct table *table, struct segment *segment) {
    if (segment->depth == 0 || segment->count > MERGE_ITEMS) return false;
    size_t row = (size_t)(segment - table->directory), rows = rows_spanned(table, segment);
    struct segment *buddy = &table->directory[row ^ rows];
    if (buddy->depth != segment->depth || segment->count + buddy->count > MERGE_ITEMS) return false;
    struct load load;
    load.count = 0;
    unload(table, segment, &load);
    unload(table, buddy, &load);
    reload(table, row & ~rows, segment->depth - 1U, &load);
    if (table->deepest_segments == 0) set_directory_depth(table, table->depth - 1U);
    return true;
}

static void shrink(struct table *table, uint32_t position) {
    struct segment *segment = segment_of(table, position);
    while (try_merge(table, segment)) segment = segment_of(table, position);
    if (segment->bucket_count > 1 && segment->count < segment->bucket_count * SLOTS / 5)
        refit(table, segment);
}

/* The table */

struct table *table_create(const struct table_traits *traits) {
    struct table *table = NEW(struct table, .salt = rng_next(rng_of_thread()) | 1, .traits = traits,
                              .due = TABLE_NEVER, .deepest_segments = 1);
    table->only_row = segment_create(0, 0);
    table->directory = &table->only_row;
    return table;
}

void table_destroy(struct table *table, void (*free_item)(void *item)) {
    if (!table) return;
    struct table_walk walk = {0};
    for (void *item; free_item && (item = table_next(table, &walk));) free_item(item);
    EACH_SEGMENT (segment, table) memory_free(segment->buckets);
    if (table->directory != &table->only_row) memory_free(table->directory);
    memory_free(table);
}

size_t table_count(const struct table *table) { return table->count; }

size_t table_memory(const struct table *table) {
    size_t size = memory_size(table) + (table->depth ? memory_size(table->directory) : 0);
    EACH_SEGMENT (segment, table) size += segment->bucket_count * sizeof(struct bucket);
    return size;
}

/* Most keys are short, and two overlapping loads compare them sooner than a call can. */
static bool keys_equal(struct slice a, struct slice b) {
    if (a.size != b.size || a.size < 8 || a.size > 16) return slice_equal(a, b);
    size_t tail = a.size - 8;
    return memcmp(a.data, b.data, 8) == 0 && memcmp(a.data + tail, b.data + tail, 8) == 0;
}

FLATTEN void *table_get(const struct table *table, struct slice key, uint64_t hash) {
    return table_get_by(table, key, hash, table->traits->key_of);
}

void *table_get_by(const struct table *table, struct slice key, uint64_t hash,
                   struct slice (*key_of)(const void *item)) {
    struct place place = place_of(table, hash);
    const struct segment *segment = &table->directory[row_of(table, place.position)];
    unsigned home = home_of(segment, place.position), index = home;
    do {
        const struct bucket *bucket = &segment->buckets[index];
        EACH_SLOT (slots, slots_tagged(bucket, place.tag)) {
            void *item = item_at(bucket, first_slot(slots));
            if (LIKELY(keys_equal(key_of(item), key))) return item;
        }
        if (!(bucket->passed_tags & passed_bit(place.tag))) break;
        index = bucket_after(segment, index);
    } while (index != home);
    return NULL;
}

void table_add(struct table *table, void *item, uint64_t hash) {
    REQUIRE((uintptr_t)item >> 48 == 0);
    struct place place = place_of(table, hash);
    struct segment *segment = segment_of(table, place.position);
    while (UNLIKELY(segment->count == segment->bucket_count * FULL_SLOTS)) {
        if (segment->bucket_count < MAX_BUCKETS)
            refit(table, segment);
        else
            split(table, place.position);
        segment = segment_of(table, place.position);
    }
    uint32_t due = due_of(table, item);
    segment_insert(segment, item, place, due);
    table->due = MIN(table->due, due);
    table->count++;
}

/* Finds an item by its address. NULL if it is not there. */
static struct bucket *locate(const struct segment *segment, const void *item, struct place place,
                             unsigned *slot) {
    unsigned home = home_of(segment, place.position), index = home;
    do {
        struct bucket *bucket = &segment->buckets[index];
        EACH_SLOT (slots, slots_tagged(bucket, place.tag)) {
            *slot = first_slot(slots);
            if (item_at(bucket, *slot) == item) return bucket;
        }
        if (!bucket->passed) break;
        index = bucket_after(segment, index);
    } while (index != home);
    return NULL;
}

bool table_holds(const struct table *table, const void *item, uint64_t hash) {
    struct place place = place_of(table, hash);
    return locate(segment_of(table, place.position), item, place, &(unsigned){0});
}

void table_remove(struct table *table, const void *item, uint64_t hash) {
    struct place place = place_of(table, hash);
    struct segment *segment = segment_of(table, place.position);
    unsigned slot;
    struct bucket *bucket = locate(segment, item, place, &slot);
    REQUIRE(bucket);
    bucket->tags &= ~((uint64_t)0xff << slot * 8);
    set_item(bucket, slot, NULL);
    for (unsigned i = home_of(segment, place.position); &segment->buckets[i] != bucket;
         i = bucket_after(segment, i))
        if (--segment->buckets[i].passed == 0) segment->buckets[i].passed_tags = 0;
    segment->count--;
    table->count--;
    shrink(table, place.position);
}

void table_replace(struct table *table, const void *item, void *replacement, uint64_t hash) {
    struct place place = place_of(table, hash);
    struct segment *segment = segment_of(table, place.position);
    unsigned slot;
    struct bucket *bucket = locate(segment, item, place, &slot);
    REQUIRE(bucket);
    set_item(bucket, slot, replacement);
    uint32_t due = due_of(table, replacement);
    note_due(segment, bucket, due);
    table->due = MIN(table->due, due);
}

/* Throws darts at the slots that the largest possible segments would have. */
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

void table_prefetch_bucket(const struct table *table, uint64_t hash) {
    uint32_t position = place_of(table, hash).position;
    const struct segment *segment = &table->directory[row_of(table, position)];
    __builtin_prefetch(&segment->buckets[home_of(segment, position)]);
}

const void *table_prefetch_item(const struct table *table, uint64_t hash) {
    struct place place = place_of(table, hash);
    const struct segment *segment = &table->directory[row_of(table, place.position)];
    unsigned home = home_of(segment, place.position);
    const struct bucket *bucket = &segment->buckets[home];
    uint64_t slots = slots_tagged(bucket, place.tag);
    if (!slots && bucket->passed_tags & passed_bit(place.tag)) {
        bucket = &segment->buckets[bucket_after(segment, home)];
        slots = slots_tagged(bucket, place.tag);
    }
    if (!slots) return NULL;
    const char *item = item_at(bucket, first_slot(slots));
    __builtin_prefetch(item);
    __builtin_prefetch(item + CACHE_LINE * 3 / 4 - 1); /* Small items often straddle two lines. */
    return item;
}

void *table_next(const struct table *table, struct table_walk *walk) {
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

uint32_t table_scan_segment(const struct table *table, uint32_t cursor, table_visitor *visit,
                            void *context) {
    const struct segment *segment = segment_of(table, cursor);
    struct table_walk walk = {(uint32_t)(segment - table->directory), 0};
    for (unsigned left = segment->count; left > 0; left--) visit(table_next(table, &walk), context);
    return (uint32_t)end_of_bucket(segment, cursor, segment->bucket_count - 1U);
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

/* Compacting */

void *table_move_block(void *item, void *context) { return memory_compact(item); }

static struct table *compact_head(struct table *table) {
    table = memory_compact(table);
    table->directory = table->depth ? memory_compact(table->directory) : &table->only_row;
    return table;
}

uint32_t table_compact(struct table **handle, uint32_t cursor, table_mover *move, void *context) {
    struct table *table = *handle = compact_head(*handle);
    struct segment *segment = segment_of(table, cursor);
    struct bucket *buckets = memory_compact(segment->buckets);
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
