/* value.h: what a key can hold, and what the store needs to know about each type.
 * Contract:  a value is a one-word handle to a body that only its type's module understands.
 *            A zeroed handle is the empty value, and a collection that loses its last element
 *            becomes zero again. Changing a value may move its body.
 * Threads:   no locking inside. Reading never changes a body. */
#pragma once
#include <stdint.h>

#include "base/slice.h"

/* Redis's core types. Each other type gets the next number when it is added: see type.h. */
enum value_type {
    TYPE_STRING,
    TYPE_LIST,
    TYPE_SET,
    TYPE_ZSET,
    TYPE_HASH,
    TYPE_STREAM,
    FIRST_EXTENSION_TYPE,
    MAX_TYPES = 64
};

// clang-format off
struct string { struct blob *body; };
struct list   { struct list_body *body; };
struct set    { struct set_body *body; };
struct zset   { struct zset_body *body; };
struct hash   { struct hash_body *body; };
struct stream { struct stream_body *body; };
// clang-format on

union value {
    void *body;
    struct string string;
    struct list list;
    struct set set;
    struct zset zset;
    struct hash hash;
    struct stream stream;
};

/* Defines an extension's handle, `struct name`. It may stand for a `union value` in memory. */
#define VALUE_HANDLE(name)                                                                         \
    struct __attribute__((may_alias)) name {                                                       \
        struct name##_body *body;                                                                  \
    }

/* Deadlines are Unix times in milliseconds, above zero, or one of these. */
enum { NO_DEADLINE = 0, KEEP_DEADLINE = -1 };

/* How far the compaction of a value has got, in its type's own terms. */
struct value_cursor {
    uint64_t major, minor;
};

/* These are never given an empty value. */
struct value_ops {
    const char *name;                           /* As TYPE reports it. */
    const char *(*encoding)(union value value); /* Redis's name for the nearest encoding. */
    void (*free)(union value value);
    union value (*copy)(union value value);
    size_t (*length)(union value value); /* Elements, or a string's bytes. */
    size_t (*blocks)(union value value); /* Roughly how many allocations it has, in O(1). */
    size_t (*memory)(union value value); /* In bytes, in O(1) or by sampling. */

    /* Makes a twin: a copy-on-write view of the value as it is now, for a snapshot to write once
     * and free, while another changes or frees the original. It shares the original's pieces, and a
     * change first copies the piece that it touches. A value has one twin at a time, and is not
     * compacted meanwhile. */
    union value (*twin)(union value value);

    /* Optional. Passes a bounded number of its blocks through memory_compact, and returns whether
     * there are more. The cursor starts zeroed. Any cursor is safe, whatever has changed since. */
    bool (*compact)(union value *value, struct value_cursor *cursor);

    /* Optional. Prefetches what a command on `member` will read; member.data is NULL for a command
     * that names none. Step 0 may read the body's first cache line, and each later step what the
     * one before prefetched. Returns whether another step would help. */
    bool (*prefetch)(union value value, struct slice member, unsigned step);
};
