/* INFO's figures about the keys. */
#include <inttypes.h>

#include "base/clock.h"
#include "engine/registry/info.h"
#include "store/keyspace/census.h"
#include "store/keyspace/local_deadlines.h"
#include "store/keyspace/statistics.h"
#include "store/reclaim/survey.h"

static const struct {
    const char *name;
    enum store_counter counter;
} totals[] = {
    {"expired_keys", STORE_EXPIRED_KEYS},
    {"expired_keys_active", STORE_SWEPT_KEYS},
    {"expired_subkeys", STORE_EXPIRED_FIELDS},
    {"expired_subkeys_active", STORE_SWEPT_FIELDS},
    {"expired_fields", STORE_EXPIRED_FIELDS},
    {"expired_time_cap_reached_count", STORE_UNFINISHED_SWEEPS},
    {"keyspace_hits", STORE_HITS},
    {"keyspace_misses", STORE_MISSES},
};

static void write_totals(struct info *info) {
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        info_int(info, totals[i].name, store_total(totals[i].counter));
    info_line(info, "expired_stale_perc:%.2f", 100 * survey_expired_share());
    info_int(info, "expire_cycle_cpu_milliseconds",
             store_total(STORE_SWEEP_TICKS) / clock_ticks_per_us() / 1000);
    info_int(info, "slave_expires_tracked_keys", (int64_t)local_deadlines_count());
}

static void reset_totals(void) {
    for (size_t i = 0; i < COUNT_OF(totals); i++) store_reset_total(totals[i].counter);
    store_reset_total(STORE_SWEEP_TICKS);
}

static void write_keyspace(struct info *info) {
    census_vector all = census_take(info->db);
    for (size_t i = 0; i < all.count; i++) {
        const struct census *census = &all.items[i];
        info_line(
            info,
            "db%d:keys=%" PRId64 ",expires=%" PRId64 ",avg_ttl=%" PRId64 ",subexpiry=%" PRId64,
            census->db_id, census->figures[CENSUS_KEYS], census->figures[CENSUS_DEADLINES],
            census_mean_ttl_ms(census, db_now_ms(info->db)), census->figures[CENSUS_TIMED_HASHES]);
    }
    VECTOR_FREE(&all);
}

/* Such as "0=3,1=20,4K=1": how many keys have a length from each power of two. */
static void describe_sizes(struct buffer *out, const int64_t keys[SIZE_CLASSES]) {
    static const char *const units[] = {"", "K", "M", "G"};
    for (int i = 0; i < SIZE_CLASSES; i++) {
        int power = MAX(i - 1, 0);
        if (keys[i])
            buffer_printf(out, "%s%d%s=%" PRId64, out->size ? "," : "", i ? 1 << power % 10 : 0,
                          units[power / 10], keys[i]);
    }
}

static void write_keysizes(struct info *info) {
    static const char *const names[SIZED_TYPES] = {[TYPE_STRING] = "strings_sizes",
                                                   [TYPE_LIST] = "lists_items",
                                                   [TYPE_SET] = "sets_items",
                                                   [TYPE_ZSET] = "zsets_items",
                                                   [TYPE_HASH] = "hashes_items"};
    census_vector all = census_take(info->db);
    for (size_t i = 0; i < all.count; i++) {
        int db_id = all.items[i].db_id;
        for (int type = 0; type < SIZED_TYPES; type++) {
            struct buffer text = {0};
            describe_sizes(&text, census_sizes(&all.items[i], type));
            if (text.size)
                info_line(info, "db%d_distrib_%s:%s", db_id, names[type], buffer_text(&text));
            buffer_free(&text);
        }
    }
    VECTOR_FREE(&all);
}

const struct info_part store_info[] = {
    {INFO_STATS, write_totals, reset_totals},
    {INFO_KEYSPACE, write_keyspace},
    {INFO_KEYSIZES, write_keysizes},
    {0},
};
