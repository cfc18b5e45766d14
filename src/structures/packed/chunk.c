#include "structures/packed/chunk.h"

#include "base/cache.h"
#include "memory/memory.h"
#include "memory/stranded.h"

enum {
    CHEAP_TO_MOVE = 256, /* Up to this size, sliding the elements at each push is cheap. */
    SLACK_PARTS = 16,    /* A larger chunk slides only if that leaves 1/16 of it free. */
    SLACK_IGNORED = 32,
};

/* From the gap before the element to the gap after it. */
static size_t width_of(struct element element) {
    return element.size + 1 + (element.code == ELEMENT_LONG ? 2 * sizeof(uint32_t) : 0);
}

static size_t used_bytes(const struct chunk *chunk) { return chunk_size(chunk) - sizeof *chunk; }

static size_t capacity_of(const struct chunk *chunk) {
    return chunk->capacity ? chunk->capacity : used_bytes(chunk);
}

static size_t room_at(const struct chunk *chunk, enum end end) {
    return end == FRONT ? chunk->first : capacity_of(chunk) - chunk->last - 1;
}

static size_t offset_of(const struct chunk *chunk, struct gap gap) {
    return (size_t)(gap.at - chunk->bytes);
}

static uint8_t code_after(struct gap gap) { return *gap.at ^ gap.code_before; }

static struct gap skip(const struct chunk *chunk, enum end origin, size_t count) {
    struct gap gap = chunk_end(chunk, origin);
    while (count--) gap_step(&gap, origin);
    return gap;
}

struct gap chunk_seek(const struct chunk *chunk, size_t index) {
    size_t after = chunk->count - index;
    return index <= after ? skip(chunk, FRONT, index) : skip(chunk, BACK, after);
}

bool chunk_contains(const struct chunk *chunk, struct element element) {
    struct gap gap = chunk_end(chunk, FRONT);
    for (size_t left = chunk->count; left > 0; left--)
        if (element_equal(gap_step(&gap, FRONT), element)) return true;
    return false;
}

/* Owners */

/* Only an owner can add an owner, so false stays false. The load acquires, so the former owners'
 * reads happen before the caller's changes. */
static bool is_shared(const struct chunk *chunk) {
    return atomic_load_explicit(&chunk->sharers, memory_order_acquire) > 0;
}

struct chunk *chunk_share(struct chunk *chunk) {
    enum { MOST_SHARERS = UINT16_MAX / 2 }; /* Threads that pass this at once cannot overflow. */
    if (chunk->sharers >= MOST_SHARERS) return chunk_copy(chunk);
    chunk->sharers++;
    return chunk;
}

void chunk_release(struct chunk *chunk) {
    size_t size = is_shared(chunk) ? memory_size(chunk) : 0;
    if (size && chunk->sharers-- > 0)
        stranded_add(size);
    else
        stranded_free(chunk);
}

struct chunk *chunk_compact(struct chunk *chunk) {
    return is_shared(chunk) ? chunk : memory_compact(chunk);
}

/* Space */

/* Allocates a chunk, whose capacity includes the allocator's rounding. The caller sets the other
 * fields. */
static struct chunk *allocate(size_t size) {
    struct chunk *chunk = memory_alloc(size);
    if (size < CHUNK_MAX_LIMIT) size = MIN(memory_size(chunk), CHUNK_MAX_LIMIT);
    chunk->capacity = size <= CHUNK_MAX_LIMIT ? (uint16_t)(size - sizeof *chunk) : 0;
    atomic_init(&chunk->sharers, 0);
    return chunk;
}

/* Puts the elements of `source`, which may be `chunk` itself, at an offset. */
static struct chunk *place(struct chunk *chunk, size_t first, const struct chunk *source) {
    size_t used = used_bytes(source);
    memmove(chunk->bytes + first, source->bytes + source->first, used);
    chunk->count = source->count;
    chunk->first = (uint16_t)first;
    chunk->last = (uint32_t)(first + used - 1);
    return chunk;
}

static void reallocate(struct chunk **chunk, size_t size) {
    struct chunk *old = *chunk;
    *chunk = place(allocate(size), 0, old);
    chunk_release(old);
}

static COLD void unshare(struct chunk **chunk) {
    struct chunk *old = *chunk;
    *chunk = place(allocate(sizeof *old + capacity_of(old)), old->first, old);
    chunk_release(old);
}

/* Copy-on-write: returns a chunk that only the caller owns. */
static inline struct chunk *own(struct chunk **chunk) {
    if (UNLIKELY(is_shared(*chunk))) unshare(chunk);
    return *chunk;
}

struct chunk *chunk_copy(const struct chunk *chunk) {
    return place(allocate(chunk_size(chunk)), 0, chunk);
}

void chunk_shrink(struct chunk **chunk, size_t parts) {
    size_t used = used_bytes(*chunk);
    if (capacity_of(*chunk) - used > used / parts + SLACK_IGNORED)
        reallocate(chunk, chunk_size(*chunk));
}

/* Frees `width` bytes at one end, by sliding the elements or moving them to a larger chunk. */
static bool make_room(struct chunk **chunk, enum end end, size_t width, size_t size_limit) {
    struct chunk *old = *chunk, *roomy = old;
    size_t needed = chunk_size(old) + width, size = sizeof *old + old->capacity;
    size_t wanted = needed + (needed > CHEAP_TO_MOVE ? needed / SLACK_PARTS : 0);
    if (wanted > size) {
        if (size >= size_limit) return false;
        wanted = MAX(wanted, size + size / 8);
        roomy = allocate(MIN(wanted, size_limit));
    }
    /* The other end keeps up to half, so that pushes at both ends do not slide to and fro. */
    size_t used = used_bytes(old), spare = roomy->capacity - used - width;
    size_t kept = MIN(room_at(old, end_opposite(end)), spare / 2);
    *chunk = place(roomy, end == BACK ? kept : roomy->capacity - used - kept, old);
    if (roomy != old) memory_free(old);
    return true;
}

static inline bool reserve(struct chunk **chunk, enum end end, size_t width,
                           struct chunk_limit limit) {
    if ((*chunk)->count >= limit.count || chunk_size(*chunk) + width > limit.size) return false;
    return LIKELY(room_at(own(chunk), end) >= width) || make_room(chunk, end, width, limit.size);
}

/* Adding */

/* Writes an element and the gaps on both its sides. */
static inline void write_element(uint8_t *at, uint8_t before, struct element element,
                                 uint8_t after) {
    uint8_t code = element.code;
    uint32_t size = element.size;
    size_t margin = code == ELEMENT_LONG ? sizeof size : 0;
    *at++ = before ^ code;
    if (margin) {
        memcpy(at, &size, sizeof size);
        memcpy(at + margin + size, &size, sizeof size);
    }
    memcpy(at + margin, element.data, size);
    at[size + 2 * margin] = code ^ after;
}

/* Inserts an element at the gap. It uses the room at `end`, by moving what lies between the gap and
 * that end. */
static inline void fill(struct chunk *chunk, struct gap gap, enum end end, struct element element) {
    uint32_t width = (uint32_t)width_of(element);
    uint8_t *bytes = chunk->bytes, after = code_after(gap);
    size_t at = offset_of(chunk, gap);
    if (end == FRONT) {
        if (at > chunk->first)
            memmove(bytes + chunk->first - width, bytes + chunk->first, at - chunk->first);
        chunk->first -= width;
        at -= width;
    } else {
        if (at < chunk->last) memmove(bytes + at + 1 + width, bytes + at + 1, chunk->last - at);
        chunk->last += width;
    }
    write_element(bytes + at, gap.code_before, element, after);
    chunk->count++;
}

struct chunk *chunk_create(struct element element, size_t size, enum end growing) {
    REQUIRE(element.size <= CHUNK_MAX_ELEMENT);
    size_t width = width_of(element), needed = sizeof(struct chunk) + width + 1;
    struct chunk *chunk = allocate(MAX(size, needed));
    chunk->count = 1;
    chunk->first =
        growing == FRONT && chunk->capacity ? (uint16_t)(chunk->capacity - width - 1) : 0;
    chunk->last = (uint32_t)(chunk->first + width);
    write_element(chunk->bytes + chunk->first, 0, element, 0);
    return chunk;
}

bool chunk_push(struct chunk **chunk, enum end end, struct element element,
                struct chunk_limit limit) {
    if (!reserve(chunk, end, width_of(element), limit)) return false;
    fill(*chunk, chunk_end(*chunk, end), end, element);
    return true;
}

bool chunk_insert(struct chunk **chunk, size_t index, struct element element,
                  struct chunk_limit limit) {
    size_t width = width_of(element);
    enum end end = 2 * index < (*chunk)->count ? FRONT : BACK;
    if (room_at(*chunk, end) < width && room_at(*chunk, end_opposite(end)) >= width)
        end = end_opposite(end);
    if (!reserve(chunk, end, width, limit)) return false;
    fill(*chunk, chunk_seek(*chunk, index), end, element);
    return true;
}

bool chunk_overwrite(struct chunk *chunk, size_t index, struct element element) {
    struct gap gap = chunk_seek(chunk, index);
    struct element old = gap_step(&gap, FRONT);
    if (old.code != element.code || old.size != element.size || is_shared(chunk)) return false;
    memcpy((char *)old.data, element.data, element.size);
    return true;
}

/* Removing */

/* Removes the `count` elements between two gaps by moving the shorter side. Returns the joint. */
static inline struct gap erase(struct chunk *chunk, struct gap from, struct gap to, size_t count) {
    uint8_t *bytes = chunk->bytes, joint = from.code_before ^ code_after(to);
    size_t at = offset_of(chunk, from);
    uint32_t width = (uint32_t)(to.at - from.at);
    size_t before = at - chunk->first, after = chunk->last - at - width;
    if (before < after) {
        if (before) memmove(bytes + chunk->first + width, bytes + chunk->first, before);
        chunk->first += width;
        at += width;
    } else {
        if (after) memmove(bytes + at + 1, bytes + at + 1 + width, after);
        chunk->last -= width;
    }
    bytes[at] = joint;
    chunk->count -= (uint16_t)count;
    return (struct gap){bytes + at, from.code_before};
}

/* Removes every element, without first copying those that are shared. */
static void discard(struct chunk **chunk) {
    chunk_release(*chunk);
    *chunk = NULL;
}

static inline void erase_end(struct chunk *chunk, enum end end, size_t count) {
    struct gap gap = chunk_seek(chunk, end == FRONT ? count : chunk->count - count);
    size_t at = offset_of(chunk, gap);
    chunk->bytes[at] = end == FRONT ? code_after(gap) : gap.code_before;
    if (end == FRONT)
        chunk->first = (uint16_t)at;
    else
        chunk->last = (uint32_t)at;
    chunk->count -= (uint16_t)count;
}

static void erase_one(struct chunk *chunk, size_t index) {
    struct gap from = chunk_seek(chunk, index), to = from;
    gap_step(&to, FRONT);
    erase(chunk, from, to, 1);
}

static size_t erase_equal(struct chunk *chunk, enum end origin, struct element element,
                          size_t most) {
    struct gap gap = chunk_end(chunk, origin);
    size_t removed = 0;
    for (size_t left = chunk->count; left > 0 && removed < most; left--) {
        struct gap behind = gap;
        if (!element_equal(gap_step(&gap, origin), element)) continue;
        gap = origin == FRONT ? erase(chunk, behind, gap, 1) : erase(chunk, gap, behind, 1);
        removed++;
    }
    return removed;
}

void chunk_drop(struct chunk **chunk, enum end end, size_t count) {
    if (count == (*chunk)->count)
        discard(chunk);
    else
        erase_end(own(chunk), end, count);
}

void chunk_remove(struct chunk **chunk, size_t index) {
    if ((*chunk)->count == 1)
        discard(chunk);
    else
        erase_one(own(chunk), index);
}

size_t chunk_remove_equal(struct chunk **chunk, enum end origin, struct element element,
                          size_t most) {
    size_t count = (*chunk)->count;
    bool looks_first = count == 1 || is_shared(*chunk); /* So as to copy nothing in vain. */
    if (most == 0 || (looks_first && !chunk_contains(*chunk, element))) return 0;
    size_t removed = count == 1 ? 1 : erase_equal(own(chunk), origin, element, most);
    if (removed == count) discard(chunk);
    return removed;
}

/* Splitting and merging */

struct chunk *chunk_split(struct chunk **whole, size_t index) {
    struct chunk *chunk = own(whole);
    struct gap gap = chunk_seek(chunk, index);
    size_t width = chunk->last - offset_of(chunk, gap);
    struct chunk *tail = allocate(sizeof *tail + width + 1);
    tail->count = (uint16_t)(chunk->count - index);
    tail->first = 0;
    tail->last = (uint32_t)width;
    tail->bytes[0] = code_after(gap);
    memcpy(tail->bytes + 1, gap.at + 1, width);
    erase(chunk, gap, chunk_end(chunk, BACK), tail->count);
    return tail;
}

void chunk_merge(struct chunk **chunk, struct chunk *next) {
    uint32_t width = next->last - next->first;
    size_t size = chunk_size(*chunk) + width;
    if (room_at(*chunk, BACK) < width || is_shared(*chunk)) reallocate(chunk, size);
    uint8_t *joint = (*chunk)->bytes + (*chunk)->last;
    *joint ^= next->bytes[next->first];
    memcpy(joint + 1, next->bytes + next->first + 1, width);
    (*chunk)->last += width;
    (*chunk)->count += next->count;
    chunk_release(next);
}

void chunk_prefetch_end(const struct chunk *chunk, enum end end) {
    enum { REACH = 24 }; /* A short element on either side of the gap may be in the next line. */
    size_t at = end == FRONT ? chunk->first : chunk->last;
    cache_fetch(chunk->bytes + (at > REACH ? at - REACH : 0));
    cache_fetch(chunk->bytes + MIN(at + REACH, chunk->capacity));
}

bool chunk_is_valid(const struct chunk *chunk) {
    if (!chunk->count || chunk->first >= chunk->last || chunk->last >= capacity_of(chunk))
        return false;
    struct gap back = skip(chunk, FRONT, chunk->count), front = skip(chunk, BACK, chunk->count);
    return offset_of(chunk, back) == chunk->last && code_after(back) == 0 &&
           offset_of(chunk, front) == chunk->first && front.code_before == 0;
}
