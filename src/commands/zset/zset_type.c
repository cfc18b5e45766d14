#include "engine/registry/command.h"
#include "formats/rdb/rdb_codec.h"
#include "settings/settings.h"
#include "store/changelog/events.h"
#include "types/type.h"
#include "types/zset/zset.h"

extern const struct command zset_commands[], zset_range_commands[], zset_pop_commands[],
    zset_algebra_commands[];
extern const struct setting zset_settings[];

struct type_descriptor zset_type = {
    .id = TYPE_ZSET,
    .ops = &zset_ops,
    .codec = &rdb_zset_codec,
    .event_class = EVENT_ZSET,
    .group = "sorted-set",
    .acl_category = "sortedset",
    .commands = (const struct command *const[]){zset_commands, zset_range_commands,
                                                zset_pop_commands, zset_algebra_commands, NULL},
    .settings = zset_settings,
};
