#include "extensions/array/array_type.h"

#include "store/changelog/events.h"

struct type_descriptor array_type = {
    .id = NEXT_TYPE,
    .ops = &array_ops,
    .codec = &array_codec,
    .event_class = EVENT_ARRAY,
    .group = "array",
    .acl_category = "array",
    .commands =
        (const struct command *const[]){array_write_commands, array_read_commands,
                                        array_aggregate_commands, array_grep_commands, NULL},
};
