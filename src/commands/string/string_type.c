#include "engine/registry/command.h"
#include "formats/rdb/rdb_codec.h"
#include "store/changelog/events.h"
#include "types/string/string.h"
#include "types/type.h"

extern const struct command string_commands[], counter_commands[], increx_commands[],
    comparison_commands[], lcs_commands[];

struct type_descriptor string_type = {
    .id = TYPE_STRING,
    .ops = &string_ops,
    .codec = &rdb_string_codec,
    .event_class = EVENT_STRING,
    .group = "string",
    .acl_category = "string",
    .commands = (const struct command *const[]){string_commands, counter_commands, increx_commands,
                                                comparison_commands, lcs_commands, NULL},
};
