#include "extensions/array/leaf.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

enum {
    HEADER_SIZE = offsetof(struct leaf, starts),
    LEAF_OVERHEAD = 64, /* Roughly what one more leaf costs. */
};

/* Shapes and sizes */

static bool lies_apart(struct item item) {
    return item.size > LEAF_LONGEST_PACKED && item.size <= LEAF_FULL_APART;
}

static unsigned kind_of(struct item item) { return lies_apart(item) ? LEAF_APART : item.kind; }
static size_t size_apart(struct item item) { return lies_apart(item) ? item.size : 0; }

static size_t own_size(struct item item) {
    if (lies_apart(item)) return sizeof(uint64_t);
    return item.kind == ITEM_STRING ? item.size : (size_t)(71 - __builtin_clrsbll(item.code)) / 8;
}

/* Any change to a mixture may move all its bytes. */
static size_t full_size(struct leaf_shape shape) {
    return shape.kind == LEAF_MIXTURE ? LEAF_FULL_SIZE / 2 : LEAF_FULL_SIZE;
}

/* Overwriting may take a leaf past full. Otherwise it would split each leaf that appending left. */
static size_t with_leeway(size_t full) { return full * 3 / 2; }

static size_t index_width_for(uint64_t first, uint64_t last, size_t count) {
    return last - first == count - 1 ? 0 : (size_t)(71 - __builtin_clzll(last - first)) / 8;
}

static struct leaf_shape shape_of(struct item item) {
    if (own_size(item) > UINT8_MAX) return (struct leaf_shape){LEAF_MIXTURE};
    return (struct leaf_shape){(uint8_t)kind_of(item), (uint8_t)own_size(item)};
}

static bool shape_equal(struct leaf_shape a, struct leaf_shape b) {
    return a.kind == b.kind && a.width == b.width;
}

static struct leaf_shape shape_for_both(struct leaf_shape a, struct leaf_shape b) {
    if (a.kind == b.kind && a.kind != ITEM_STRING) return a.width > b.width ? a : b;
    return shape_equal(a, b) ? a : (struct leaf_shape){LEAF_MIXTURE};
}

static size_t value_size(struct leaf_shape shape, struct item item) {
    return shape.kind == LEAF_MIXTURE ? own_size(item) : shape.width;
}

/* At most, if the leaf's values took a shape that fits them all. */
static size_t values_size_as(const struct leaf *leaf, struct leaf_shape shape) {
    return shape.kind == LEAF_MIXTURE ? leaf->values_size : (size_t)leaf->count * shape.width;
}

static size_t size_for(struct leaf_shape shape, size_t index_width, size_t count,
                       size_t values_size) {
    return HEADER_SIZE + count * (leaf_start_width(shape) + index_width) + values_size;
}

size_t leaf_rank(const struct leaf *leaf, uint64_t index) {
    if (index <= leaf->first) return 0;
    if (leaf->index_width == 0) return MIN(index - leaf->first, leaf->count);
    size_t below = 0; /* The rank of an index that is below it. */
    for (size_t left = leaf->count; left > 1; left -= left / 2)
        below += leaf_index(leaf, below + left / 2) < index ? left / 2 : 0;
    return below + 1;
}

/* Building */

static struct leaf *allocate(struct leaf_shape shape, uint64_t first, uint64_t last, size_t count,
                             size_t values_size) {
    size_t index_width = index_width_for(first, last, count);
    struct leaf *leaf = memory_alloc(size_for(shape, index_width, count, values_size));
    struct leaf header = {.values_size = (uint32_t)values_size,
                          .first = first,
                          .count = (uint16_t)count,
                          .shape = shape,
                          .index_width = (uint8_t)index_width};
    return memcpy(leaf, &header, HEADER_SIZE);
}

/* The counterpart of leaf_load, for 1 to 8 bytes. It puts back those before them as they were. */
static void store(char *bytes, size_t width, uint64_t number) {
    char *word = bytes + width - 8;
    uint64_t before = little_endian_load(word, 8) & (UINT64_MAX >> 8 >> (8 * width - 8));
    little_endian_store(word, 8, before | number << (64 - 8 * width));
}

static void write_index(struct leaf *leaf, size_t rank, uint64_t index) {
    size_t width = leaf->index_width;
    if (width) store((char *)leaf_indexes(leaf) + rank * width, width, index);
}

/* Strings that lie apart */

static uint64_t word_for(const char *block, size_t size) {
    ASSERT((uintptr_t)block >> (64 - LEAF_APART_SIZE_BITS) == 0);
#ifdef __SANITIZE_ADDRESS__
    __lsan_ignore_object(block); /* The leak checker cannot follow a shifted address. */
#endif
    return (uintptr_t)block << LEAF_APART_SIZE_BITS | size;
}

/* Gives the leaf a copy, and returns the value that stands for it. */
static uint64_t put_apart(struct leaf *leaf, struct item string) {
    char *block = memory_copy(string.data, string.size);
    leaf->apart_size += (uint16_t)memory_size(block);
    return word_for(block, string.size);
}

static void free_apart(struct leaf *leaf, size_t from, size_t to) {
    for (size_t rank = from; rank < to && leaf->apart_size; rank++) {
        if (leaf_kind(leaf, rank) != LEAF_APART) continue;
        char *block = (char *)leaf_item(leaf, rank).data;
        leaf->apart_size -= (uint16_t)memory_size(block);
        stranded_free(block);
    }
}

/* Whole values */

/* Returns the offset at which the value ends. */
static size_t write_value(struct leaf *leaf, size_t rank, size_t offset, struct item item) {
    char *bytes = (char *)leaf_values(leaf) + offset;
    size_t size = value_size(leaf->shape, item);
    if (leaf->shape.kind == LEAF_MIXTURE)
        leaf->starts[rank] = (uint16_t)(kind_of(item) << LEAF_OFFSET_BITS | offset);
    if (lies_apart(item))
        store(bytes, size, put_apart(leaf, item));
    else if (item.kind == ITEM_STRING)
        memcpy(bytes, item.data, size);
    else
        store(bytes, size, (uint64_t)item.code);
    return offset + size;
}

struct leaf *leaf_create(uint64_t index, struct item item) {
    struct leaf_shape shape = shape_of(item);
    struct leaf *leaf = allocate(shape, index, index, 1, value_size(shape, item));
    write_value(leaf, 0, 0, item);
    return leaf;
}

/* Elements on their way to a new leaf. Their text still lies in the old ones. */
struct draft {
    size_t count;
    struct leaf_shape shape; /* The narrowest that fits them. */
    uint64_t indexes[LEAF_MAX_COUNT];
    struct item items[LEAF_MAX_COUNT];
};

static void draft_add(struct draft *draft, const struct leaf *leaf, size_t from, size_t to) {
    for (size_t rank = from; rank < to; rank++) {
        struct item item = leaf_item(leaf, rank);
        draft->shape = draft->count ? shape_for_both(draft->shape, shape_of(item)) : shape_of(item);
        draft->indexes[draft->count] = leaf_index(leaf, rank);
        draft->items[draft->count++] = item;
    }
}

static void draft_start(struct draft *draft, const struct leaf *leaf, size_t from, size_t to) {
    REQUIRE(from < to);
    draft->count = 0;
    draft_add(draft, leaf, from, to);
}

static struct leaf *build(const struct draft *draft) {
    size_t count = draft->count, values_size = 0;
    for (size_t rank = 0; rank < count; rank++)
        values_size += value_size(draft->shape, draft->items[rank]);
    struct leaf *leaf =
        allocate(draft->shape, draft->indexes[0], draft->indexes[count - 1], count, values_size);
    for (size_t rank = 0, offset = 0; rank < count; rank++) {
        write_index(leaf, rank, draft->indexes[rank]);
        offset = write_value(leaf, rank, offset, draft->items[rank]);
    }
    return leaf;
}

/* Sharing */

struct leaf *leaf_copy(const struct leaf *leaf) {
    size_t size = leaf_size(leaf), skipped = sizeof leaf->refcount;
    struct leaf *copy = memset(memory_alloc(size), 0, skipped);
    memcpy((char *)copy + skipped, (const char *)leaf + skipped, size - skipped);
    copy->apart_size = 0;
    for (size_t rank = 0; leaf->apart_size && rank < leaf->count; rank++)
        if (leaf_kind(leaf, rank) == LEAF_APART)
            write_value(copy, rank, leaf_offset(leaf, rank), leaf_item(leaf, rank));
    return copy;
}

void leaf_release(struct leaf *leaf) {
    size_t apart_size = leaf->apart_size;
    if (refcount_drop(&leaf->refcount, leaf)) {
        free_apart(leaf, 0, leaf->count);
        stranded_free(leaf);
    } else {
        stranded_add(apart_size);
    }
}

void leaf_compact(struct leaf **link) {
    struct leaf *leaf = *link = memory_compact(*link);
    for (size_t rank = 0; leaf->apart_size && rank < leaf->count; rank++) {
        if (leaf_kind(leaf, rank) != LEAF_APART) continue;
        struct item string = leaf_item(leaf, rank);
        store((char *)leaf_values(leaf) + leaf_offset(leaf, rank), own_size(string),
              word_for(memory_compact((char *)string.data), string.size));
    }
}

static void exchange(struct leaf **leaf, struct leaf *successor) {
    leaf_release(*leaf);
    *leaf = successor;
}

/* Changing columns. But for `prepare`, these need a leaf that is not shared. */

static NOT_INLINE struct leaf *reshaped(const struct leaf *leaf, struct leaf_shape shape) {
    struct draft draft;
    draft_start(&draft, leaf, 0, leaf->count);
    draft.shape = shape;
    return build(&draft);
}

/* Makes the leaf its owner's alone, in a shape that fits all that it holds. */
static void prepare(struct leaf **leaf, struct leaf_shape shape) {
    if (UNLIKELY(!shape_equal(shape, (*leaf)->shape)))
        exchange(leaf, reshaped(*leaf, shape));
    else if (UNLIKELY(refcount_is_shared(&(*leaf)->refcount)))
        exchange(leaf, leaf_copy(*leaf));
}

static NOT_INLINE void set_index_width(struct leaf **link, size_t width) {
    struct leaf *leaf = *link;
    char column[LEAF_MAX_COUNT * sizeof(uint64_t)];
    for (size_t rank = 0; width && rank < leaf->count; rank++) /* Each store overlaps the last. */
        little_endian_store(column + rank * width, sizeof(uint64_t), leaf_index(leaf, rank));

    size_t size = size_for(leaf->shape, width, leaf->count, leaf->values_size);
    bool shrinks = width < leaf->index_width;
    if (size > memory_size(leaf)) leaf = memory_resize(leaf, size);
    char *indexes = (char *)leaf_indexes(leaf);
    memmove(indexes + leaf->count * width, leaf_values(leaf), leaf->values_size);
    memcpy(indexes, column, leaf->count * width);
    leaf->index_width = (uint8_t)width;
    *link = shrinks ? memory_resize(leaf, size) : leaf;
}

static void widen_indexes(struct leaf **leaf, size_t width) {
    if (width > (*leaf)->index_width) set_index_width(leaf, width);
}

static void narrow_indexes(struct leaf **leaf, size_t width) {
    if (width < (*leaf)->index_width) set_index_width(leaf, width);
}

/* Bytes of a leaf, as offsets, and how far they are to move. */
struct move {
    size_t from, to;
    ptrdiff_t shift;
};

static void move(struct leaf *leaf, struct move move) {
    char *bytes = (char *)leaf + move.from;
    if (move.shift && move.to > move.from) memmove(bytes + move.shift, bytes, move.to - move.from);
}

/* Drops `removed` elements at `rank`, and leaves room there for `added` (none or one), whose value
 * has `room` bytes. Returns that value's offset. Three stretches move, all in one direction:
 *
 *   | starts ..X.....| indexes ..X.....| values ..X.....|
 *               <----- 1 ------> <----- 2 -----> <-- 3 ->  */
static size_t splice(struct leaf **link, size_t rank, size_t removed, size_t added, size_t room) {
    struct leaf *leaf = *link;
    size_t start_width = leaf_start_width(leaf->shape), index_width = leaf->index_width;
    size_t indexes = HEADER_SIZE + leaf->count * start_width;
    size_t values = indexes + leaf->count * index_width, size = values + leaf->values_size;
    size_t next = rank + removed, offset = leaf_offset(leaf, rank), end = leaf_offset(leaf, next);
    ptrdiff_t more = (ptrdiff_t)(added - removed), growth = (ptrdiff_t)(room - (end - offset));
    free_apart(leaf, rank, next);
    if (more == 0 && growth == 0) return offset;

    struct move first = {HEADER_SIZE + next * start_width, indexes + rank * index_width,
                         more * (ptrdiff_t)start_width};
    struct move second = {indexes + next * index_width, values + offset,
                          first.shift + more * (ptrdiff_t)index_width};
    struct move third = {values + end, size, second.shift + growth};
    size += (size_t)third.shift;
    if (third.shift > 0) {
        if (size > memory_size(leaf)) leaf = memory_resize(leaf, size);
        move(leaf, third), move(leaf, second), move(leaf, first);
    } else {
        move(leaf, first), move(leaf, second), move(leaf, third);
        /* More changes are likely to follow, so it waits until a fifth of the block is idle. */
        if (size <= memory_size(leaf) / 5 * 4) leaf = memory_resize(leaf, size);
    }
    size_t count = leaf->count + (size_t)more;
    leaf->count = (uint16_t)count;
    leaf->values_size += (uint32_t)growth;
    if (start_width)
        for (size_t later = rank + added; later < count; later++)
            leaf->starts[later] += (uint16_t)growth;
    *link = leaf;
    return offset;
}

/* Changing elements */

FLATTEN bool leaf_put_in_place(struct leaf *leaf, uint64_t index, struct item item, bool *is_new) {
    struct leaf_shape shape = leaf->shape;
    if (leaf->index_width || index < leaf->first || index - leaf->first > leaf->count ||
        item.kind != shape.kind || !shape_equal(shape, shape_for_both(shape, shape_of(item))) ||
        refcount_is_shared(&leaf->refcount))
        return false;
    size_t rank = index - leaf->first, size = leaf_size(leaf) + shape.width;
    *is_new = rank == leaf->count;
    if (*is_new) {
        if (rank == LEAF_MAX_COUNT || size > LEAF_FULL_SIZE || size > memory_size(leaf))
            return false;
        leaf->count++;
        leaf->values_size += shape.width;
    }
    write_value(leaf, rank, rank * shape.width, item);
    return true;
}

FLATTEN bool leaf_insert(struct leaf **link, size_t rank, uint64_t index, struct item item) {
    const struct leaf *leaf = *link;
    size_t count = leaf->count + 1U;
    uint64_t first = MIN(index, leaf->first), last = rank == leaf->count ? index : leaf_last(leaf);
    struct leaf_shape shape = shape_for_both(leaf->shape, shape_of(item));
    size_t index_width = index_width_for(first, last, count), room = value_size(shape, item);
    if (count > LEAF_MAX_COUNT || leaf->apart_size + size_apart(item) > LEAF_FULL_APART ||
        size_for(shape, index_width, count, values_size_as(leaf, shape) + room) > full_size(shape))
        return false;
    /* An outlier would widen every index. */
    if (index_width * count > leaf->index_width * count + LEAF_OVERHEAD) return false;

    prepare(link, shape);
    widen_indexes(link, index_width);
    size_t offset = splice(link, rank, 0, 1, room);
    (*link)->first = first;
    write_index(*link, rank, index);
    write_value(*link, rank, offset, item);
    narrow_indexes(link, index_width);
    return true;
}

FLATTEN bool leaf_replace(struct leaf **link, size_t rank, struct item item) {
    const struct leaf *leaf = *link;
    if (leaf->count == 1) {
        exchange(link, leaf_create(leaf->first, item));
        return true;
    }
    struct leaf_shape shape = shape_for_both(leaf->shape, shape_of(item));
    struct item old = leaf_item(leaf, rank);
    size_t room = value_size(shape, item), freed = value_size(shape, old);
    size_t size =
        size_for(shape, leaf->index_width, leaf->count, values_size_as(leaf, shape) - freed + room);
    if (size > with_leeway(full_size(shape)) && size > leaf_size(leaf)) return false;
    if (size_apart(item) > size_apart(old) &&
        leaf->apart_size - size_apart(old) + size_apart(item) > with_leeway(LEAF_FULL_APART))
        return false;

    prepare(link, shape);
    size_t offset = splice(link, rank, 1, 1, room);
    write_value(*link, rank, offset, item);
    return true;
}

FLATTEN void leaf_remove(struct leaf **link, size_t rank, size_t count) {
    const struct leaf *leaf = *link;
    ASSERT(count < leaf->count && rank + count <= leaf->count);
    uint64_t first = rank == 0 ? leaf_index(leaf, count) : leaf->first;
    uint64_t last = rank + count == leaf->count ? leaf_index(leaf, rank - 1) : leaf_last(leaf);
    size_t index_width = index_width_for(first, last, leaf->count - count);

    prepare(link, leaf->shape);
    widen_indexes(link, index_width);
    splice(link, rank, count, 0, 0);
    (*link)->first = first;
    narrow_indexes(link, index_width);
}

struct leaf *leaf_split(struct leaf **leaf, size_t rank) {
    struct draft draft;
    draft_start(&draft, *leaf, rank, (*leaf)->count);
    struct leaf *right = build(&draft);
    draft_start(&draft, *leaf, 0, rank);
    exchange(leaf, build(&draft));
    return right;
}

struct leaf *leaf_join(const struct leaf *left, const struct leaf *right) {
    size_t count = (size_t)left->count + right->count;
    if (count > LEAF_MAX_COUNT * 3 / 4 ||
        left->apart_size + right->apart_size > LEAF_FULL_APART * 3 / 4)
        return NULL;
    struct leaf_shape shape = shape_for_both(left->shape, right->shape);
    size_t size = size_for(shape, index_width_for(left->first, leaf_last(right), count), count,
                           values_size_as(left, shape) + values_size_as(right, shape));
    if (size > MIN(full_size(shape) * 3 / 4, leaf_size(left) + leaf_size(right) + LEAF_OVERHEAD))
        return NULL;
    struct draft draft;
    draft_start(&draft, left, 0, left->count);
    draft_add(&draft, right, 0, right->count);
    return build(&draft);
}

bool leaf_is_valid(const struct leaf *leaf) {
    if (leaf->count < 1 || leaf->count > LEAF_MAX_COUNT) return false;
    size_t offset = 0, apart_size = 0;
    for (size_t rank = 0; rank < leaf->count; rank++) {
        if (rank > 0 && leaf_index(leaf, rank) <= leaf_index(leaf, rank - 1)) return false;
        if (leaf_offset(leaf, rank) != offset) return false;
        struct item item = leaf_item(leaf, rank);
        if (leaf_kind(leaf, rank) != kind_of(item)) return false;
        offset += value_size(leaf->shape, item);
        if (lies_apart(item)) apart_size += memory_size(item.data);
    }
    if (apart_size != leaf->apart_size) return false;
    /* A hole in a full run takes it past its size, by a byte for each index. */
    return offset == leaf->values_size && leaf_index(leaf, 0) == leaf->first &&
           leaf->index_width == index_width_for(leaf->first, leaf_last(leaf), leaf->count) &&
           (leaf->count == 1 ||
            leaf_size(leaf) <= with_leeway(full_size(leaf->shape)) + LEAF_MAX_COUNT) &&
           leaf_size(leaf) <= memory_size(leaf);
}
