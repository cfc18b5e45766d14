/* type.h: one descriptor for each type of value, with all that the other layers need to know of it.
 * Threads: add every type before any thread starts. After that they are only read. */
#pragma once
#include "types/value.h"

struct db;

typedef void name_visitor(struct slice name, void *context);

/* For a value that names other keys of its database, as a time series' rules do. */
struct link_calls {
    void (*each)(union value value, name_visitor *visit, void *context);
    void (*forget)(
        union value *value); /* For what COPY has just made, which is linked to nothing. */
    /* Its key has just been renamed. The keys that it names are locked, and may be edited. */
    void (*renamed)(struct db *db, struct slice from, struct slice to);
};

struct type_descriptor {
    enum value_type id; /* A core type has its own. Give an extension NEXT_TYPE. */
    const struct value_ops *ops;
    const struct rdb_codec *codec; /* See formats/rdb/rdb_codec.h. */
    unsigned event_class;          /* Of its keyspace events. See store/changelog/events.h. */

    const char *group;                     /* Of its commands, in the manual and COMMAND DOCS. */
    const char *module;                    /* The Redis module that it stands for, or NULL. */
    const char *acl_category;              /* Of all its commands. A new name adds one. */
    const struct command *const *commands; /* Tables of rows. The list ends with NULL. */
    const struct setting *settings;        /* Or NULL. */

    /* Rarely needed. */
    const struct link_calls *links;
    /* Visits each tag by which store/tags.h is to find the value's key, once. */
    void (*each_tag)(union value value, name_visitor *visit, void *context);
};

#define NEXT_TYPE MAX_TYPES

void type_add(struct type_descriptor *type); /* Sets an extension's `id`. */
unsigned type_count(void);                   /* Their ids start at 0, and have no gaps. */

const struct type_descriptor *type_of(enum value_type id);
const struct value_ops *value_ops_of(enum value_type id);
