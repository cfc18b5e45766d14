/* set_layout.h: how a set is stored. Only the set type's own files include this.
 * The handle's two low bits name the encoding, and the others are the structure's address. */
#pragma once
#include "structures/packed/pack.h"
#include "types/set/set.h"

enum set_encoding { SET_INTSET, SET_PACK, SET_TABLE }; /* The empty set is the empty intset. */
enum { SET_ENCODING_BITS = 3 };

static inline enum set_encoding set_encoding(const struct set *set) {
    return (enum set_encoding)((uintptr_t)set->body & SET_ENCODING_BITS);
}

static inline void *set_structure(const struct set *set) {
    return (void *)((uintptr_t)set->body & ~(uintptr_t)SET_ENCODING_BITS);
}

/* An item of the table is a length and then the bytes. The length takes one byte below
 * SET_ITEM_LONG, and otherwise that byte and a size_t. */
enum { SET_ITEM_LONG = 255 };

static inline struct slice set_item_member(const void *item) {
    const char *bytes = (const char *)item + 1;
    size_t size = *(const unsigned char *)item;
    if (size < SET_ITEM_LONG) return (struct slice){bytes, size};
    memcpy(&size, bytes, sizeof size);
    return (struct slice){bytes + sizeof size, size};
}
