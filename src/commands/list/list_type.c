#include "engine/registry/command.h"
#include "formats/rdb/rdb_codec.h"
#include "settings/settings.h"
#include "store/changelog/events.h"
#include "types/list/list.h"
#include "types/type.h"

extern const struct command list_commands[], list_pop_commands[];
extern const struct setting list_settings[];

struct type_descriptor list_type = {
    .id = TYPE_LIST,
    .ops = &list_ops,
    .codec = &rdb_list_codec,
    .event_class = EVENT_LIST,
    .group = "list",
    .acl_category = "list",
    .commands = (const struct command *const[]){list_commands, list_pop_commands, NULL},
    .settings = list_settings,
};
