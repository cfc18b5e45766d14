/* vector.h: a growing array of any type. A zeroed vector is empty and owns nothing.
 *
 *     VECTOR(int) primes = {0};
 *     VECTOR_PUSH(&primes, 2);
 *     VECTOR_FREE(&primes);
 */
#pragma once
#include "base/macros.h"
#include "memory/memory.h"

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

#define VECTOR_PUSH(vector, ...)                                                                   \
    ((vector)->items = vector_make_room((vector)->items, (vector)->count, &(vector)->capacity,     \
                                        sizeof(__typeof__(*(vector)->items))),                     \
     (vector)->items[(vector)->count] = (__VA_ARGS__), (void)(vector)->count++)

#define VECTOR_FREE(vector)                                                                        \
    (memory_free((vector)->items), (vector)->items = NULL, (void)((vector)->count = 0),            \
     (void)((vector)->capacity = 0))

static inline void *vector_make_room(void *items, size_t count, size_t *capacity, size_t size) {
    if (LIKELY(count < *capacity)) return items;
    *capacity = MAX(*capacity * 2, 8);
    return memory_resize(items, *capacity * size);
}
