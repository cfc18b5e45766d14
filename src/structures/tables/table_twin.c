/* Positions are divided into lots, of less than one item each on average. Once a lot is marked, the
 * twin has or has had a copy of each item that was in it, and ignores whatever is in it now. */
#include "structures/tables/table_twin.h"

#include <sched.h>

#include "base/link.h"
#include "memory/memory.h"
#include "os/thread.h"
#include "structures/tables/map.h"
#include "structures/tables/table_layout.h"
#include "sync/mutex.h"

enum {
    FEWEST_LOTS_LOG2 = 6,
    MOST_LOTS_LOG2 = 31,
    SHEET_BYTES = 16 * 1024, /* About what the reader copies in one step. */
    STEP_ITEMS = 256,
    WRITER_SPINS = 1024,
    READER_YIELDS = 8,
};

/* Copies of items: each is its size in one word, and then its bytes, padded to a word. */
struct sheet {
    struct link link;
    size_t used, capacity; /* In words. */
    size_t words[];
};

struct twin {
    struct table table;

    /* The reader's own. */
    struct sheet *open_sheet;
    size_t read_words, unread_items;

    /* The lock guards the rest. */
    struct table *original;
    size_t item_bytes; /* On average. */
    size_t exempt_bytes;
    bool owns_original;
    struct link sheets;

    unsigned lot_shift;
    uint64_t *marks;
    uint64_t next_lot; /* Where the reader has got to, if there is no tree. */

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

static void free_sheet(struct sheet *sheet) {
    memory_exempt(-(int64_t)memory_size(sheet));
    memory_free(sheet);
}

static struct sheet *sheet_with_room(struct twin *twin, size_t words) {
    if (!link_list_is_empty(&twin->sheets)) {
        struct sheet *last = CONTAINER_OF(twin->sheets.previous, struct sheet, link);
        if (last->capacity - last->used >= words) return last;
    }
    size_t capacity = MAX(words, words_in(SHEET_BYTES - sizeof(struct sheet)));
    struct sheet *sheet = memory_alloc(sizeof *sheet + capacity * sizeof(size_t));
    memory_exempt((int64_t)memory_size(sheet));
    *sheet = (struct sheet){.capacity = capacity};
    link_append(&twin->sheets, &sheet->link);
    return sheet;
}

static size_t copy_item(struct twin *twin, const void *item) {
    size_t size = memory_size(item), words = 1 + words_in(size);
    struct sheet *sheet = sheet_with_room(twin, words);
    sheet->words[sheet->used] = size;
    memcpy(&sheet->words[sheet->used + 1], item, size);
    sheet->used += words;
    return size;
}

static void visit_sheet(struct sheet *sheet, table_visitor *visit, void *context) {
    for (size_t at = 0; at < sheet->used; at += 1 + words_in(sheet->words[at]))
        visit(&sheet->words[at + 1], context);
}

/* Lots */

static uint64_t lot_count(const struct twin *twin) { return 1ULL << (32 - twin->lot_shift); }
static bool is_marked(const struct twin *twin, uint64_t lot) {
    return twin->marks[lot / 64] >> lot % 64 & 1;
}

static uint64_t lot_of(const struct twin *twin, const void *item) {
    return place_of_item(twin->original, item).position >> twin->lot_shift;
}

struct span {
    struct twin *twin;
    uint64_t end_lot;
};

static void copy_if_owed(void *item, void *context) {
    const struct span *span = context;
    struct twin *twin = span->twin;
    uint64_t lot = lot_of(twin, item);
    if (lot >= span->end_lot || is_marked(twin, lot)) return;
    if (!twin->last_passed || btree_item_precedes(twin->last_passed, item)) copy_item(twin, item);
}

static void copy_lots(struct twin *twin, uint64_t first, uint64_t end) {
    uint32_t cursor = (uint32_t)(first << twin->lot_shift);
    do cursor = table_scan(twin->original, cursor, copy_if_owed, &(struct span){twin, end});
    while (cursor && cursor >> twin->lot_shift < end);
    for (uint64_t lot = first; lot < end; lot++) twin->marks[lot / 64] |= 1ULL << lot % 64;
}

/* The writer's side */

struct table *table_twin(struct table *table, const struct btree *tree, size_t bytes) {
    REQUIRE(!table->has_twin && table->count > 0);
    unsigned log2 = 64 - (unsigned)__builtin_clzll(table->count);
    log2 = MIN(MAX(log2, FEWEST_LOTS_LOG2), MOST_LOTS_LOG2);
    struct twin *twin =
        NEW(struct twin, .table = {.count = table->count, .due = table->due, .is_twin = true},
            .unread_items = table->count, .original = table, .item_bytes = bytes / table->count + 1,
            .lot_shift = 32 - log2, .tree = tree);
    twin->marks = memory_alloc_zeroed(lot_count(twin) / 8);
    link_init_list(&twin->sheets);
    lock_to_write();
    *(struct twin **)map_add(&twins, address_of((const struct table *[]){table}),
                             sizeof(struct twin *)) = twin;
    table->has_twin = true;
    mutex_unlock(&mutex);
    return &twin->table;
}

bool table_is_twin(const struct table *table) { return table->is_twin; }

static struct twin **record_of(const struct table *table) {
    return map_get(&twins, address_of(&table));
}

/* Only its reader ends a twin, under the lock, so after this `has_twin` says that the lock is held.
 */
void table_begin_change(struct table *table) {
    if (LIKELY(!table->has_twin)) return;
    lock_to_write();
    if (!table->has_twin) mutex_unlock(&mutex);
}

static NOT_INLINE void keep_lot(struct twin *twin, uint32_t position) {
    uint64_t lot = position >> twin->lot_shift;
    if (!is_marked(twin, lot)) copy_lots(twin, lot, lot + 1);
}

void table_keep_key(struct table *table, uint64_t hash) {
    if (UNLIKELY(table->has_twin)) keep_lot(*record_of(table), place_of(table, hash).position);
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
    uint64_t lots = MIN(1 + SHEET_BYTES / twin->item_bytes, STEP_ITEMS);
    uint64_t first = twin->next_lot;
    REQUIRE(first < lot_count(twin));
    twin->next_lot = MIN(first + lots, lot_count(twin));
    copy_lots(twin, first, twin->next_lot);
}

static void step_in_tree(struct twin *twin) {
    size_t rank = twin->last_passed ? btree_count_through(twin->tree, twin->last_passed) : 0;
    REQUIRE(rank < twin->tree->count);
    struct btree_walk walk;
    btree_walk_start(&walk, twin->tree, rank, MIN(twin->tree->count - rank, STEP_ITEMS), false);
    const struct btree_item *last = NULL, *item;
    for (size_t bytes = 0; bytes < SHEET_BYTES && (item = btree_next(&walk)); last = item)
        if (!is_marked(twin, lot_of(twin, item))) bytes += copy_item(twin, item);
    memory_free(twin->last_passed);
    twin->last_passed = memory_copy(last, memory_size(last));
}

static void open_next_sheet(struct twin *twin) {
    free_sheet(twin->open_sheet);
    twin->read_words = 0;
    struct link *first = NULL;
    while (!first) {
        lock_to_read();
        if (link_list_is_empty(&twin->sheets)) (twin->tree ? step_in_tree : step_by_position)(twin);
        first = link_pop(&twin->sheets);
        mutex_unlock(&mutex);
    }
    twin->open_sheet = CONTAINER_OF(first, struct sheet, link);
}

void *table_twin_next(const struct table *table) {
    struct twin *twin = CONTAINER_OF(table, struct twin, table);
    if (twin->unread_items == 0) return NULL;
    if (!twin->open_sheet || twin->read_words == twin->open_sheet->used) open_next_sheet(twin);
    size_t *copy = &twin->open_sheet->words[twin->read_words];
    twin->read_words += 1 + words_in(*copy);
    twin->unread_items--;
    return copy + 1;
}

/* An item can only move from the original to a sheet, so the original comes first. */
void table_twin_preview(const struct table *table, table_visitor *visit, void *context) {
    struct twin *twin = CONTAINER_OF(table, struct twin, table);
    REQUIRE(twin->unread_items == table->count);
    struct table_haul haul;
    uint32_t cursor = 0;
    do {
        lock_to_read();
        cursor = table_scan_segment(twin->original, cursor, &haul);
        for (size_t i = 0; i < haul.count; i++) cache_fetch(haul.items[i]);
        for (size_t i = 0; i < haul.count; i++)
            if (!is_marked(twin, lot_of(twin, haul.items[i]))) visit(haul.items[i], context);
        mutex_unlock(&mutex);
    } while (cursor);
    for (struct link *at = &twin->sheets;;) {
        lock_to_read();
        at = at->next;
        if (at != &twin->sheets) visit_sheet(CONTAINER_OF(at, struct sheet, link), visit, context);
        mutex_unlock(&mutex);
        if (at == &twin->sheets) return;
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
    for (struct link *link; (link = link_pop(&twin->sheets));)
        free_sheet(CONTAINER_OF(link, struct sheet, link));
    free_sheet(twin->open_sheet);
    memory_free(twin->last_passed);
    memory_free(twin->marks);
    memory_free(twin);
}
