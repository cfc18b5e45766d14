#include "catalog/catalog.h"

#include "engine/registry/registry.h"
#include "settings/settings.h"

/* A descriptor is defined in its type's own folder, and so needs no header. */
#define TYPE(descriptor)                                                                           \
    do {                                                                                           \
        extern struct type_descriptor descriptor;                                                  \
        add(&descriptor);                                                                          \
    } while (0)

static void each_type(void (*add)(struct type_descriptor *type)) {
    TYPE(string_type);
    TYPE(list_type);
    TYPE(set_type);
    TYPE(zset_type);
    TYPE(hash_type);
    TYPE(stream_type);
    TYPE(vset_type);
    TYPE(array_type);
    TYPE(bloom_type);
    TYPE(cuckoo_type);
    TYPE(cms_type);
    TYPE(topk_type);
    TYPE(tdigest_type);
    TYPE(series_type);
    TYPE(json_type);
}

void catalog_add_types(void) { each_type(type_add); }

void catalog_register(void) {
    REGISTER_COMMANDS("generic", key_commands);
    REGISTER_COMMANDS("generic", expiry_commands);
    REGISTER_COMMANDS("generic", database_commands);
    REGISTER_COMMANDS("generic", sort_commands);
    REGISTER_COMMANDS("generic", dump_commands);
    REGISTER_COMMANDS("generic", migrate_commands);
    REGISTER_SETTINGS(database_settings);
    REGISTER_SETTINGS(collation_settings);
    REGISTER_SETTINGS(rdb_settings);
    REGISTER_SETTINGS(dump_settings);

    each_type(registry_add_type);

    /* These keep their data in strings and sorted sets. */
    REGISTER_COMMANDS("bitmap", bitmap_commands);
    REGISTER_COMMANDS("bitmap", bitfield_commands);
    REGISTER_COMMANDS("hyperloglog", hyperloglog_commands);
    REGISTER_COMMANDS("hyperloglog", hll_self_test_commands);
    REGISTER_SETTINGS(hyperloglog_settings);
    REGISTER_COMMANDS("geo", geo_place_commands);
    REGISTER_COMMANDS("geo", geo_search_commands);
}
