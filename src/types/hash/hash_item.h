/* hash_item.h: one field of a large hash, in one allocation. For hash.c alone.
 *
 *   | header: 2 | [name size: 8] | [value size: 8] | name | value | [deadline: 8] |
 *
 * A size is written out only when it does not fit its bits in the header.
 * Ownership: free an item with memory_free. */
#pragma once
#include "types/hash/hash.h"

struct hash_item;

extern const struct table_traits hash_item_traits;

struct field hash_item_read(const struct hash_item *item);

/* These consume the item and return its successor, which has the same address if the size allows.
 * The first makes a new item from NULL. */
struct hash_item *hash_item_write(struct hash_item *item, struct field field);
struct hash_item *hash_item_with_deadline(struct hash_item *item, int64_t deadline_ms);
