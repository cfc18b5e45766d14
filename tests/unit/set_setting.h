/* set_setting.h: reaches a module's private limit through its row in a table of settings.
 * The table is not registered, because that allocates, and RUN_TESTS would report a leak. */
#pragma once
#include "settings/settings.h"

extern const struct setting hash_settings[], hyperloglog_settings[], list_settings[],
    rdb_settings[], stream_settings[], zset_settings[];

static inline void set_setting(const struct setting *table, const char *name, int64_t value) {
    while (table->name && strcmp(table->name, name) != 0) table++;
    REQUIRE(table->name);
    *table->number = value;
}
