/* Finding, adding and removing items, and the reshaping that follows. */
#include "structures/tables/table.h"

#include "memory/memory.h"
#include "structures/tables/table_layout.h"
#include "structures/tables/table_twin.h"

enum { MERGE_ITEMS = MAX_SEGMENT_ITEMS * 3 / 8, MAX_DEPTH = 26 };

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

/* An empty segment with room for `capacity` items, up to MAX_BUCKETS. Its size is a size class. */
static struct segment segment_create(unsigned depth, size_t capacity) {
    static const uint8_t sizes[] = {1, 2, 4, 8, 12, 16, 24, 32, 48, MAX_BUCKETS};
    const uint8_t *size = sizes;
    while (*size < MAX_BUCKETS && (size_t)*size * FULL_SLOTS < capacity) size++;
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
    struct segment segment = segment_create(depth, count * 4 / 3); /* A quarter free. */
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
    return table_create_for(traits, 0);
}

struct table *table_create_for(const struct table_traits *traits, size_t count) {
    struct table *table = NEW(struct table, .salt = rng_next(rng_of_thread()) | 1, .traits = traits,
                              .due = TABLE_NEVER);
    while (count >> table->depth > MAX_SEGMENT_ITEMS) table->depth++;
    REQUIRE(table->depth <= MAX_DEPTH);
    size_t rows = row_count(table);
    table->directory = rows > 1 ? memory_alloc(rows * sizeof(struct segment)) : &table->only_row;
    for (size_t row = 0; row < rows; row++)
        table->directory[row] = segment_create(table->depth, count / rows);
    table->deepest_segments = (uint32_t)rows;
    return table;
}

void table_destroy(struct table *table, void (*free_item)(void *item)) {
    if (!table || table_leave_to_twin(table)) return;
    if (table->is_twin) {
        table_twin_destroy(table);
        return;
    }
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
    ASSERT(table_may_change(table));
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
    ASSERT(table_may_change(table));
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
    table->departures++;
    shrink(table, place.position);
}

void table_replace(struct table *table, const void *item, void *replacement, uint64_t hash) {
    ASSERT(table_may_change(table));
    struct place place = place_of(table, hash);
    struct segment *segment = segment_of(table, place.position);
    unsigned slot;
    struct bucket *bucket = locate(segment, item, place, &slot);
    REQUIRE(bucket);
    set_item(bucket, slot, replacement);
    table->departures++;
    uint32_t due = due_of(table, replacement);
    note_due(segment, bucket, due);
    table->due = MIN(table->due, due);
}

void table_prefetch_bucket(const struct table *table, uint64_t hash) {
    uint32_t position = place_of(table, hash).position;
    const struct segment *segment = &table->directory[row_of(table, position)];
    cache_fetch(&segment->buckets[home_of(segment, position)]);
}

const void *table_prefetch_item(const struct table *table, uint64_t hash) {
    struct place place = place_of(table, hash);
    const struct segment *segment = &table->directory[row_of(table, place.position)];
    unsigned home = home_of(segment, place.position), index = home;
    const struct bucket *bucket = &segment->buckets[home];
    uint64_t slots;
    while (!(slots = slots_tagged(bucket, place.tag))) {
        index = bucket_after(segment, index);
        if (!(bucket->passed_tags & passed_bit(place.tag)) || index == home) return NULL;
        bucket = &segment->buckets[index];
    }
    const char *item = item_at(bucket, first_slot(slots));
    cache_fetch(item);
    cache_fetch(item + CACHE_LINE * 3 / 4 - 1); /* Small items often straddle two lines. */
    return item;
}

/* A stamp changes whenever an item is removed or moved. The random salt tells tables apart, even at
 * one address, and is odd, so that no stamp is zero. */
static uint64_t stamp_of(const struct table *table) {
    return table->salt + 2ULL * table->departures;
}

struct lookup_hint table_hint_at(const struct table *table, const void *item) {
    return (struct lookup_hint){item, stamp_of(table)};
}

void *table_get_hinted(const struct table *table, struct lookup_hint hint, struct slice key,
                       struct slice (*key_of)(const void *item)) {
    bool is_there = hint.stamp == stamp_of(table) && keys_equal(key_of(hint.item), key);
    return is_there ? (void *)hint.item : NULL;
}

/* Branch-free, because the CPU cannot predict whether a key is present. */
uint64_t table_probe_batch(const struct table *table, const uint64_t *hashes, size_t count) {
    const struct bucket *homes[TABLE_BATCH];
    uint8_t tags[TABLE_BATCH];
    for (size_t i = 0; i < count; i++) {
        struct place place = place_of(table, hashes[i]);
        const struct segment *segment = &table->directory[row_of(table, place.position)];
        homes[i] = &segment->buckets[home_of(segment, place.position)];
        tags[i] = place.tag;
        cache_fetch(homes[i]);
    }
    uint64_t possible = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t slots = slots_tagged(homes[i], tags[i]);
        possible |= (uint64_t)((slots | (homes[i]->passed_tags & passed_bit(tags[i]))) != 0) << i;
    }
    for (uint64_t left = possible; left; left &= left - 1) {
        int i = __builtin_ctzll(left);
        uint64_t slots = slots_tagged(homes[i], tags[i]) | ALL_SLOTS << 56; /* Or the last slot. */
        cache_fetch(item_at(homes[i], first_slot(slots)));
    }
    return possible;
}
