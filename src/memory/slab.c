/* Each page holds blocks of one size class, and its free blocks are chained through their first
 * word. A class sorts its pages into grades by fullness and hands out the fullest first, so sparse
 * ones drain.
 *
 * Any thread frees any key, so pages belong to no thread. Instead each thread has a bin (a thread
 * cache) for each class, and takes the class's lock only to fill or empty that bin. */
#include "memory/slab.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>

#include "base/cache.h"
#include "base/link.h"
#include "sync/mutex.h"

enum {
    STEP = 8,
    FINE_LIMIT = 256,    /* Classes go up by STEP to here, */
    COARSE_LIMIT = 4096, /* then in eighths of a doubling, and then by one block fewer a page. */
    CLASSES = 72,
    GRADES = 8, /* Of fullness. Blocks in the top grade are not worth moving. */
    BATCH_BYTES = 8192,
    BATCH_MIN = 2,
    BATCH_MAX = 64,
};

struct block {
    struct block *next;
};

struct page {
    struct link link; /* In its grade's list, unless it is full. */
    struct block *free, *last_free;
    _Atomic uint16_t used; /* Blocks in bins count as used. Only hints read it without the lock. */
    uint16_t carved;       /* Blocks past these have not been touched. */
};

struct shape {
    uint16_t size, capacity, batch;
};

struct size_class {
    alignas(CACHE_LINE) struct mutex mutex;
    struct link grades[GRADES];
    struct link outlying; /* Pages with room that are not to be filled. */
    atomic_size_t spare;  /* Unused blocks in all its pages. */
};

struct bin {
    struct block *freed; /* Recently freed, so hot in the CPU cache, and reused first. */
    struct block *stock;
    unsigned freed_count;
};

static uint8_t class_of_steps[SLAB_MAX_SIZE / STEP + 1];
/* For each page, 1 + its class, or 0 if it has none. Every free reads this, so it is kept dense,
 * apart from `pages`. */
static uint8_t *page_tags;
static struct page *pages;
static struct shape shapes[CLASSES];
static struct size_class classes[CLASSES];
static _Thread_local struct bin bins[CLASSES];

#define PEEK(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define POKE(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)

static unsigned size_after(unsigned size) {
    if (size < FINE_LIMIT) return size + STEP;
    if (size < COARSE_LIMIT) return size + (1U << (31 - __builtin_clz(size))) / 8;
    return PAGE_BYTES / (PAGE_BYTES / size - 1) / CACHE_LINE * CACHE_LINE;
}

__attribute__((constructor)) static void prepare(void) {
    pages_prepare();
    pages = pages_map_array(sizeof *pages);
    page_tags = pages_map_array(sizeof *page_tags);
    for (unsigned index = 0, size = 0, steps = 0; index < CLASSES; index++) {
        size = size_after(size);
        unsigned batch = MIN(MAX(BATCH_BYTES / size, BATCH_MIN), BATCH_MAX);
        shapes[index] = (struct shape){size, PAGE_BYTES / size, batch};
        while (steps * STEP <= size) class_of_steps[steps++] = (uint8_t)index;
        classes[index].mutex = (struct mutex)MUTEX(RANK_SLAB_CLASS);
        link_init_list(&classes[index].outlying);
        for (int grade = 0; grade < GRADES; grade++) link_init_list(&classes[index].grades[grade]);
    }
    REQUIRE(shapes[CLASSES - 1].size == SLAB_MAX_SIZE);
}

static unsigned class_of_size(size_t size) { return class_of_steps[(size + STEP - 1) / STEP]; }
static unsigned class_of_block(const void *block) { return page_tags[page_number(block)] - 1U; }
static struct page *page_of(const void *block) { return &pages[page_number(block)]; }
static size_t number_of(const struct page *page) { return (size_t)(page - pages); }

size_t slab_round_up(size_t size) { return shapes[class_of_size(size)].size; }
size_t slab_cost(size_t size) { return PAGE_BYTES / shapes[class_of_size(size)].capacity; }
size_t slab_size(const void *block) { return shapes[class_of_block(block)].size; }
bool slab_owns(const void *block) { return pages_contain(block) && page_tags[page_number(block)]; }

/* Pages, under their class's lock */

/* GRADES for a full page. */
static unsigned grade_of(unsigned index, unsigned used) {
    return used * GRADES / shapes[index].capacity;
}

static void add_spare(unsigned index, ptrdiff_t blocks) {
    POKE(classes[index].spare, PEEK(classes[index].spare) + (size_t)blocks);
}

static void add_used(unsigned index, struct page *page, int blocks) {
    ASSERT(mutex_is_held(&classes[index].mutex));
    unsigned before = PEEK(page->used), used = before + (unsigned)blocks;
    unsigned grade = grade_of(index, used);
    POKE(page->used, used);
    add_spare(index, -blocks);
    if (used && grade == grade_of(index, before)) return;
    link_remove(&page->link);
    if (used == 0) {
        add_spare(index, -shapes[index].capacity);
        page_tags[number_of(page)] = 0;
        pages_give_back(page_address(number_of(page)));
    } else if (grade < GRADES) {
        link_append(&classes[index].grades[grade], &page->link);
    }
}

/* Returns a list's first page, or moves it to the `outlying` list and returns NULL. */
static struct page *first_unless_outlying(unsigned index, struct link *list) {
    struct page *page = CONTAINER_OF(list->next, struct page, link);
    if (!page_is_outlying(number_of(page))) return page;
    link_append(&classes[index].outlying, link_pop(list));
    return NULL;
}

static struct page *fullest_with_room(unsigned index) {
    ASSERT(mutex_is_held(&classes[index].mutex));
    struct size_class *class = &classes[index];
    struct page *page = NULL;
    for (int grade = GRADES - 1; grade >= 0; grade--)
        while (!link_list_is_empty(&class->grades[grade]))
            if ((page = first_unless_outlying(index, &class->grades[grade]))) return page;
    /* A page stops being outlying as more pages are taken, so look at one of those again. */
    if (!link_list_is_empty(&class->outlying))
        page = first_unless_outlying(index, &class->outlying);
    return page;
}

static struct page *add_page(unsigned index) {
    ASSERT(mutex_is_held(&classes[index].mutex));
    void *start = pages_take();
    if (!start) return NULL;
    struct page *page = page_of(start);
    page_tags[page_number(start)] = (uint8_t)(index + 1);
    page->free = NULL;
    page->carved = 0;
    link_append(&classes[index].grades[0], &page->link);
    add_spare(index, shapes[index].capacity);
    return page;
}

static void push_free(struct page *page, struct block *block) {
    if (!page->free) page->last_free = block;
    block->next = page->free;
    page->free = block;
}

/* If a page's free list is empty, adds a batch of its untouched blocks to it. */
static void carve(unsigned index, struct page *page) {
    ASSERT(mutex_is_held(&classes[index].mutex));
    if (page->free) return;
    struct shape shape = shapes[index];
    char *start = page_address(number_of(page));
    size_t end = MIN(page->carved + shape.batch, shape.capacity);
    for (size_t i = end; i-- > page->carved;) push_free(page, (void *)(start + i * shape.size));
    page->carved = (uint16_t)end;
}

static void put_back(unsigned index, struct block *block) {
    ASSERT(mutex_is_held(&classes[index].mutex));
    struct page *page = page_of(block);
    push_free(page, block);
    add_used(index, page, -1);
}

/* Bins */

/* Takes pages' whole free lists, since following one would miss the cache at each block. */
__attribute__((noinline)) static struct block *fetch_stock(unsigned index) {
    struct block *stock = NULL;
    mutex_lock(&classes[index].mutex);
    for (int count = 0; count < shapes[index].batch;) {
        struct page *page = fullest_with_room(index);
        if (!page && (stock || !(page = add_page(index)))) break;
        carve(index, page);
        page->last_free->next = stock;
        stock = page->free;
        page->free = NULL;
        int chained = page->carved - PEEK(page->used);
        add_used(index, page, chained);
        count += chained;
    }
    mutex_unlock(&classes[index].mutex);
    return stock;
}

static void put_back_chain(unsigned index, struct block **chain) {
    if (!*chain) return;
    mutex_lock(&classes[index].mutex);
    for (struct block *block; (block = *chain);) {
        *chain = block->next;
        put_back(index, block);
    }
    mutex_unlock(&classes[index].mutex);
}

__attribute__((noinline)) static void put_back_freed(unsigned index) {
    put_back_chain(index, &bins[index].freed);
    bins[index].freed_count = 0;
}

void *slab_alloc(size_t size) {
    unsigned index = class_of_size(size);
    struct bin *bin = &bins[index];
    struct block *block = bin->freed;
    if (block) {
        bin->freed = block->next;
        bin->freed_count--;
        return block;
    }
    block = LIKELY(bin->stock) ? bin->stock : fetch_stock(index);
    if (UNLIKELY(!block)) return NULL;
    bin->stock = block->next;
    cache_fetch(bin->stock);
    return block;
}

void slab_free(void *block) {
    unsigned index = class_of_block(block);
    struct bin *bin = &bins[index];
    if (UNLIKELY(bin->freed_count == shapes[index].batch)) put_back_freed(index);
    ((struct block *)block)->next = bin->freed;
    bin->freed = block;
    bin->freed_count++;
}

void slab_flush(void) {
    for (unsigned index = 0; index < CLASSES; index++) {
        put_back_freed(index);
        put_back_chain(index, &bins[index].stock);
    }
}

/* Compaction */

bool slab_should_move(const void *block) {
    unsigned index = class_of_block(block), capacity = shapes[index].capacity;
    unsigned used = PEEK(page_of(block)->used);
    bool is_sparse = used * GRADES < capacity * (GRADES - 1);
    return (is_sparse && PEEK(classes[index].spare) >= capacity) ||
           page_is_outlying(page_number(block));
}

void *slab_move(void *block) {
    unsigned index = class_of_block(block);
    struct block *moved = block;
    mutex_lock(&classes[index].mutex);
    struct page *target = fullest_with_room(index);
    if (!target) target = add_page(index);
    if (target && target != page_of(block)) {
        carve(index, target);
        moved = target->free;
        target->free = moved->next;
        add_used(index, target, 1);
        memcpy(moved, block, shapes[index].size);
        put_back(index, block);
    }
    mutex_unlock(&classes[index].mutex);
    return moved;
}

size_t slab_slack(void) {
    size_t slack = 0;
    for (unsigned index = 0; index < CLASSES; index++)
        slack += PEEK(classes[index].spare) * shapes[index].size;
    return slack;
}
