/* Hash positions are divided into ranges, of less than one item each on average. Once a range is
 * marked, the twin has copied every item that was in it, and ignores whatever is in it now. */
#include "structures/tables/table_twin.h"

#include <sched.h>

#include "base/link.h"
#include "memory/memory.h"
#include "os/thread.h"
#include "structures/tables/map.h"
#include "structures/tables/table_layout.h"
#include "sync/mutex.h"

enum {
    FEWEST_RANGES_LOG2 = 6,
    MOST_RANGES_LOG2 = 31,
    BATCH_BYTES = 16 * 1024, /* About what the reader copies in one step. */
    STEP_ITEMS = 256,
    WRITER_SPINS = 1024,
    READER_YIELDS = 8,
};

/* Copies of items: each is its size in one word, and then its bytes, padded to a word. */
struct batch {
    struct link link;
    size_t used, capacity; /* In words. */
    size_t words[];
};

struct twin {
    struct table table;

    /* The reader's own. */
    struct batch *open_batch;
    size_t read_words, unread_items;

    /* The lock guards the rest. */
    struct table *original;
    size_t item_bytes; /* On average. */
    size_t exempt_bytes;
    bool owns_original;
    struct link batches;

    unsigned range_shift;
    uint64_t *marks;
    uint64_t next_range; /* Where the reader has got to, if there is no tree. */

    const struct btree *tree;
    struct btree own_tree;
    struct btree_item *last_passed; /* A copy of the last item in the tree that the reader met. */
};

static struct mutex mutex = MUTEX(RANK_TABLE_TWINS);
static atomic_uint waiting_writers;
static struct map twins; /* By the address of the original, which has no room for a pointer. */

static struct slice address_of(const struct table *const *table) {
    return (struct slice){(const char *)table, sizeof(struct table *)};
}

/* The reader's steps are short, so a writer spins rather than sleep through several. */
static void lock_to_write(void) {
    waiting_writers++;
    unsigned spins = 0;
    while (spins < WRITER_SPINS && !mutex_try_lock(&mutex)) spins++, thread_relax();
    if (spins == WRITER_SPINS) mutex_lock(&mutex);
    waiting_writers--;
}

static void lock_to_read(void) {
    for (unsigned yields = 0; waiting_writers && yields < READER_YIELDS; yields++) sched_yield();
    mutex_lock(&mutex);
}

/* Copies */

static size_t words_in(size_t size) { return (size + sizeof(size_t) - 1) / sizeof(size_t); }

static void free_batch(struct batch *batch) {
    memory_exempt(-(int64_t)memory_size(batch));
    memory_free(batch);
}

static struct batch *batch_with_room(struct twin *twin, size_t words) {
    if (!link_list_is_empty(&twin->batches)) {
        struct batch *last = CONTAINER_OF(twin->batches.previous, struct batch, link);
        if (last->capacity - last->used >= words) return last;
    }
    size_t capacity = MAX(words, words_in(BATCH_BYTES - sizeof(struct batch)));
    struct batch *batch = memory_alloc(sizeof *batch + capacity * sizeof(size_t));
    memory_exempt((int64_t)memory_size(batch));
    *batch = (struct batch){.capacity = capacity};
    link_append(&twin->batches, &batch->link);
    return batch;
}

static size_t copy_item(struct twin *twin, const void *item) {
    ASSERT(mutex_is_held(&mutex));
    size_t size = memory_size(item), words = 1 + words_in(size);
    struct batch *batch = batch_with_room(twin, words);
    batch->words[batch->used] = size;
    memcpy(&batch->words[batch->used + 1], item, size);
    batch->used += words;
    return size;
}

static void visit_batch(struct batch *batch, table_visitor *visit, void *context) {
    for (size_t at = 0; at < batch->used; at += 1 + words_in(batch->words[at]))
        visit(&batch->words[at + 1], context);
}

/* Ranges */

static uint64_t range_count(const struct twin *twin) { return 1ULL << (32 - twin->range_shift); }
static bool is_marked(const struct twin *twin, uint64_t range) {
    ASSERT(mutex_is_held(&mutex));
    return twin->marks[range / 64] >> range % 64 & 1;
}

static uint64_t range_of(const struct twin *twin, const void *item) {
    return place_of_item(twin->original, item).position >> twin->range_shift;
}

struct span {
    struct twin *twin;
    uint64_t end_range;
};

static void copy_if_owed(void *item, void *context) {
    const struct span *span = context;
    struct twin *twin = span->twin;
    uint64_t range = range_of(twin, item);
    if (range >= span->end_range || is_marked(twin, range)) return;
    if (!twin->last_passed || btree_item_precedes(twin->last_passed, item)) copy_item(twin, item);
}

static void copy_ranges(struct twin *twin, uint64_t first, uint64_t end) {
    uint32_t cursor = (uint32_t)(first << twin->range_shift);
    do cursor = table_scan(twin->original, cursor, copy_if_owed, &(struct span){twin, end});
    while (cursor && cursor >> twin->range_shift < end);
    for (uint64_t range = first; range < end; range++)
        twin->marks[range / 64] |= 1ULL << range % 64;
}

/* The writer's side */

struct table *table_twin(struct table *table, const struct btree *tree, size_t bytes) {
    REQUIRE(!table->has_twin && table->count > 0);
    unsigned log2 = 64 - (unsigned)__builtin_clzll(table->count);
    log2 = MIN(MAX(log2, FEWEST_RANGES_LOG2), MOST_RANGES_LOG2);
    struct twin *twin =
        NEW(struct twin, .table = {.count = table->count, .due = table->due, .is_twin = true},
            .unread_items = table->count, .original = table, .item_bytes = bytes / table->count + 1,
            .range_shift = 32 - log2, .tree = tree);
    twin->marks = memory_alloc_zeroed(range_count(twin) / 8);
    link_init_list(&twin->batches);
    lock_to_write();
    *(struct twin **)map_add(&twins, address_of((const struct table *[]){table}),
                             sizeof(struct twin *)) = twin;
    table->has_twin = true;
    mutex_unlock(&mutex);
    return &twin->table;
}

bool table_is_twin(const struct table *table) { return table->is_twin; }

static struct twin **record_of(const struct table *table) {
    ASSERT(mutex_is_held(&mutex));
    return map_get(&twins, address_of(&table));
}

/* A twin is only destroyed under the mutex. So from here to table_end_change, `has_twin` is true
 * exactly if this thread holds the mutex. */
void table_begin_change(struct table *table) {
    if (LIKELY(!table->has_twin)) return;
    lock_to_write();
    if (!table->has_twin) mutex_unlock(&mutex);
}

bool table_may_change(const struct table *table) {
    return !table->has_twin || mutex_is_held(&mutex);
}

static NOT_INLINE void keep_range(struct twin *twin, uint32_t position) {
    uint64_t range = position >> twin->range_shift;
    if (!is_marked(twin, range)) copy_ranges(twin, range, range + 1);
}

void table_keep_key(struct table *table, uint64_t hash) {
    if (UNLIKELY(table->has_twin)) keep_range(*record_of(table), place_of(table, hash).position);
}

void table_end_change(struct table *table) {
    if (UNLIKELY(table->has_twin)) mutex_unlock(&mutex);
}

bool table_leave_to_twin(struct table *table) {
    table_begin_change(table);
    if (!table->has_twin) return false;
    struct twin *twin = *record_of(table);
    twin->owns_original = true;
    if (twin->tree) {
        twin->own_tree = *twin->tree;
        twin->tree = &twin->own_tree;
    }
    memory_exempt_share(&twin->exempt_bytes, twin->item_bytes * table->count);
    mutex_unlock(&mutex);
    return true;
}

/* The reader's side */

static void step_by_position(struct twin *twin) {
    uint64_t ranges = MIN(1 + BATCH_BYTES / twin->item_bytes, STEP_ITEMS);
    uint64_t first = twin->next_range;
    REQUIRE(first < range_count(twin));
    twin->next_range = MIN(first + ranges, range_count(twin));
    copy_ranges(twin, first, twin->next_range);
}

static void step_in_tree(struct twin *twin) {
    size_t rank = twin->last_passed ? btree_count_through(twin->tree, twin->last_passed) : 0;
    REQUIRE(rank < twin->tree->count);
    struct btree_walk walk;
    btree_walk_start(&walk, twin->tree, rank, MIN(twin->tree->count - rank, STEP_ITEMS), false);
    const struct btree_item *last = NULL, *item;
    for (size_t bytes = 0; bytes < BATCH_BYTES && (item = btree_next(&walk)); last = item)
        if (!is_marked(twin, range_of(twin, item))) bytes += copy_item(twin, item);
    memory_free(twin->last_passed);
    twin->last_passed = memory_copy(last, memory_size(last));
}

static void open_next_batch(struct twin *twin) {
    free_batch(twin->open_batch);
    twin->read_words = 0;
    struct link *first = NULL;
    while (!first) {
        lock_to_read();
        if (link_list_is_empty(&twin->batches))
            (twin->tree ? step_in_tree : step_by_position)(twin);
        first = link_pop(&twin->batches);
        mutex_unlock(&mutex);
    }
    twin->open_batch = CONTAINER_OF(first, struct batch, link);
}

void *table_twin_next(const struct table *table) {
    struct twin *twin = CONTAINER_OF(table, struct twin, table);
    if (twin->unread_items == 0) return NULL;
    if (!twin->open_batch || twin->read_words == twin->open_batch->used) open_next_batch(twin);
    size_t *copy = &twin->open_batch->words[twin->read_words];
    twin->read_words += 1 + words_in(*copy);
    twin->unread_items--;
    return copy + 1;
}

/* An item can only move from the original to a batch of copies, so visit the original first. */
void table_twin_preview(const struct table *table, table_visitor *visit, void *context) {
    struct twin *twin = CONTAINER_OF(table, struct twin, table);
    REQUIRE(twin->unread_items == table->count);
    struct table_segment_items found;
    uint32_t cursor = 0;
    do {
        lock_to_read();
        cursor = table_scan_segment(twin->original, cursor, &found);
        for (size_t i = 0; i < found.count; i++) cache_fetch(found.items[i]);
        for (size_t i = 0; i < found.count; i++)
            if (!is_marked(twin, range_of(twin, found.items[i]))) visit(found.items[i], context);
        mutex_unlock(&mutex);
    } while (cursor);
    for (struct link *at = &twin->batches;;) {
        lock_to_read();
        at = at->next;
        if (at != &twin->batches) visit_batch(CONTAINER_OF(at, struct batch, link), visit, context);
        mutex_unlock(&mutex);
        if (at == &twin->batches) return;
    }
}

void table_twin_destroy(struct table *table) {
    struct twin *twin = CONTAINER_OF(table, struct twin, table);
    lock_to_read();
    map_remove(&twins, record_of(twin->original));
    twin->original->has_twin = false;
    mutex_unlock(&mutex);
    if (twin->owns_original) {
        btree_clear(&twin->own_tree);
        table_destroy(twin->original, memory_free);
        memory_exempt_share(&twin->exempt_bytes, 0);
    }
    for (struct link *link; (link = link_pop(&twin->batches));)
        free_batch(CONTAINER_OF(link, struct batch, link));
    free_batch(twin->open_batch);
    memory_free(twin->last_passed);
    memory_free(twin->marks);
    memory_free(twin);
}
