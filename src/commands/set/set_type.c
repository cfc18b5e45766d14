#include "engine/registry/command.h"
#include "formats/rdb/rdb_codec.h"
#include "settings/settings.h"
#include "store/changelog/events.h"
#include "types/set/set.h"
#include "types/type.h"

extern const struct command set_commands[], set_algebra_commands[];
extern const struct setting set_settings[];

struct type_descriptor set_type = {
    .id = TYPE_SET,
    .ops = &set_ops,
    .codec = &rdb_set_codec,
    .event_class = EVENT_SET,
    .group = "set",
    .acl_category = "set",
    .commands = (const struct command *const[]){set_commands, set_algebra_commands, NULL},
    .settings = set_settings,
};
