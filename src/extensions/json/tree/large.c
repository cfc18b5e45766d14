#include "extensions/json/tree/large.h"

#include "base/hashing.h"
#include "extensions/json/tree/name_index.h"
#include "memory/buffer.h"
#include "memory/vector.h"

enum { FEW_MEMBERS = 8 }; /* Comparing this many names is as quick as hashing one. */

static const struct json_rope_traits array_traits = {1, large_share, large_duplicate,
                                                     large_release},
                                     object_traits = {2, large_share, large_duplicate,
                                                      large_release};

static bool is_object(const struct large *large) { return large->rope.traits == &object_traits; }

/* Visits entries in order. The rope must not change meanwhile. */
struct entries {
    const struct json_rope *rope;
    uint32_t position, end;
    struct json_run run; /* It starts at the entry at `position`. */
};

static struct entries entries_from(const struct json_rope *rope, uint32_t first, uint32_t end) {
    return (struct entries){rope, first - 1, end, {.count = 1}};
}

static struct entries entries_of(const struct large *large) {
    return entries_from(&large->rope, 0, large->rope.count);
}

static uint8_t *next_entry(struct entries *entries) {
    if (++entries->position >= entries->end) return NULL;
    if (--entries->run.count == 0)
        entries->run = json_rope_run(entries->rope, entries->position);
    else
        entries->run.at = (uint8_t *)packed_skip(entries->run.at, entries->rope->traits->stride);
    return entries->run.at;
}

static uint8_t *value_in(const struct large *large, uint8_t *entry) {
    return is_object(large) ? entry + packed_width(entry) : entry;
}

/* Ownership */

size_t large_memory(const uint8_t *at) {
    if (!packed_is_reference(at)) return 0;
    if (*at == TAG_LONG_STRING) return memory_size(packed_pointer(at));
    const struct large *large = large_of(at);
    return memory_size(large) + large->rope.memory + memory_size(large->index) +
           large->inner_memory;
}

static size_t memory_in(const uint8_t *at, size_t values) {
    size_t memory = 0;
    for (; values > 0; values--, at += packed_width(at)) memory += large_memory(at);
    return memory;
}

/* A long string and a large container both start with theirs. */
static struct refcount *owners_of(const uint8_t *reference) { return packed_pointer(reference); }

void large_share(uint8_t *at) {
    if (packed_is_reference(at)) refcount_add(owners_of(at));
}

void large_release(uint8_t *at) {
    if (!packed_is_reference(at) || !refcount_drop(owners_of(at), packed_pointer(at))) return;
    if (*at != TAG_LONG_STRING) {
        json_rope_free(&large_of(at)->rope);
        memory_free(large_of(at)->index);
    }
    stranded_free(packed_pointer(at));
}

static struct long_string *copy_string(const struct long_string *string) {
    struct long_string *copy = memory_alloc(memory_size(string));
    *copy = (struct long_string){.size = string->size};
    memcpy(copy->bytes, string->bytes, string->size);
    return copy;
}

static struct large *with_parts(const struct large *large, struct json_rope rope,
                                struct name_index *index) {
    return NEW(struct large, .length = large->length, .rope = rope, .index = index,
               .inner_memory = large->inner_memory);
}

void large_duplicate(uint8_t *at) {
    if (*at == TAG_LONG_STRING) {
        packed_set_pointer(at, copy_string(packed_pointer(at)));
    } else if (packed_is_reference(at)) {
        const struct large *large = large_of(at);
        void *index = large->index ? memory_copy(large->index, memory_size(large->index)) : NULL;
        packed_set_pointer(at, with_parts(large, json_rope_copy(&large->rope), index));
    }
}

static NOT_INLINE void unshare(uint8_t *reference) {
    void *copy;
    if (*reference == TAG_LONG_STRING) {
        copy = copy_string(packed_pointer(reference));
    } else {
        struct large *large = large_of(reference);
        copy = with_parts(large, json_rope_twin(&large->rope), large->index);
        large->index = NULL;
    }
    large_release(reference);
    packed_set_pointer(reference, copy);
}

static void *owned(uint8_t *reference) {
    if (UNLIKELY(refcount_is_shared(owners_of(reference)))) unshare(reference);
    return packed_pointer(reference);
}

struct large *large_own(uint8_t *reference) {
    ASSERT(*reference >= TAG_LARGE_ARRAY);
    return owned(reference);
}

void large_extend_string(uint8_t *reference, struct slice suffix) {
    struct long_string *string = owned(reference);
    size_t size = sizeof *string + string->size;
    string = packed_splice(string, size, size, 0, suffix);
    string->size += suffix.size;
    packed_set_pointer(reference, string);
}

/* Names */

static const uint8_t *find_by_hash(const struct large *object, struct slice name, uint64_t hash,
                                   uint32_t *position) {
    struct name_probe probe = name_probe_start(object->index, hash);
    while (name_probe_next(&probe, position)) {
        const uint8_t *entry = json_rope_run(&object->rope, *position).at;
        if (slice_equal(packed_string(entry), name)) return entry + packed_width(entry);
    }
    return NULL;
}

const uint8_t *large_find(const struct large *object, struct slice name, uint32_t *position) {
    if (object->rope.count > FEW_MEMBERS)
        return find_by_hash(object, name, hash_of(name), position);
    for (uint32_t first = 0; first < object->rope.count;) {
        struct json_run run = json_rope_run(&object->rope, first);
        const uint8_t *value = packed_find(run.at, run.count, name, position);
        if (value) {
            *position += first;
            return value;
        }
        first += run.count;
    }
    return NULL;
}

bool large_prefetch_member(const struct large *object, struct slice name, unsigned step) {
    struct name_probe probe = name_probe_start(object->index, hash_of(name));
    uint32_t position;
    if (step == 0)
        name_probe_prefetch(&probe);
    else if (name_probe_next(&probe, &position))
        json_rope_prefetch(&object->rope, position);
    return step == 0;
}

struct repeat {
    uint32_t first, again;
};
typedef VECTOR(struct repeat) repeats;

/* If names may be repeated, only each one's first position is indexed, and the others are listed.
 */
static void build_index(struct large *object, uint32_t positions, repeats *repeated) {
    memory_free(object->index);
    object->index = name_index_create(positions);
    struct entries entries = entries_of(object);
    for (uint8_t *entry; (entry = next_entry(&entries));) {
        if (*entry == TAG_HOLE) continue;
        uint64_t hash = hash_of(packed_string(entry));
        uint32_t first;
        if (repeated && find_by_hash(object, packed_string(entry), hash, &first))
            VECTOR_PUSH(repeated, (struct repeat){first, entries.position});
        else
            name_index_add(object->index, hash, entries.position);
    }
}

static void close_holes(struct large *object) {
    struct buffer members = {0};
    struct entries entries = entries_of(object);
    for (uint8_t *entry; (entry = next_entry(&entries));) {
        if (*entry == TAG_HOLE) continue;
        uint8_t *value = value_in(object, entry);
        large_share(entry);
        large_share(value);
        buffer_append(&members, packed_bytes(entry));
        buffer_append(&members, packed_bytes(value));
    }
    json_rope_free(&object->rope);
    json_rope_append(&object->rope, (const uint8_t *)members.data, object->length);
    buffer_free(&members);
}

/* It leaves room for half as many members again, so its cost is amortised. */
static void rebuild(struct large *object) {
    if (object->length < object->rope.count) close_holes(object);
    build_index(object, object->length + object->length / 2 + 1, NULL);
}

void large_tidy(struct large *large) {
    if (large->length < large->rope.count / 2) rebuild(large);
}

void large_restore_indexes(uint8_t *at) {
    if (*at < TAG_LARGE_ARRAY) return;
    struct large *large = large_own(at);
    if (is_object(large) && !large->index) build_index(large, large->rope.count, NULL);
    large->inner_memory = 0;
    for (uint32_t position = 0; position < large->rope.count;) {
        struct json_run run = json_rope_edit(&large->rope, position);
        position += run.count;
        for (size_t i = 0; i < run.count * large->rope.traits->stride; i++) {
            large_restore_indexes(run.at);
            large->inner_memory += large_memory(run.at);
            run.at += packed_width(run.at);
        }
    }
}

/* Entries */

void large_insert(struct large *large, uint32_t position, struct slice entry) {
    const uint8_t *at = (const uint8_t *)entry.data;
    if (is_object(large)) {
        if (!name_index_has_room(large->index, large->rope.count)) rebuild(large);
        position = large->rope.count;
        name_index_add(large->index, hash_of(packed_string(at)), position);
    }
    json_rope_insert(&large->rope, position, entry);
    large->inner_memory += memory_in(at, large->rope.traits->stride);
    large->length++;
}

static void leave_hole(struct large *object, uint32_t position) {
    static const uint8_t hole[] = {TAG_HOLE, TAG_HOLE};
    uint8_t *name = json_rope_edit(&object->rope, position).at, *value = value_in(object, name);
    name_index_remove(object->index, hash_of(packed_string(name)), position);
    large_release(name);
    large_release(value);
    json_rope_patch(&object->rope, position, 0, packed_width(name) + packed_width(value),
                    (struct slice){(const char *)hole, sizeof hole});
}

void large_remove(struct large *large, uint32_t position, uint32_t count) {
    ASSERT(count == 1 || !is_object(large));
    struct entries gone = entries_from(&large->rope, position, position + count);
    for (uint8_t *entry; large->inner_memory && (entry = next_entry(&gone));)
        large->inner_memory -= memory_in(entry, large->rope.traits->stride);
    large->length -= count;
    if (is_object(large))
        leave_hole(large, position);
    else
        json_rope_remove(&large->rope, position, count);
}

/* Swaps the two values, and then removes the later member. */
static void resolve_repeat(struct large *object, struct repeat repeat) {
    uint8_t values[2][PACKED_MAX_WIDTH];
    const uint32_t positions[] = {repeat.first, repeat.again};
    size_t name_width = packed_width(json_rope_run(&object->rope, repeat.first).at);
    for (size_t i = 0; i < 2; i++) {
        const uint8_t *value = json_rope_run(&object->rope, positions[i]).at + name_width;
        memcpy(values[i], value, packed_width(value));
    }
    for (size_t i = 0; i < 2; i++)
        json_rope_patch(&object->rope, positions[i], name_width, packed_width(values[i]),
                        packed_bytes(values[!i]));
    large_remove(object, repeat.again, 1);
}

void large_create(uint8_t *out, enum json_tag tag, const uint8_t *entries, uint32_t count) {
    const struct json_rope_traits *traits = tag == TAG_OBJECT ? &object_traits : &array_traits;
    struct large *large = NEW(struct large, .length = count, .rope.traits = traits,
                              .inner_memory = memory_in(entries, (size_t)count * traits->stride));
    json_rope_append(&large->rope, entries, count);
    if (is_object(large)) {
        repeats repeated = {0};
        build_index(large, count, &repeated);
        for (size_t i = 0; i < repeated.count; i++) resolve_repeat(large, repeated.items[i]);
        VECTOR_FREE(&repeated);
        large_tidy(large);
    }
    *out = tag == TAG_OBJECT ? TAG_LARGE_OBJECT : TAG_LARGE_ARRAY;
    packed_set_pointer(out, large);
}

/* Compaction
 *
 * The cursor is the way down to where the last step stopped. From its top bit, each container on
 * that way takes as many bits as its positions need. Where the bits run out, a step cannot stop. */

enum { CURSOR_BITS = 128, LEAVES_PER_STEP = 64 };

/* Returns whether it stopped short. `*way` is where to start, and then where to go on. */
static bool compact(uint8_t *at, __uint128_t *way, int bits_left, int64_t *quota) {
    packed_set_pointer(at, memory_compact(owned(at)));
    if (*at == TAG_LONG_STRING) return false;
    struct large *large = large_of(at);
    large->index = memory_compact(large->index);

    unsigned stride = large->rope.traits->stride;
    int bits = 32 - __builtin_clz(large->rope.count | 1);
    bool may_stop = bits <= bits_left;
    uint32_t position = may_stop ? (uint32_t)(*way >> (CURSOR_BITS - bits)) : 0;
    __uint128_t inner_way = may_stop ? *way << bits : 0;
    struct json_run run = {0};
    for (; position < large->rope.count; position++, run.count--, inner_way = 0) {
        if (run.count == 0) {
            run = json_rope_compact(&large->rope, position);
            --*quota;
        }
        bool stops = false;
        for (unsigned i = 0; i < stride && !stops; i++, run.at += packed_width(run.at))
            if (packed_is_reference(run.at))
                stops = compact(run.at, &inner_way, bits_left - bits, quota);
        if (!stops && (!may_stop || *quota > 0 || position + 1 == large->rope.count)) continue;
        *way = (__uint128_t)(position + !stops) << (CURSOR_BITS - bits);
        if (stops) *way |= inner_way >> bits;
        return true;
    }
    return false;
}

bool large_compact(uint8_t *at, struct value_cursor *cursor) {
    __uint128_t way = (__uint128_t)cursor->major << 64 | cursor->minor;
    if (!packed_is_reference(at) || !compact(at, &way, CURSOR_BITS, &(int64_t){LEAVES_PER_STEP}))
        return false;
    *cursor = (struct value_cursor){(uint64_t)(way >> 64), (uint64_t)way};
    return true;
}
