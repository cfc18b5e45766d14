/* name_order.h: numbers in the order of their names, which their owner keeps. It takes about six
 * bytes for each, in sorted runs of up to 256.
 * Contract: a zeroed order is empty. Names are distinct. A search takes O(log n). */
#pragma once
#include "memory/vector.h"

struct naming {
    struct slice (*name_of)(const void *owner, uint32_t number);
    const void *owner;
};

struct name_order {
    VECTOR(struct name_run *) runs;
    size_t run_bytes;
};

/* While these run, the number has its name. */
void name_order_add(struct name_order *order, struct naming naming, uint32_t number);
void name_order_remove(struct name_order *order, struct naming naming, uint32_t number);
void name_order_renumber(struct name_order *order, struct naming naming, uint32_t from,
                         uint32_t to);

void name_order_clear(struct name_order *order);
size_t name_order_memory(const struct name_order *order);
void name_order_compact(struct name_order *order, size_t run); /* Any number is safe. */

/* Walks an order that does not change meanwhile. {0} is its start. */
struct name_walk {
    size_t run, slot;
};
/* The place of the first name that is not below `name`. */
struct name_walk name_order_seek(const struct name_order *order, struct naming naming,
                                 struct slice name);
bool name_order_next(const struct name_order *order, struct name_walk *walk, uint32_t *number);
