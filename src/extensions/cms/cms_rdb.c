/* Count-min sketches in RedisBloom's layout: width, depth, total and counters. */
#include "extensions/cms/cms_type.h"
#include "formats/rdb/rdb_module.h"

static void put(struct rdb_out *out, const struct rdb_key *key, const struct slice *name) {
    const struct cms *cms = (const struct cms *)&key->value;
    struct grid_shape shape = grid_shape(cms_grid(cms));
    rdb_put_module_start(out, key, name);
    rdb_put_module_unsigned(out, shape.width);
    rdb_put_module_unsigned(out, shape.depth);
    rdb_put_module_unsigned(out, (uint64_t)cms_total(cms));
    rdb_put_module_blob(out, cms_grid(cms)->cells);
    rdb_put_module_end(out);
}

static void get(struct rdb_in *in, enum rdb_code code, struct rdb_key *key) {
    struct grid_shape shape;
    shape.width = rdb_get_module_unsigned(in);
    shape.depth = rdb_get_module_unsigned(in);
    uint64_t total = rdb_get_module_unsigned(in);
    struct slice counters = rdb_get_module_string(in, &in->scratch[0]);
    rdb_check(in, rdb_ok(in) && cms_load((struct cms *)&key->value, shape, total, counters),
              "a count-min sketch is corrupt, or too deep");
    rdb_get_module_end(in);
}

const struct rdb_codec cms_codec = {RDB_CODE_BIT(RDB_MODULE), .module_version = 0, put, get};
