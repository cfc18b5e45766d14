#include "formats/rdb/rdb_foreign.h"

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

static void describe(struct buffer *name, const char *what, struct rdb_module module) {
    const char *purpose = purpose_of(module.name);
    buffer_printf(name, "module %s %s version %d", what, module.name, module.version);
    if (purpose) buffer_printf(name, " (%s)", purpose);
}

void rdb_skip_module_value(struct rdb_in *in, struct rdb_module module, struct buffer *name) {
    describe(name, "type", module);
    rdb_skip_module_fields(in);
}

/*   | id | whether it comes before or after the keys | fields | end tag |
 *
 * A module with nothing to save still writes a record, with no fields or with a count of zero. */
bool rdb_skip_module_aux(struct rdb_in *in, struct buffer *name) {
    describe(name, "data", rdb_module_of(rdb_get_length(in)));
    rdb_get_module_unsigned(in);
    return rdb_skip_module_fields(in);
}
