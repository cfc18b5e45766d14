/* value.h: reads a value inside a JSON document.
 * Contract: a value is a view. It and its strings last until the document changes.
 * Threads:  reading changes nothing, so any number of readers may share a document. */
#pragma once
#include <stdint.h>

#include "base/slice.h"

enum {
    JSON_MAX_DEPTH = 127, /* Of containers inside one another. */
    JSON_MAX_CHILDREN = 1 << 30,
    JSON_MAX_STRING = 512 << 20,
};

enum json_kind {
    JSON_KIND_NULL,
    JSON_KIND_BOOLEAN,
    JSON_KIND_INTEGER,
    JSON_KIND_REAL,
    JSON_KIND_STRING,
    JSON_KIND_ARRAY,
    JSON_KIND_OBJECT,
};

struct json_value {
    const uint8_t *at; /* NULL stands for no value. */
};

enum json_kind json_kind_of(struct json_value value);

static inline bool json_kind_is_number(enum json_kind kind) {
    return kind == JSON_KIND_INTEGER || kind == JSON_KIND_REAL;
}
static inline bool json_kind_is_container(enum json_kind kind) { return kind >= JSON_KIND_ARRAY; }

/* Each of these needs a value of its kind. */

bool json_boolean_of(struct json_value value);
__int128_t json_integer_of(struct json_value value);  /* From INT64_MIN to UINT64_MAX. */
double json_number_of(struct json_value value);       /* A real or an integer. It is finite. */
struct slice json_string_of(struct json_value value); /* Valid UTF-8. */
size_t json_length_of(struct json_value container);

/* A child's position is an element's index. Members' positions rise in order, and may have gaps. */
struct json_value json_child_at(struct json_value container, uint32_t position);
struct json_value json_member(struct json_value object, struct slice name, uint32_t *position);

/* Visits a container's children in order:
 *
 *     for (struct json_walk walk = json_walk_of(object); json_walk_next(&walk);)
 *         use(walk.name, walk.value);
 */
struct json_walk {
    struct json_value value;
    struct slice name; /* Of a member. */
    uint32_t position;

    uint32_t left; /* In the run of entries at `next`. */
    const uint8_t *next;
    const struct json_rope *rope;
    bool has_names;
};

struct json_walk json_walk_of(struct json_value container);
struct json_walk json_walk_from(struct json_value array, uint32_t index); /* Up to its length. */
bool json_walk_next(struct json_walk *walk);

/* Orders two numbers exactly, whatever their kinds: below, at or above zero. */
int json_compare_numbers(struct json_value a, struct json_value b);

/* Members may be in any order. Only a loose comparison takes 1 and 1.0 as equal. */
enum json_strictness { JSON_STRICTLY, JSON_LOOSELY };
bool json_are_equal(struct json_value a, struct json_value b, enum json_strictness strictness);

size_t json_memory_of(struct json_value value); /* In bytes, with all that is inside it. O(1). */
