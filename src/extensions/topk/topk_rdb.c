/* Top-K sketches in RedisBloom's layout: k, width, depth, decay, the cells, the heap, and then each
 * place's name with a NUL after it. A place in the heap is little-endian, with these sizes:
 *
 *     fingerprint 4 | name's size 4 | unused 8 | count 4 | padding 4
 *
 * The first place's padding holds the number of adds, from which chance is drawn. Redis ignores it,
 * and any number that Redis leaves there will do. */
#include "extensions/topk/topk_type.h"
#include "formats/rdb/rdb_module.h"
#include "memory/memory.h"

enum { NAME_SIZE_AT = 4, COUNT_AT = 16, PADDING_AT = 20, PLACE_SIZE = 24, FIELD_SIZE = 4 };

static void put_places(struct rdb_out *out, const struct topk *topk,
                       const struct topk_image *image) {
    size_t k = topk_plan(topk).k;
    char *places = memory_alloc_zeroed(k * PLACE_SIZE);
    little_endian_store(places + PADDING_AT, FIELD_SIZE, topk_add_count(topk));
    for (size_t i = 0; i < k; i++) {
        struct topk_item item = topk_image_at(image, i);
        char *place = places + i * PLACE_SIZE;
        little_endian_store(place, FIELD_SIZE, item.count ? topk_fingerprint(item.name) : 0);
        little_endian_store(place + NAME_SIZE_AT, FIELD_SIZE, item.name.size);
        little_endian_store(place + COUNT_AT, FIELD_SIZE, item.count);
    }
    rdb_put_module_string(out, (struct slice){places, k * PLACE_SIZE});
    memory_free(places);
}

static void put(struct rdb_out *out, const struct rdb_key *key, const struct slice *name) {
    const struct topk *topk = (const struct topk *)&key->value;
    struct topk_plan plan = topk_plan(topk);
    rdb_put_module_start(out, key, name);
    rdb_put_module_unsigned(out, plan.k);
    rdb_put_module_unsigned(out, plan.shape.width);
    rdb_put_module_unsigned(out, plan.shape.depth);
    rdb_put_module_double(out, plan.decay);
    rdb_put_module_blob(out, topk_grid(topk)->cells);

    struct topk_image image = topk_image_of(topk_heap(topk));
    put_places(out, topk, &image);
    for (size_t i = 0; i < plan.k; i++) {
        struct slice item = topk_image_at(&image, i).name;
        rdb_put_module_string_size(out, item.size + 1);
        rdb_put_bytes(out, item);
        rdb_put_byte(out, 0);
    }
    topk_image_free(&image);
    rdb_put_module_end(out);
}

static bool check(struct rdb_in *in, bool condition) {
    return rdb_check(in, condition, "a Top-K sketch is corrupt, or too deep");
}

static uint32_t field_at(struct slice places, size_t offset) {
    return (uint32_t)little_endian_load(places.data + offset, FIELD_SIZE);
}

static void get(struct rdb_in *in, enum rdb_code code, struct rdb_key *key) {
    struct topk *topk = (struct topk *)&key->value;
    struct topk_plan plan;
    plan.k = rdb_get_module_unsigned(in);
    plan.shape.width = rdb_get_module_unsigned(in);
    plan.shape.depth = rdb_get_module_unsigned(in);
    plan.decay = rdb_get_module_double(in);
    struct slice cells = rdb_get_module_string(in, &in->scratch[0]);
    struct slice places = rdb_get_module_string(in, &in->scratch[1]);
    if (!check(in, plan.k >= 1 && plan.k <= TOPK_MAX_K && places.size == plan.k * PLACE_SIZE) ||
        !check(in, topk_load(topk, plan, cells, field_at(places, PADDING_AT))))
        return;

    for (size_t i = 0; i < plan.k; i++) {
        struct slice name = rdb_get_module_string(in, &in->scratch[0]);
        if (!check(in, name.size && name.data[name.size - 1] == 0)) return;
        uint32_t count = field_at(places, i * PLACE_SIZE + COUNT_AT);
        topk_load_place(topk, i, (struct topk_item){slice_head(name, name.size - 1), count});
    }
    rdb_get_module_end(in);
}

const struct rdb_codec topk_codec = {RDB_CODE_BIT(RDB_MODULE), .module_version = 0, put, get};
