#include "extensions/json/tree/value.h"

#include "extensions/json/tree/large.h"

enum json_kind json_kind_of(struct json_value value) {
    static const uint8_t kinds[256] = {
        [0 ... TAG_SMALL - 1] = JSON_KIND_STRING,
        [TAG_SMALL... TAG_UNSIGNED] = JSON_KIND_INTEGER,
        [TAG_DECIMAL... TAG_DOUBLE] = JSON_KIND_REAL,
        [TAG_FALSE... TAG_TRUE] = JSON_KIND_BOOLEAN,
        [TAG_STRING] = JSON_KIND_STRING,
        [TAG_ARRAY] = JSON_KIND_ARRAY,
        [TAG_OBJECT] = JSON_KIND_OBJECT,
        [TAG_LONG_STRING] = JSON_KIND_STRING,
        [TAG_LARGE_ARRAY] = JSON_KIND_ARRAY,
        [TAG_LARGE_OBJECT] = JSON_KIND_OBJECT,
    };
    return kinds[*value.at];
}

bool json_boolean_of(struct json_value value) { return *value.at == TAG_TRUE; }
__int128_t json_integer_of(struct json_value value) { return packed_get_integer(value.at); }
struct slice json_string_of(struct json_value value) {
    return packed_string(value.at);
}

double json_number_of(struct json_value value) {
    return *value.at < TAG_DECIMAL ? (double)packed_get_integer(value.at)
                                   : packed_get_real(value.at);
}

size_t json_length_of(struct json_value container) {
    return packed_is_reference(container.at) ? large_of(container.at)->length
                                             : packed_count(container.at);
}

size_t json_memory_of(struct json_value value) {
    return packed_width(value.at) + large_memory(value.at);
}

/* Children */

struct json_value json_child_at(struct json_value container, uint32_t position) {
    unsigned stride = packed_stride(container.at);
    const uint8_t *entry = packed_is_reference(container.at)
                               ? json_rope_run(&large_of(container.at)->rope, position).at
                               : packed_skip(packed_entries(container.at), position * stride);
    return (struct json_value){packed_skip(entry, stride - 1)};
}

struct json_value json_member(struct json_value object, struct slice name, uint32_t *position) {
    if (packed_is_reference(object.at))
        return (struct json_value){large_find(large_of(object.at), name, position)};
    return (struct json_value){
        packed_find(packed_entries(object.at), packed_count(object.at), name, position)};
}

struct json_walk json_walk_from(struct json_value array, uint32_t index) {
    struct json_walk walk = {.position = index - 1, .has_names = packed_stride(array.at) == 2};
    if (packed_is_reference(array.at)) {
        walk.rope = &large_of(array.at)->rope;
    } else {
        walk.next = packed_skip(packed_entries(array.at), index);
        walk.left = packed_count(array.at) - index;
    }
    return walk;
}

struct json_walk json_walk_of(struct json_value container) {
    return json_walk_from(container, 0);
}

bool json_walk_next(struct json_walk *walk) {
    do {
        walk->position++;
        if (walk->left == 0) {
            if (!walk->rope || walk->position >= walk->rope->count) return false;
            struct json_run run = json_rope_run(walk->rope, walk->position);
            walk->next = run.at;
            walk->left = run.count;
        }
        const uint8_t *at = walk->next;
        if (walk->has_names) {
            if (*at != TAG_HOLE) walk->name = packed_string(at);
            at += packed_width(at);
        }
        walk->value.at = at;
        walk->next = at + packed_width(at);
        walk->left--;
    } while (*walk->value.at == TAG_HOLE);
    return true;
}

/* Comparing */

/* It has 64 bits of precision or more, so it holds any integer and any double. */
static long double exact_number(struct json_value value) {
    if (json_kind_of(value) == JSON_KIND_REAL) return json_number_of(value);
    __int128_t integer = json_integer_of(value);
    return integer < 0 ? (long double)(int64_t)integer : (long double)(uint64_t)integer;
}

int json_compare_numbers(struct json_value a, struct json_value b) {
    long double first = exact_number(a), second = exact_number(b);
    return (first > second) - (first < second);
}

static bool have_equal_children(struct json_value a, struct json_value b,
                                enum json_strictness strictness) {
    if (json_length_of(a) != json_length_of(b)) return false;
    struct json_walk ours = json_walk_of(a), theirs = json_walk_of(b);
    while (json_walk_next(&ours) && json_walk_next(&theirs)) {
        struct json_value other = theirs.value;
        if (ours.has_names && !slice_equal(ours.name, theirs.name))
            other = json_member(b, ours.name, &(uint32_t){0});
        if (!other.at || !json_are_equal(ours.value, other, strictness)) return false;
    }
    return true;
}

bool json_are_equal(struct json_value a, struct json_value b, enum json_strictness strictness) {
    enum json_kind kind = json_kind_of(a), other_kind = json_kind_of(b);
    if (json_kind_is_number(kind) && json_kind_is_number(other_kind))
        return (kind == other_kind || strictness == JSON_LOOSELY) && !json_compare_numbers(a, b);
    if (kind != other_kind) return false;
    if (kind == JSON_KIND_STRING) return slice_equal(json_string_of(a), json_string_of(b));
    return json_kind_is_container(kind) ? have_equal_children(a, b, strictness) : *a.at == *b.at;
}
