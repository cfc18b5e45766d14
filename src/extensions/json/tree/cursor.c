/* The way to any value leads through large containers, and then through packed ones:
 *
 *   body --> large --> large --> [ packed [ packed [ value ] ] ]
 *
 * The outermost packed value is the *anchor*. It lies in a leaf of the last large container, or is
 * the body. A change inside it is a splice of that block, and a new width for each packed container
 * around it. If the anchor would then be too wide it becomes large, and its child is the anchor. */
#include "extensions/json/tree/cursor.h"

#include "extensions/json/tree/large.h"

static const uint8_t zero[] = {TAG_SMALL}, empty_array[] = {TAG_ARRAY, 4, 0, 0},
                     empty_object[] = {TAG_OBJECT, 4, 0, 0};

/* Moving */

void json_cursor_start(struct json_cursor *cursor, struct json *json) {
    cursor->json = json;
    cursor->depth = 0;
    cursor->is_stale = false;
    cursor->values[0] = json_root(json);
}

void json_cursor_go(struct json_cursor *cursor, const uint32_t *positions, unsigned depth) {
    for (unsigned i = 0; i < depth; i++) cursor->positions[i] = positions[i];
    cursor->depth = depth;
    cursor->is_stale = true;
}

struct json_value json_cursor_value(struct json_cursor *cursor) {
    if (cursor->is_stale) {
        cursor->values[0] = json_root(cursor->json);
        for (unsigned i = 0; i < cursor->depth; i++)
            cursor->values[i + 1] = json_child_at(cursor->values[i], cursor->positions[i]);
        cursor->is_stale = false;
    }
    return cursor->values[cursor->depth];
}

/* The way down */

/* A cursor's way as far as its anchor, or its value if that is a reference. No twin shares it. */
struct way {
    struct json_cursor *cursor;
    unsigned depth;
    uint8_t *entry, *anchor;
    struct large *holders[JSON_MAX_DEPTH];
};

static void open_way(struct way *way, struct json_cursor *cursor) {
    way->cursor = cursor;
    way->entry = way->anchor = (uint8_t *)cursor->json->body;
    unsigned depth = 0;
    for (; depth < cursor->depth && packed_is_reference(way->anchor); depth++) {
        bool has_name = packed_stride(way->anchor) == 2;
        struct large *holder = way->holders[depth] = large_own(way->anchor);
        way->entry = json_rope_edit(&holder->rope, cursor->positions[depth]).at;
        way->anchor = way->entry + (has_name ? packed_width(way->entry) : 0);
    }
    way->depth = depth;
    cursor->is_stale = true;
}

/* Tells the first `holders` containers on the way that what they refer to has changed in size. */
static void count_memory(struct way *way, unsigned holders, size_t before, size_t after) {
    for (unsigned i = 0; i < holders; i++) way->holders[i]->inner_memory += after - before;
}

static void splice_anchor(struct way *way, size_t width, size_t offset, size_t removed,
                          struct slice inserted) {
    if (removed == inserted.size) {
        memcpy(way->anchor + offset, inserted.data, removed);
    } else if (way->depth == 0) {
        way->cursor->json->body = packed_splice(way->anchor, width, offset, removed, inserted);
    } else {
        unsigned last = way->depth - 1;
        struct json_rope *rope = &way->holders[last]->rope;
        size_t before = rope->memory;
        json_rope_patch(rope, way->cursor->positions[last],
                        (size_t)(way->anchor - way->entry) + offset, removed, inserted);
        count_memory(way, last, before, rope->memory);
    }
}

/* It takes over the value's reference, if it is one. */
static void replace_anchor(struct way *way, const uint8_t *value) {
    size_t width = packed_width(way->anchor);
    if (packed_is_reference(way->anchor) || packed_is_reference(value)) {
        count_memory(way, way->depth, large_memory(way->anchor), large_memory(value));
        large_release(way->anchor);
    }
    splice_anchor(way, width, 0, width, packed_bytes(value));
}

static NOT_INLINE void enlarge_anchor(struct way *way) {
    uint8_t reference[PACKED_REFERENCE];
    large_create(reference, *way->anchor, packed_entries(way->anchor), packed_count(way->anchor));
    replace_anchor(way, reference);
}

/* Changes inside packed containers */

/* Bytes to replace in the packed container at some depth of a cursor's way. */
struct splice {
    unsigned depth;
    const uint8_t *at;
    size_t removed;
    struct slice inserted;
    int growth; /* In entries. */
    bool has_reference;
};

/* If the result cannot be packed, it enlarges the anchor instead, for the caller to try again. */
static bool try_splice(struct json_cursor *cursor, struct splice splice) {
    ASSERT(!cursor->is_stale);
    struct way way;
    open_way(&way, cursor);
    size_t width = packed_width(way.anchor), extra = splice.inserted.size - splice.removed;

    /* The cursor may still point into a twin's copy of the anchor, so only its offsets are used. */
    uintptr_t origin = (uintptr_t)cursor->values[way.depth].at;
    uint8_t *parent = way.anchor + ((uintptr_t)cursor->values[splice.depth].at - origin);
    if (splice.has_reference || width + extra > PACKED_MAX_WIDTH ||
        packed_count(parent) + splice.growth > PACKED_MAX_COUNT) {
        enlarge_anchor(&way);
        return false;
    }
    for (unsigned i = way.depth; i <= splice.depth; i++) {
        uint8_t *at = way.anchor + ((uintptr_t)cursor->values[i].at - origin);
        packed_set_header(at, packed_width(at) + extra,
                          packed_count(at) + (at == parent ? splice.growth : 0));
    }
    splice_anchor(&way, width, (uintptr_t)splice.at - origin, splice.removed, splice.inserted);
    return true;
}

/* Replacing */

static void put_value(struct json_cursor *cursor, const uint8_t *value) {
    for (;;) {
        const uint8_t *old = json_cursor_value(cursor).at;
        if (cursor->depth == 0 || packed_is_reference(cursor->values[cursor->depth - 1].at)) break;
        struct splice splice = {cursor->depth - 1, old, packed_width(old), packed_bytes(value),
                                .has_reference = packed_is_reference(value)};
        if (try_splice(cursor, splice)) return;
    }
    struct way way;
    open_way(&way, cursor);
    replace_anchor(&way, value);
}

static size_t copy_value(uint8_t *out, struct json_value value) {
    size_t width = packed_width(value.at);
    memcpy(out, value.at, width);
    large_duplicate(out);
    return width;
}

void json_replace(struct json_cursor *cursor, struct json_value value) {
    uint8_t reference[PACKED_REFERENCE];
    if (packed_is_reference(value.at)) {
        memcpy(reference, value.at, sizeof reference);
        large_duplicate(reference);
        value.at = reference;
    }
    put_value(cursor, value.at);
}

void json_move_out(struct json_cursor *cursor, struct buffer *out) {
    if (!packed_is_reference(json_cursor_value(cursor).at)) {
        buffer_append(out, packed_bytes(json_cursor_value(cursor).at));
        return;
    }
    struct way way;
    open_way(&way, cursor);
    buffer_append(out, packed_bytes(way.anchor));
    count_memory(&way, way.depth, large_memory(way.anchor), 0);
    splice_anchor(&way, PACKED_REFERENCE, 0, PACKED_REFERENCE,
                  (struct slice){(const char *)zero, sizeof zero});
}

void json_move_in(struct json_cursor *cursor, struct json_value value) {
    put_value(cursor, value.at);
}

void json_replace_boolean(struct json_cursor *cursor, bool boolean) {
    static const uint8_t booleans[] = {TAG_FALSE, TAG_TRUE};
    put_value(cursor, &booleans[boolean]);
}

bool json_clear(struct json_cursor *cursor) {
    struct json_value value = json_cursor_value(cursor);
    enum json_kind kind = json_kind_of(value);
    if (json_kind_is_container(kind) && json_length_of(value) > 0)
        put_value(cursor, kind == JSON_KIND_ARRAY ? empty_array : empty_object);
    else if (json_kind_is_number(kind) && json_number_of(value) != 0)
        put_value(cursor, zero);
    else
        return false;
    return true;
}

void json_extend_string(struct json_cursor *cursor, struct slice suffix) {
    const uint8_t *old = json_cursor_value(cursor).at;
    if (packed_is_reference(old)) {
        struct way way;
        open_way(&way, cursor);
        size_t before = large_memory(way.anchor);
        large_extend_string(way.anchor, suffix);
        count_memory(&way, way.depth, before, large_memory(way.anchor));
        return;
    }
    struct buffer string = {0};
    buffer_append(&string, packed_string(old));
    buffer_append(&string, suffix);
    uint8_t value[PACKED_MAX_WIDTH];
    packed_put_string(value, buffer_slice(&string));
    buffer_free(&string);
    put_value(cursor, value);
}

/* Adding and removing */

/* Brackets a change to the large container at a cursor. */
struct opening {
    struct way way;
    size_t memory;
};

static struct large *open_large(struct opening *opening, struct json_cursor *cursor) {
    open_way(&opening->way, cursor);
    opening->memory = large_memory(opening->way.anchor);
    return large_own(opening->way.anchor);
}

static void close_large(struct opening *opening) {
    struct way *way = &opening->way;
    count_memory(way, way->depth, opening->memory, large_memory(way->anchor));
}

static const uint8_t *entry_at(const uint8_t *container, uint32_t position) {
    if (position >= packed_count(container)) return container + packed_width(container);
    return packed_skip(packed_entries(container), position * packed_stride(container));
}

static void put_entry(struct json_cursor *cursor, uint32_t position, struct slice entry,
                      bool has_reference) {
    for (const uint8_t *at; !packed_is_reference(at = json_cursor_value(cursor).at);) {
        struct splice splice = {cursor->depth, entry_at(at, position), 0, entry, 1, has_reference};
        if (try_splice(cursor, splice)) return;
    }
    struct opening opening;
    large_insert(open_large(&opening, cursor), position, entry);
    close_large(&opening);
}

void json_insert_element(struct json_cursor *array, uint32_t index, struct json_value value) {
    uint8_t entry[PACKED_MAX_WIDTH];
    size_t width = copy_value(entry, value);
    put_entry(array, index, (struct slice){(char *)entry, width}, packed_is_reference(entry));
}

void json_add_member(struct json_cursor *object, struct slice new_name, struct json_value value) {
    uint8_t entry[2 * PACKED_MAX_WIDTH];
    size_t width = packed_put_string(entry, new_name);
    width += copy_value(entry + width, value);
    put_entry(object, UINT32_MAX, (struct slice){(char *)entry, width},
              packed_is_reference(entry) || packed_is_reference(value.at));
}

void json_remove_children(struct json_cursor *container, uint32_t position, uint32_t count) {
    const uint8_t *at = json_cursor_value(container).at;
    if (packed_is_reference(at)) {
        struct opening opening;
        large_remove(open_large(&opening, container), position, count);
        close_large(&opening);
        return;
    }
    const uint8_t *first = entry_at(at, position);
    size_t size = (size_t)(packed_skip(first, count * packed_stride(at)) - first);
    bool fits =
        try_splice(container, (struct splice){container->depth, first, size, S(""), -(int)count});
    ASSERT(fits);
}

void json_remove_newest_member(struct json_cursor *object) {
    const uint8_t *at = json_cursor_value(object).at;
    uint32_t count = packed_is_reference(at) ? large_of(at)->rope.count : packed_count(at);
    json_remove_children(object, count - 1, 1);
}

void json_tidy(struct json_cursor *container, size_t removals) {
    if (!removals || *json_cursor_value(container).at != TAG_LARGE_OBJECT) return;
    struct opening opening;
    large_tidy(open_large(&opening, container), removals);
    close_large(&opening);
}

/* Merging */

/* Returns whether it removed the member. */
static bool merge_member(struct json_cursor *object, struct slice name, struct json_value patch) {
    enum json_kind kind = json_kind_of(patch);
    uint32_t position;
    struct json_value member = json_member(json_cursor_value(object), name, &position);
    if (kind == JSON_KIND_NULL) {
        if (member.at) json_remove_children(object, position, 1);
    } else if (member.at) {
        json_cursor_enter(object, position, member);
        json_merge_patch(object, patch);
        json_cursor_leave(object);
    } else if (kind == JSON_KIND_OBJECT) {
        json_add_member(object, name, (struct json_value){empty_object});
        merge_member(object, name, patch); /* That leaves out the nulls inside it. */
    } else {
        json_add_member(object, name, patch);
    }
    return kind == JSON_KIND_NULL && member.at;
}

void json_merge_patch(struct json_cursor *cursor, struct json_value patch) {
    if (json_kind_of(patch) != JSON_KIND_OBJECT) {
        json_replace(cursor, patch);
        return;
    }
    if (json_kind_of(json_cursor_value(cursor)) != JSON_KIND_OBJECT)
        put_value(cursor, empty_object);
    size_t removals = 0;
    for (struct json_walk walk = json_walk_of(patch); json_walk_next(&walk);)
        removals += merge_member(cursor, walk.name, walk.value);
    json_tidy(cursor, removals);
}
