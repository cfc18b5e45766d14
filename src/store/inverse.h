/* inverse.h: how a handler lets an optimistic script undo its edit of a large value.
 *
 * The store copies a small value before its first edit, and keeps whatever is deleted or replaced,
 * so most commands need nothing. One whose row has CMD_HAS_INVERSES records, before each change
 * that it makes in place, how to take that change back. commands/common/inverses.h has the usual
 * ones. They are applied last first, each to the value as its change left it. */
#pragma once
#include "types/value.h"

struct inverse {
    void (*apply)(union value *value, const struct inverse *inverse);
    struct slice name, text; /* They are copied. A NULL `data` stays NULL. */
    union {
        int64_t number;
        double score;
        void *thing;
    };
    void (*release)(void *thing); /* Optional. It is called if `apply` is not. */
};
