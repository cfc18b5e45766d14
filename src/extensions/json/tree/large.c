#include "extensions/json/tree/large.h"

#include "base/hashing.h"
#include "extensions/json/tree/name_index.h"
#include "memory/buffer.h"
#include "memory/vector.h"

enum {
    FEW_MEMBERS = 8, /* Comparing this many names is as quick as hashing one. */
    SWEEP_STEP = 64, /* The entries swept for each member that is added or removed. */
};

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
           memory_size(large->sweep.old_index) + large->inner_memory;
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
        memory_free(large_of(at)->sweep.old_index);
    }
    stranded_free(packed_pointer(at));
}

static struct long_string *copy_string(const struct long_string *string) {
    struct long_string *copy = memory_alloc(memory_size(string));
    *copy = (struct long_string){.size = string->size};
    memcpy(copy->bytes, string->bytes, string->size);
    return copy;
}

/* The copy has the original's own indexes, for the caller to copy or take. */
static struct large *with_rope(const struct large *large, struct json_rope rope) {
    return NEW(struct large, .length = large->length, .rope = rope, .index = large->index,
               .sweep = large->sweep, .inner_memory = large->inner_memory);
}

static struct name_index *copy_index(const struct name_index *index) {
    return index ? memory_copy(index, memory_size(index)) : NULL;
}

void large_duplicate(uint8_t *at) {
    if (*at == TAG_LONG_STRING) {
        packed_set_pointer(at, copy_string(packed_pointer(at)));
    } else if (packed_is_reference(at)) {
        struct large *copy = with_rope(large_of(at), json_rope_copy(&large_of(at)->rope));
        copy->index = copy_index(copy->index);
        copy->sweep.old_index = copy_index(copy->sweep.old_index);
        packed_set_pointer(at, copy);
    }
}

static NOT_INLINE void unshare(uint8_t *reference) {
    void *copy;
    if (*reference == TAG_LONG_STRING) {
        copy = copy_string(packed_pointer(reference));
    } else {
        struct large *large = large_of(reference);
        copy = with_rope(large, json_rope_twin(&large->rope));
        large->index = large->sweep.old_index = NULL;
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

/* Looks among the members from `first` on, whose positions are `shift` too high in the index. */
static const uint8_t *find_in(const struct large *object, struct name_probe probe, uint32_t first,
                              uint32_t shift, struct slice name, uint32_t *position) {
    while (name_probe_next(&probe, position)) {
        if (*position < first + shift) continue;
        *position -= shift;
        const uint8_t *entry = json_rope_run(&object->rope, *position).at;
        if (slice_equal(packed_string(entry), name)) return entry + packed_width(entry);
    }
    return NULL;
}

static const uint8_t *find_by_hash(const struct large *object, struct slice name, uint64_t hash,
                                   uint32_t *position) {
    const struct sweep *sweep = &object->sweep;
    const uint8_t *value =
        find_in(object, name_probe_start(object->index, hash), 0, 0, name, position);
    if (value || LIKELY(!sweep->old_index)) return value;
    return find_in(object, name_probe_start(sweep->old_index, hash), sweep->position, sweep->closed,
                   name, position);
}

/* Applies name_index_add or name_index_remove to whichever index has the member's position. */
static void reindex(struct large *object, const uint8_t *name, uint32_t position,
                    void (*change)(struct name_index *index, uint64_t hash, uint32_t position)) {
    const struct sweep *sweep = &object->sweep;
    uint64_t hash = hash_of(packed_string(name));
    if (sweep->old_index && position >= sweep->position)
        change(sweep->old_index, hash, position + sweep->closed);
    else
        change(object->index, hash, position);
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

/* Only each name's first position is indexed, and the others are listed. */
static void build_index(struct large *object, repeats *repeated) {
    object->index = name_index_create(object->rope.count);
    struct entries entries = entries_of(object);
    for (uint8_t *entry; (entry = next_entry(&entries));) {
        uint64_t hash = hash_of(packed_string(entry));
        uint32_t first;
        if (find_by_hash(object, packed_string(entry), hash, &first))
            VECTOR_PUSH(repeated, (struct repeat){first, entries.position});
        else
            name_index_add(object->index, hash, entries.position);
    }
}

/* Sweeping */

/* The new index is for at least `kept` entries, and for the members that may come meanwhile. */
static void start_sweep(struct large *object, uint32_t kept) {
    uint32_t newcomers = object->rope.count / (SWEEP_STEP - 1) + 1;
    object->sweep = (struct sweep){object->index};
    object->index = name_index_create(kept + newcomers);
}

static void sweep_on(struct large *object, size_t quota, bool closes_holes) {
    struct sweep *sweep = &object->sweep;
    struct json_run run = {0};
    for (; quota > 0 && sweep->position < object->rope.count; quota--) {
        if (run.count == 0) run = json_rope_run(&object->rope, sweep->position);
        if (*run.at == TAG_HOLE && closes_holes) {
            uint32_t holes = 1;
            while (holes < run.count && run.at[2 * (size_t)holes] == TAG_HOLE) holes++;
            json_rope_remove(&object->rope, sweep->position, holes);
            sweep->closed += holes;
            run.count = 0;
            continue;
        }
        if (*run.at != TAG_HOLE)
            name_index_add(object->index, hash_of(packed_string(run.at)), sweep->position);
        sweep->position++;
        run = (struct json_run){(uint8_t *)packed_skip(run.at, 2), run.count - 1};
    }
    if (sweep->position < object->rope.count) return;
    memory_free(sweep->old_index);
    *sweep = (struct sweep){0};
}

static void make_room_in_index(struct large *object) {
    uint32_t count = object->rope.count;
    if (!object->sweep.old_index && name_index_is_crowded(object->index))
        start_sweep(object, count + count / 2);
    if (object->sweep.old_index) sweep_on(object, SWEEP_STEP, false);
}

void large_tidy(struct large *object, size_t removals) {
    size_t quota = removals * SWEEP_STEP;
    if (object->sweep.old_index) sweep_on(object, quota, true);
    uint32_t length = object->length, count = object->rope.count;
    if (object->sweep.old_index || length >= count / 2) return;
    /* If this does not finish the sweep, additions may, and they leave the holes in place. */
    start_sweep(object, quota >= count ? length + length / 2 : count);
    sweep_on(object, quota, true);
}

/* Entries */

void large_insert(struct large *large, uint32_t position, struct slice entry) {
    const uint8_t *at = (const uint8_t *)entry.data;
    if (is_object(large)) {
        make_room_in_index(large);
        position = large->rope.count;
        reindex(large, at, position, name_index_add);
    }
    json_rope_insert(&large->rope, position, entry);
    large->inner_memory += memory_in(at, large->rope.traits->stride);
    large->length++;
}

static void leave_hole(struct large *object, uint32_t position) {
    static const uint8_t hole[] = {TAG_HOLE, TAG_HOLE};
    uint8_t *name = json_rope_edit(&object->rope, position).at, *value = value_in(object, name);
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
        reindex(large, json_rope_run(&large->rope, position).at, position, name_index_remove);
    if (is_object(large) && position + 1 < large->rope.count)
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
        build_index(large, &repeated);
        for (size_t i = 0; i < repeated.count; i++) resolve_repeat(large, repeated.items[i]);
        large_tidy(large, repeated.count);
        VECTOR_FREE(&repeated);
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
    large->sweep.old_index = memory_compact(large->sweep.old_index);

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
