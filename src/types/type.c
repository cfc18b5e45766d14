#include "types/type.h"

#include "base/macros.h"

static const struct type_descriptor *types[MAX_TYPES];
static unsigned count = FIRST_EXTENSION_TYPE;

void type_add(struct type_descriptor *type) {
    if (type->id == NEXT_TYPE) type->id = count++;
    REQUIRE(type->id < MAX_TYPES && !types[type->id]);
    types[type->id] = type;
}

unsigned type_count(void) { return count; }
const struct type_descriptor *type_of(enum value_type id) { return types[id]; }
const struct value_ops *value_ops_of(enum value_type id) { return types[id]->ops; }
