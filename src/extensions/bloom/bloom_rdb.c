/* Bloom filters in RedisBloom's layout. */
#include "extensions/bloom/bloom_type.h"
#include "formats/rdb/rdb_module.h"

static void put(struct rdb_out *out, const struct rdb_key *key, const struct slice *name) {
    const struct bloom *bloom = (const struct bloom *)&key->value;
    struct bloom_header header = bloom_header(bloom);
    rdb_put_module_start(out, key, name);
    rdb_put_module_unsigned(out, header.items);
    rdb_put_module_unsigned(out, header.layer_count);
    rdb_put_module_unsigned(out, header.options);
    rdb_put_module_unsigned(out, header.growth);
    for (size_t i = 0; i < header.layer_count; i++) {
        const struct bloom_layer *layer = bloom_layer(bloom, i);
        rdb_put_module_unsigned(out, layer->capacity);
        rdb_put_module_double(out, layer->error_rate);
        rdb_put_module_unsigned(out, layer->hash_count);
        rdb_put_module_double(out, layer->bits_per_item);
        rdb_put_module_unsigned(out, layer->bit_count);
        rdb_put_module_unsigned(out, layer->log2_bits);
        rdb_put_module_blob(out, layer->blob);
        rdb_put_module_unsigned(out, layer->items);
    }
    rdb_put_module_end(out);
}

static bool check(struct rdb_in *in, bool condition) {
    return rdb_check(in, condition, "a Bloom filter is corrupt");
}

static void get_layer(struct rdb_in *in, struct bloom *bloom) {
    struct bloom_layer layer = {0};
    layer.capacity = rdb_get_module_unsigned(in);
    layer.error_rate = rdb_get_module_double(in);
    layer.hash_count = rdb_get_module_unsigned(in);
    layer.bits_per_item = rdb_get_module_double(in);
    layer.bit_count = rdb_get_module_unsigned(in);
    layer.log2_bits = rdb_get_module_unsigned(in);
    layer.bits = rdb_get_module_string(in, &in->scratch[0]);
    layer.items = rdb_get_module_unsigned(in);
    check(in, rdb_ok(in) && bloom_load_layer(bloom, &layer));
}

static void get(struct rdb_in *in, enum rdb_code code, struct rdb_key *key) {
    struct bloom *bloom = (struct bloom *)&key->value;
    struct bloom_header header;
    header.items = rdb_get_module_unsigned(in);
    header.layer_count = rdb_get_module_unsigned(in);
    header.options = rdb_get_module_unsigned(in);
    header.growth = rdb_get_module_unsigned(in);
    check(in, rdb_ok(in) && bloom_load_header(bloom, header));
    for (uint64_t i = 0; i < header.layer_count && rdb_ok(in); i++) get_layer(in, bloom);
    rdb_get_module_end(in);
    check(in, bloom_load_end(bloom));
}

const struct rdb_codec bloom_codec = {RDB_CODE_BIT(RDB_MODULE), .module_version = 4, put, get};
