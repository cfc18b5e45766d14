#include "engine/registry/command.h"
#include "formats/rdb/rdb_codec.h"
#include "settings/settings.h"
#include "store/changelog/events.h"
#include "types/hash/hash.h"
#include "types/type.h"

extern const struct command hash_commands[], hash_expiry_commands[];
extern const struct setting hash_settings[];

struct type_descriptor hash_type = {
    .id = TYPE_HASH,
    .ops = &hash_ops,
    .codec = &rdb_hash_codec,
    .event_class = EVENT_HASH,
    .group = "hash",
    .acl_category = "hash",
    .commands = (const struct command *const[]){hash_commands, hash_expiry_commands, NULL},
    .settings = hash_settings,
};
