/* elements.h: a walk over a list, set, sorted set or hash that need not know which it is. */
#pragma once
#include "types/value.h"

/* Its slices last for the visit. */
struct collection_element {
    struct slice name; /* An element, a member or a field's name. */
    struct slice
        value; /* A score's text or a field's value. For the other types, `data` is NULL. */
    int64_t deadline_ms;
};

typedef void element_visitor(struct collection_element element, void *context);

/* Returns false, having visited nothing, for any other type. */
bool elements_each(enum value_type type, const union value *value, element_visitor *visit,
                   void *context);
