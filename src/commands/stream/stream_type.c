#include "engine/registry/command.h"
#include "formats/rdb/rdb_codec.h"
#include "settings/settings.h"
#include "store/changelog/events.h"
#include "types/stream/stream.h"
#include "types/type.h"

extern const struct command stream_commands[], stream_trim_commands[], stream_removal_commands[],
    stream_read_commands[], stream_claim_commands[], stream_group_commands[],
    stream_info_commands[], stream_idempotence_commands[];
extern const struct setting stream_settings[];

struct type_descriptor stream_type = {
    .id = TYPE_STREAM,
    .ops = &stream_ops,
    .codec = &rdb_stream_codec,
    .event_class = EVENT_STREAM,
    .group = "stream",
    .acl_category = "stream",
    .commands =
        (const struct command *const[]){stream_commands, stream_trim_commands,
                                        stream_removal_commands, stream_read_commands,
                                        stream_claim_commands, stream_group_commands,
                                        stream_info_commands, stream_idempotence_commands, NULL},
    .settings = stream_settings,
};
