/* Vector sets in Redis's layout:
 *
 *   | dimensions | count | M << 8, quantization | flags | [input dimensions, matrix] | elements |
 *
 *   element: | name | [attributes] | components | count of the numbers that follow |
 *            | id | version << 24, level | layer ... | range << 32, norm |
 *   layer:   | count of links | most links | id ... | [the worst link, in version 1] |
 *
 * We write version 0, for which Redis works out the worst links itself. Ids rise from the entry's,
 * and the highest is the count of additions, so a set loads as it was. */
#include <stdlib.h>

#include "extensions/vectorset/vset_type.h"
#include "formats/rdb/rdb_module.h"
#include "structures/blob.h"

enum { HAS_PROJECTION = 1 << 0, HAS_ATTRIBUTES = 1 << 1 };
enum { M_SHIFT = 8, VERSION_SHIFT = 24, LOW_BYTE = 0xff, NEWEST_VERSION = 1 };

#define HIGHEST_ID ((uint64_t)INT64_MAX)

union scales {
    struct {
        float norm, range;
    };
    uint64_t bits;
};

/* Writing */

static uint64_t id_of(const struct vset *set, uint32_t element) {
    uint64_t count = vset_count(set), entry = hnsw_entry(vset_graph(set));
    uint64_t place = element >= entry ? element - entry : element + count - entry;
    return vset_facts(set).additions - count + 1 + place;
}

static void put_element(struct rdb_out *out, const struct vset *set, uint32_t element) {
    const struct hnsw *graph = vset_graph(set);
    struct embedding parts = embedding_parts(vset_shape(set)->form, hnsw_vector(graph, element));
    struct slice attributes = vset_attributes(set, element);
    rdb_put_module_string(out, vset_name(set, element));
    if (vset_facts(set).with_attributes)
        rdb_put_module_string(out, attributes.data ? attributes : S(""));
    rdb_put_module_string(out, parts.components);

    unsigned level = hnsw_level(graph, element);
    size_t numbers = 3;
    for (unsigned layer = 0; layer <= level; layer++)
        numbers += 2 + hnsw_links(graph, element, layer).count;
    rdb_put_module_unsigned(out, numbers);
    rdb_put_module_unsigned(out, id_of(set, element));
    rdb_put_module_unsigned(out, level);
    for (unsigned layer = 0; layer <= level; layer++) {
        struct hnsw_links links = hnsw_links(graph, element, layer);
        rdb_put_module_unsigned(out, links.count);
        rdb_put_module_unsigned(out, MAX(links.count, (size_t)hnsw_m(graph) * (layer ? 1 : 2)));
        for (size_t i = 0; i < links.count; i++)
            rdb_put_module_unsigned(out, id_of(set, links.nodes[i]));
    }
    rdb_put_module_unsigned(out, (union scales){{parts.norm, parts.range}}.bits);
}

static void put(struct rdb_out *out, const struct rdb_key *key, const struct slice *name) {
    const struct vset *set = (const struct vset *)&key->value;
    const struct vset_shape *shape = vset_shape(set);
    rdb_put_module_start(out, key, name);
    rdb_put_module_unsigned(out, shape->form.dimensions);
    rdb_put_module_unsigned(out, vset_count(set));
    rdb_put_module_unsigned(out, shape->m << M_SHIFT | shape->form.quantization);
    rdb_put_module_unsigned(out, (shape->matrix ? HAS_PROJECTION : 0) |
                                     (vset_facts(set).with_attributes ? HAS_ATTRIBUTES : 0));
    if (shape->matrix) {
        rdb_put_module_unsigned(out, shape->input_dimensions);
        rdb_put_module_blob(out, shape->matrix);
    }
    for (uint32_t element = 0; element < vset_count(set); element++) put_element(out, set, element);
    rdb_put_module_end(out);
}

/* Reading. Links may name later elements, so they wait until all have been read. */

struct known_id {
    uint64_t id;
    uint32_t element;
};

struct loading {
    struct rdb_in *in;
    struct vset *set;
    bool has_attributes;
    void *vector;
    VECTOR(struct known_id) ids;
    VECTOR(uint64_t) links; /* For each layer of each element, a count and then that many ids. */
};

static bool check(struct rdb_in *in, bool condition) {
    return rdb_check(in, condition, "a vector set is corrupt");
}

static uint64_t get_up_to(struct rdb_in *in, uint64_t most) {
    uint64_t number = rdb_get_module_unsigned(in);
    return check(in, number <= most) ? number : 0;
}

/* Returns how many numbers it read. */
static size_t get_layer(struct loading *load, uint64_t version) {
    uint64_t count = get_up_to(load->in, HNSW_MAX_LINKS);
    check(load->in, rdb_get_module_unsigned(load->in) >= count);
    VECTOR_PUSH(&load->links, count);
    for (size_t i = 0; i < count && rdb_ok(load->in); i++)
        VECTOR_PUSH(&load->links, rdb_get_module_unsigned(load->in));
    if (version > 0) rdb_get_module_unsigned(load->in);
    return 2 + count + (version > 0);
}

static void get_element(struct loading *load) {
    struct rdb_in *in = load->in;
    struct slice name = rdb_get_module_string(in, &in->scratch[0]);
    struct slice attributes =
        load->has_attributes ? rdb_get_module_string(in, &in->scratch[1]) : S("");
    if (!check(in, name.size < UINT32_MAX && attributes.size < UINT32_MAX)) return;
    check(in, vset_load_name(load->set, name, attributes));
    struct slice components = rdb_get_module_string(in, &in->scratch[0]);

    uint64_t numbers = rdb_get_module_unsigned(in), id = rdb_get_module_unsigned(in);
    uint64_t header = rdb_get_module_unsigned(in), version = header >> VERSION_SHIFT;
    unsigned level = header & LOW_BYTE;
    check(in, id > 0 && id <= HIGHEST_ID && version <= NEWEST_VERSION && level <= HNSW_MAX_LEVEL);
    for (unsigned layer = 0; layer <= level && rdb_ok(in); layer++)
        numbers -= get_layer(load, version);
    union scales scales = {.bits = rdb_get_module_unsigned(in)};
    struct embedding parts = {components, scales.norm, scales.range};
    if (!check(in, numbers == 3 &&
                       embedding_assemble(vset_shape(load->set)->form, parts, load->vector)))
        return;
    VECTOR_PUSH(&load->ids, (struct known_id){id, (uint32_t)load->ids.count});
    hnsw_load_vector(vset_graph_to_load(load->set), load->vector, level);
}

static int compare_ids(const void *one, const void *other) {
    const struct known_id *a = one, *b = other;
    return (a->id > b->id) - (a->id < b->id);
}

/* Ids mostly have no gaps. */
static uint32_t element_with(const struct loading *load, uint64_t id) {
    const struct known_id *ids = load->ids.items;
    uint64_t guess = id - ids[0].id;
    if (guess < load->ids.count && ids[guess].id == id) return ids[guess].element;
    const struct known_id *found =
        bsearch(&(struct known_id){id}, ids, load->ids.count, sizeof *ids, compare_ids);
    return check(load->in, found) && found ? found->element : 0;
}

static void link_elements(struct loading *load) {
    struct hnsw *graph = vset_graph_to_load(load->set);
    struct known_id *ids = load->ids.items;
    qsort(ids, load->ids.count, sizeof *ids, compare_ids);
    uint32_t entry = ids[0].element;
    for (size_t i = 1; i < load->ids.count; i++) {
        check(load->in, ids[i].id != ids[i - 1].id);
        if (hnsw_level(graph, ids[i].element) > hnsw_level(graph, entry)) entry = ids[i].element;
    }

    const uint64_t *next = load->links.items;
    VECTOR(uint32_t) nodes = {0};
    for (uint32_t element = 0; element < load->ids.count; element++)
        for (unsigned layer = 0; layer <= hnsw_level(graph, element); layer++) {
            uint64_t count = *next++;
            for (nodes.count = 0; nodes.count < count; next++)
                VECTOR_PUSH(&nodes, element_with(load, *next));
            hnsw_load_links(graph, element, layer, (struct hnsw_links){nodes.items, nodes.count});
        }
    VECTOR_FREE(&nodes);
    check(load->in, hnsw_load_end(graph, entry));
    /* The count goes on rising, and must not take the next file's ids out of range. */
    vset_load_additions(load->set, MIN(ids[load->ids.count - 1].id, HIGHEST_ID / 2));
}

static void get_projection(struct rdb_in *in, struct vset_shape *shape) {
    shape->input_dimensions = get_up_to(in, VSET_MAX_DIMENSIONS);
    struct slice cells = rdb_get_module_string(in, &in->scratch[0]);
    size_t size = shape->form.dimensions * shape->input_dimensions * sizeof(float);
    if (check(in, size > 0 && cells.size == size)) shape->matrix = blob_create(cells);
}

static void get(struct rdb_in *in, enum rdb_code code, struct rdb_key *key) {
    struct vset_shape shape = {.form.dimensions = get_up_to(in, VSET_MAX_DIMENSIONS)};
    uint64_t count = get_up_to(in, HNSW_MAX_NODES);
    uint64_t options = get_up_to(in, VSET_MAX_M << M_SHIFT | LOW_BYTE);
    uint64_t flags = get_up_to(in, HAS_PROJECTION | HAS_ATTRIBUTES);
    shape.m = options >> M_SHIFT ? (unsigned)(options >> M_SHIFT) : VSET_DEFAULT_M;
    shape.form.quantization = options & LOW_BYTE;
    check(in, count > 0 && shape.form.dimensions > 0 && shape.m >= VSET_MIN_M &&
                  shape.form.quantization <= QUANT_BINARY);
    if (flags & HAS_PROJECTION) get_projection(in, &shape);
    if (!rdb_ok(in)) return;

    struct loading load = {in, (struct vset *)&key->value, flags & HAS_ATTRIBUTES,
                           memory_alloc(embedding_space(shape.form).size)};
    vset_create(load.set, shape);
    while (load.ids.count < count && rdb_ok(in)) get_element(&load);
    rdb_get_module_end(in);
    if (rdb_ok(in) && load.ids.count) link_elements(&load);
    memory_free(load.vector);
    VECTOR_FREE(&load.ids);
    VECTOR_FREE(&load.links);
}

const struct rdb_codec vset_codec = {RDB_CODE_BIT(RDB_MODULE), .module_version = 0, put, get};
