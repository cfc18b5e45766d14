#include "structures/paged_array.h"

#include "base/macros.h"

enum {
    RECORD_PAGE_BYTES = 8192, /* The largest block that lies on huge pages. */
    BLOCK_PAGE_BYTES = 1024,  /* Copying such a page touches each of its blocks. */
};

static size_t cost_each(size_t record_size, size_t per_page) {
    return memory_cost(sizeof(struct array_page) + per_page * record_size) / per_page;
}

/* A page with a few records fewer may fit its block better. */
static struct paged_array array_of(size_t record_size, size_t page_bytes, bool holds_blocks) {
    enum { TRIES = 4 };
    size_t most = MAX((page_bytes - sizeof(struct array_page)) / record_size, 1), per_page = most;
    for (size_t fewer = most - 1; fewer > 0 && fewer + TRIES > most; fewer--)
        if (cost_each(record_size, fewer) < cost_each(record_size, per_page)) per_page = fewer;
    return (struct paged_array){.reciprocal = UINT64_MAX / per_page,
                                .record_size = (uint32_t)record_size,
                                .per_page = (uint32_t)per_page,
                                .holds_blocks = holds_blocks};
}

struct paged_array paged_array_of_records(size_t record_size) {
    return array_of(record_size, RECORD_PAGE_BYTES, false);
}

struct paged_array paged_array_of_blocks(void) {
    return array_of(sizeof(void *), BLOCK_PAGE_BYTES, true);
}

static size_t page_count(const struct paged_array *array) {
    return array->count ? paged_array_page_of(array, array->count - 1) + 1 : 0;
}

static size_t chapter_count(const struct paged_array *array) {
    return (page_count(array) + PAGES_PER_CHAPTER - 1) / PAGES_PER_CHAPTER;
}

static size_t page_size(const struct paged_array *array, size_t records) {
    return sizeof(struct array_page) + records * array->record_size;
}

static size_t chapter_size(size_t pages) {
    return sizeof(struct array_chapter) + pages * sizeof(struct array_page *);
}

size_t paged_array_memory(const struct paged_array *array) {
    if (!array->count) return 0;
    const struct array_chapter *first = array->chapters[0];
    return memory_size(array->chapters) + chapter_count(array) * memory_size(first) +
           page_count(array) * memory_size(first->pages[0]);
}

/* Sharing. A page may be changed only if neither it nor its chapter is shared. */

static struct refcount **blocks_of(struct array_page *page) {
    return (struct refcount **)(void *)page->records;
}

static void release_block(struct refcount *block) {
    if (refcount_drop(block, block)) stranded_free(block);
}

static void release_page(const struct paged_array *array, struct array_page *page) {
    if (!refcount_drop(&page->refcount, page)) return;
    for (size_t i = 0; array->holds_blocks && i < page->count; i++)
        release_block(blocks_of(page)[i]);
    stranded_free(page);
}

static void release_chapter(const struct paged_array *array, struct array_chapter *chapter) {
    if (!refcount_drop(&chapter->refcount, chapter)) return;
    for (size_t i = 0; i < chapter->count; i++) release_page(array, chapter->pages[i]);
    stranded_free(chapter);
}

static struct array_chapter *own_chapter(struct paged_array *array, size_t number) {
    struct array_chapter *shared = array->chapters[number];
    if (LIKELY(!refcount_is_shared(&shared->refcount))) return shared;
    struct array_chapter *copy = memory_alloc(memory_size(shared));
    *copy = (struct array_chapter){.count = shared->count};
    for (size_t i = 0; i < copy->count; i++) {
        copy->pages[i] = shared->pages[i];
        refcount_add(&copy->pages[i]->refcount);
    }
    release_chapter(array, shared);
    return array->chapters[number] = copy;
}

/* Returns where its chapter points to the page. */
static struct array_page **own_page(struct paged_array *array, size_t number) {
    struct array_chapter *chapter = own_chapter(array, number / PAGES_PER_CHAPTER);
    struct array_page **link = &chapter->pages[number % PAGES_PER_CHAPTER], *shared = *link;
    if (LIKELY(!refcount_is_shared(&shared->refcount))) return link;
    struct array_page *copy = *link = memory_alloc(memory_size(shared));
    *copy = (struct array_page){.count = shared->count};
    memcpy(copy->records, shared->records, (size_t)copy->count * array->record_size);
    for (size_t i = 0; array->holds_blocks && i < copy->count; i++)
        refcount_add(blocks_of(copy)[i]);
    release_page(array, shared);
    return link;
}

struct paged_array paged_array_twin(const struct paged_array *array) {
    struct paged_array twin = *array;
    if (!array->count) return twin;
    twin.chapters = memory_copy(array->chapters, chapter_count(array) * sizeof(void *));
    for (size_t i = 0; i < chapter_count(array); i++) refcount_add(&twin.chapters[i]->refcount);
    return twin;
}

/* While there are twins, each shared piece is released separately, so that each is counted as
 * stranded (see stranded.h). */
void paged_array_clear(struct paged_array *array) {
    for (size_t i = 0; stranded_may_grow() && i < page_count(array); i++) {
        own_chapter(array, i / PAGES_PER_CHAPTER);
        if (array->holds_blocks) own_page(array, i);
    }
    for (size_t i = 0; i < chapter_count(array); i++) release_chapter(array, array->chapters[i]);
    memory_free(array->chapters);
    array->chapters = NULL;
    array->count = 0;
}

/* Changing */

void *paged_array_edit(struct paged_array *array, uint32_t index) {
    ASSERT(index < array->count);
    own_page(array, paged_array_page_of(array, index));
    return (void *)paged_array_at(array, index);
}

void paged_array_set_block(struct paged_array *array, uint32_t index, void *block) {
    struct refcount **record = paged_array_edit(array, index);
    release_block(*record);
    *record = block;
}

/* Grows a block by half at a time, so that a small array is small. */
static void *with_room(void *block, size_t needed, size_t most) {
    size_t size = memory_size(block);
    return needed <= size ? block : memory_resize(block, MIN(MAX(needed, size + size / 2), most));
}

static void add_page(struct paged_array *array) {
    size_t number = page_count(array), last = number / PAGES_PER_CHAPTER;
    if (number % PAGES_PER_CHAPTER == 0) {
        array->chapters = with_room(array->chapters, (last + 1) * sizeof(void *), SIZE_MAX);
        array->chapters[last] = memory_alloc_zeroed(chapter_size(1));
    }
    struct array_chapter *chapter = own_chapter(array, last);
    chapter = with_room(chapter, chapter_size(chapter->count + 1), chapter_size(PAGES_PER_CHAPTER));
    struct array_page *page = memory_alloc(page_size(array, number ? array->per_page : 1));
    *page = (struct array_page){0};
    chapter->pages[chapter->count++] = page;
    array->chapters[last] = chapter;
}

void paged_array_push(struct paged_array *array, const void *record) {
    REQUIRE(array->count < UINT32_MAX);
    size_t number = paged_array_page_of(array, array->count);
    if (number == page_count(array)) add_page(array);
    struct array_page **link = own_page(array, number);
    struct array_page *page = *link =
        with_room(*link, page_size(array, (*link)->count + 1), page_size(array, array->per_page));
    memcpy(page->records + (size_t)page->count++ * array->record_size, record, array->record_size);
    array->count++;
}

/* Forgets the last record. */
static void pop(struct paged_array *array) {
    size_t number = paged_array_page_of(array, --array->count);
    struct array_page *page = *own_page(array, number);
    if (--page->count) return;
    memory_free(page);
    struct array_chapter *chapter = array->chapters[number / PAGES_PER_CHAPTER];
    if (--chapter->count == 0) memory_free(chapter);
    if (array->count == 0) paged_array_clear(array);
}

void paged_array_remove(struct paged_array *array, uint32_t index) {
    void *last = paged_array_edit(array, array->count - 1);
    void *record = paged_array_edit(array, index);
    if (array->holds_blocks) release_block(*(struct refcount **)record);
    memmove(record, last, array->record_size);
    pop(array);
}

void paged_array_compact(struct paged_array *array, uint32_t index) {
    size_t number = paged_array_page_of(array, index);
    if (index != number * array->per_page) return;
    if (number == 0) array->chapters = memory_compact(array->chapters);
    struct array_page **link = own_page(array, number);
    *link = memory_compact(*link);
    struct array_chapter **chapter = &array->chapters[number / PAGES_PER_CHAPTER];
    if (number % PAGES_PER_CHAPTER == 0) *chapter = memory_compact(*chapter);
}
