/* A module's value is its type's ID and then fields, each after a tag. The ID spells nine letters
 * of six bits, and then a version in ten. */
#include "extensions/bloom/bloom_rdb.h"

#include "extensions/bloom/bloom.h"
#include "formats/rdb/rdb_output.h"

enum tag { TAG_END = 0, TAG_UNSIGNED = 2, TAG_DOUBLE = 4, TAG_STRING = 5 };
enum { NAME_SIZE = 9, LETTER_BITS = 6, VERSION_BITS = 10, BLOOM_VERSION = 4 };

static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

static uint64_t bloom_id(void) {
    uint64_t id = 0;
    for (int i = 0; i < NAME_SIZE; i++)
        id = id << LETTER_BITS | (uint64_t)(strchr(letters, bloom_ops.name[i]) - letters);
    return id << VERSION_BITS | BLOOM_VERSION;
}

void rdb_refuse_module(struct rdb_in *in, uint64_t id) {
    char name[NAME_SIZE + 1] = {0};
    for (int i = 0; i < NAME_SIZE; i++)
        name[i] = letters[id << LETTER_BITS * i >> (64 - LETTER_BITS)];
    rdb_fail(in, "module type %s, version %d, is not supported", name,
             (int)(id % (1 << VERSION_BITS)));
}

static void put_unsigned(struct rdb_out *out, uint64_t value) {
    rdb_put_length(out, TAG_UNSIGNED);
    rdb_put_length(out, value);
}

static void put_double(struct rdb_out *out, double value) {
    rdb_put_length(out, TAG_DOUBLE);
    rdb_put_double(out, value);
}

void rdb_put_bloom(struct rdb_out *out, const struct bloom *bloom) {
    struct bloom_header header = bloom_header(bloom);
    rdb_put_length(out, bloom_id());
    put_unsigned(out, header.items);
    put_unsigned(out, header.layer_count);
    put_unsigned(out, header.options);
    put_unsigned(out, header.growth);
    for (size_t i = 0; i < header.layer_count; i++) {
        const struct bloom_layer *layer = bloom_layer(bloom, i);
        put_unsigned(out, layer->capacity);
        put_double(out, layer->error_rate);
        put_unsigned(out, layer->hash_count);
        put_double(out, layer->bits_per_item);
        put_unsigned(out, layer->bit_count);
        put_unsigned(out, layer->log2_bits);
        rdb_put_length(out, TAG_STRING);
        rdb_put_blob(out, layer->blob);
        put_unsigned(out, layer->items);
    }
    rdb_put_length(out, TAG_END);
}

static bool check(struct rdb_in *in, bool condition) {
    return rdb_check(in, condition, "a Bloom filter is corrupt");
}

static struct rdb_in *after(struct rdb_in *in, enum tag tag) {
    check(in, rdb_get_length(in) == tag);
    return in;
}

static uint64_t get_unsigned(struct rdb_in *in) { return rdb_get_length(after(in, TAG_UNSIGNED)); }

static void get_layer(struct rdb_in *in, struct bloom *bloom) {
    struct bloom_layer layer = {0};
    layer.capacity = get_unsigned(in);
    layer.error_rate = rdb_get_double(after(in, TAG_DOUBLE));
    layer.hash_count = get_unsigned(in);
    layer.bits_per_item = rdb_get_double(after(in, TAG_DOUBLE));
    layer.bit_count = get_unsigned(in);
    layer.log2_bits = get_unsigned(in);
    layer.bits = rdb_get_string(after(in, TAG_STRING), &in->scratch[0]);
    layer.items = get_unsigned(in);
    check(in, rdb_ok(in) && bloom_load_layer(bloom, &layer));
}

void rdb_get_bloom(struct rdb_in *in, struct bloom *bloom) {
    uint64_t id = rdb_get_length(in);
    if (id != bloom_id()) rdb_refuse_module(in, id);
    struct bloom_header header;
    header.items = get_unsigned(in);
    header.layer_count = get_unsigned(in);
    header.options = get_unsigned(in);
    header.growth = get_unsigned(in);
    check(in, rdb_ok(in) && bloom_load_header(bloom, header));
    for (uint64_t i = 0; i < header.layer_count && rdb_ok(in); i++) get_layer(in, bloom);
    check(after(in, TAG_END), bloom_load_end(bloom));
}
