/* Cuckoo filters in RedisBloom's layout: the header, then each layer's buckets and slots. */
#include "extensions/cuckoo/cuckoo_type.h"
#include "formats/rdb/rdb_module.h"
#include "structures/blob.h"

static void put(struct rdb_out *out, const struct rdb_key *key, const struct slice *name) {
    const struct cuckoo *cuckoo = (const struct cuckoo *)&key->value;
    struct cuckoo_header header = cuckoo_header(cuckoo);
    rdb_put_module_start(out, key, name);
    rdb_put_module_unsigned(out, header.layer_count);
    rdb_put_module_unsigned(out, header.bucket_count);
    rdb_put_module_unsigned(out, header.items);
    rdb_put_module_unsigned(out, header.deletes);
    rdb_put_module_unsigned(out, header.bucket_size);
    rdb_put_module_unsigned(out, header.max_kicks);
    rdb_put_module_unsigned(out, header.growth);
    for (size_t i = 0; i < header.layer_count; i++) {
        const struct blob *slots = cuckoo_layer(cuckoo, i);
        rdb_put_module_unsigned(out, blob_size(slots) / header.bucket_size);
        rdb_put_module_blob(out, slots);
    }
    rdb_put_module_end(out);
}

static bool check(struct rdb_in *in, bool condition) {
    return rdb_check(in, condition, "a cuckoo filter is corrupt");
}

static void get(struct rdb_in *in, enum rdb_code code, struct rdb_key *key) {
    struct cuckoo *cuckoo = (struct cuckoo *)&key->value;
    struct cuckoo_header header;
    header.layer_count = rdb_get_module_unsigned(in);
    header.bucket_count = rdb_get_module_unsigned(in);
    header.items = rdb_get_module_unsigned(in);
    header.deletes = rdb_get_module_unsigned(in);
    header.bucket_size = rdb_get_module_unsigned(in);
    header.max_kicks = rdb_get_module_unsigned(in);
    header.growth = rdb_get_module_unsigned(in);
    check(in, rdb_ok(in) && cuckoo_load_header(cuckoo, header));
    for (uint64_t i = 0; i < header.layer_count && rdb_ok(in); i++) {
        uint64_t bucket_count = rdb_get_module_unsigned(in);
        struct slice slots = rdb_get_module_string(in, &in->scratch[0]);
        check(in, rdb_ok(in) && slots.size && bucket_count == slots.size / header.bucket_size &&
                      cuckoo_load_layer(cuckoo, slots));
    }
    rdb_get_module_end(in);
}

const struct rdb_codec cuckoo_codec = {RDB_CODE_BIT(RDB_MODULE), .module_version = 4, put, get};
