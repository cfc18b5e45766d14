#include "formats/rdb/rdb_foreign.h"

#include "formats/rdb/rdb_module.h"

/* Modules' nine-letter names say little to a user. */
static const char *purpose_of(const char *module_name) {
    static const struct {
        const char *name, *purpose;
    } known[] = {
        {"ReJSON-RL", "JSON"},           {"TSDB-TYPE", "time series"},
        {"MBbloomCF", "cuckoo filters"}, {"CMSk-TYPE", "count-min sketches"},
        {"TopK-TYPE", "top-k sketches"}, {"TDIS-TYPE", "t-digests"},
        {"vectorset", "vector sets"},    {"trietype0", "search suggestions"},
        {"ft_index0", "search indexes"}, {"scdtype00", "spelling dictionaries"},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcmp(known[i].name, module_name) == 0) return known[i].purpose;
    return NULL;
}

static void describe(struct buffer *name, const char *what, uint64_t module_id) {
    struct rdb_module module = rdb_module_of(module_id);
    const char *purpose = purpose_of(module.name);
    buffer_printf(name, "module %s %s version %d", what, module.name, module.version);
    if (purpose) buffer_printf(name, " (%s)", purpose);
}

void rdb_skip_module_value(struct rdb_in *in, uint64_t module_id, struct buffer *name) {
    describe(name, "type", module_id);
    rdb_skip_module_fields(in);
}

/*   | id | whether it comes before or after the keys | fields | end tag |
 *
 * A module with nothing to save still writes a record, with no fields or with a count of zero. */
bool rdb_skip_module_aux(struct rdb_in *in, struct buffer *name) {
    describe(name, "data", rdb_get_length(in));
    rdb_get_module_unsigned(in);
    return rdb_skip_module_fields(in);
}
