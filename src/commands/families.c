#include "commands/families.h"

#include "engine/registry/registry.h"
#include "settings/settings.h"

void families_register(void) {
    REGISTER_COMMANDS("generic", key_commands);
    REGISTER_COMMANDS("generic", expiry_commands);
    REGISTER_COMMANDS("generic", database_commands);
    REGISTER_COMMANDS("generic", sort_commands);
    REGISTER_COMMANDS("generic", dump_commands);
    REGISTER_COMMANDS("generic", migrate_commands);
    REGISTER_SETTINGS(database_settings);
    REGISTER_SETTINGS(dump_settings);

    REGISTER_COMMANDS("string", string_commands);
    REGISTER_COMMANDS("string", counter_commands);
    REGISTER_COMMANDS("string", increx_commands);
    REGISTER_COMMANDS("string", comparison_commands);
    REGISTER_COMMANDS("string", lcs_commands);

    REGISTER_COMMANDS("bitmap", bitmap_commands);
    REGISTER_COMMANDS("bitmap", bitfield_commands);

    REGISTER_COMMANDS("hyperloglog", hyperloglog_commands);
    REGISTER_COMMANDS("hyperloglog", hll_self_test_commands);
    REGISTER_SETTINGS(hyperloglog_settings);

    REGISTER_COMMANDS("bf", bloom_commands);
    REGISTER_SETTINGS(bloom_settings);

    REGISTER_COMMANDS("list", list_commands);
    REGISTER_COMMANDS("list", list_pop_commands);
    REGISTER_SETTINGS(list_settings);

    REGISTER_COMMANDS("sorted-set", zset_commands);
    REGISTER_COMMANDS("sorted-set", zset_range_commands);
    REGISTER_COMMANDS("sorted-set", zset_pop_commands);
    REGISTER_COMMANDS("sorted-set", zset_algebra_commands);
    REGISTER_SETTINGS(zset_settings);
    REGISTER_COMMANDS("geo", geo_place_commands);
    REGISTER_COMMANDS("geo", geo_search_commands);

    REGISTER_COMMANDS("set", set_commands);
    REGISTER_COMMANDS("set", set_algebra_commands);
    REGISTER_SETTINGS(set_settings);

    REGISTER_COMMANDS("hash", hash_commands);
    REGISTER_COMMANDS("hash", hash_expiry_commands);
    REGISTER_SETTINGS(hash_settings);

    REGISTER_COMMANDS("stream", stream_commands);
    REGISTER_COMMANDS("stream", stream_removal_commands);
    REGISTER_COMMANDS("stream", stream_read_commands);
    REGISTER_COMMANDS("stream", stream_claim_commands);
    REGISTER_COMMANDS("stream", stream_group_commands);
    REGISTER_COMMANDS("stream", stream_info_commands);
    REGISTER_SETTINGS(stream_settings);
}
