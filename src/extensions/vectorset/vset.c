#include "extensions/vectorset/vset.h"

#include "base/murmur.h"
#include "structures/blob.h"
#include "structures/paged_array.h"
#include "structures/tables/table.h"

/* An element's texts. A twin never reads `element`, so that may change while it is shared. */
struct label {
    struct refcount refcount;
    uint32_t element;
    uint8_t name_size; /* Or HAS_SIZES. */
    char text[];       /* Any sizes, the name, and then the attributes. */
};

/* For a long name, or with attributes. */
enum { HAS_SIZES = UINT8_MAX };
struct sizes {
    uint32_t name, attributes;
};

struct vset_body {
    struct vset_shape shape;
    struct vset_facts facts;
    struct hnsw *graph;
    struct paged_array labels;
    size_t label_bytes;
    struct table *labels_by_name;
    struct name_order order;
};

/* Labels */

static struct label *label_of(const struct vset_body *body, uint32_t element) {
    return paged_array_block(&body->labels, element);
}

static struct sizes sizes_in(const struct label *label) {
    struct sizes sizes = {label->name_size};
    if (label->name_size == HAS_SIZES) memcpy(&sizes, label->text, sizeof sizes);
    return sizes;
}

static struct slice name_in(const void *item) {
    const struct label *label = item;
    size_t offset = label->name_size == HAS_SIZES ? sizeof(struct sizes) : 0;
    return (struct slice){label->text + offset, sizes_in(label).name};
}

static struct slice name_of(const void *body, uint32_t element) {
    return name_in(label_of(body, element));
}

static struct naming naming_of(const struct vset_body *body) {
    return (struct naming){name_of, body};
}

static const struct table_traits label_traits = {name_in};

static struct label *make_label(struct vset_body *body, uint32_t element, struct slice name,
                                struct slice attributes) {
    REQUIRE(name.size < UINT32_MAX && attributes.size < UINT32_MAX);
    struct sizes sizes = {(uint32_t)name.size, (uint32_t)attributes.size};
    size_t offset = sizes.name >= HAS_SIZES || sizes.attributes ? sizeof sizes : 0;
    struct label *label =
        memory_alloc(offsetof(struct label, text) + offset + name.size + attributes.size);
    label->refcount = (struct refcount){0};
    label->element = element;
    label->name_size = offset ? HAS_SIZES : (uint8_t)name.size;
    memcpy(label->text, &sizes, offset);
    memcpy(label->text + offset, name.data, name.size);
    if (attributes.size) memcpy(label->text + offset + name.size, attributes.data, attributes.size);
    body->label_bytes += memory_size(label);
    body->facts.with_attributes += attributes.size > 0;
    return label;
}

static void uncount_label(struct vset_body *body, const struct label *label) {
    body->label_bytes -= memory_size(label);
    body->facts.with_attributes -= sizes_in(label).attributes > 0;
}

static void push_label(struct vset_body *body, struct slice name, struct slice attributes) {
    struct label *label = make_label(body, body->labels.count, name, attributes);
    paged_array_push(&body->labels, &label);
    table_add(body->labels_by_name, label, hash_of(name));
    name_order_add(&body->order, naming_of(body), label->element);
}

/* The set */

static struct vset_body *create_body(struct vset_shape shape, struct hnsw *graph) {
    static _Atomic uint64_t serials;
    return NEW(struct vset_body, shape, {.serial = serials++}, graph, paged_array_of_blocks(),
               .labels_by_name = table_create(&label_traits));
}

void vset_create(struct vset *set, struct vset_shape shape) {
    set->body = create_body(shape, hnsw_create(embedding_space(shape.form), shape.m));
}

void vset_clear(struct vset *set) {
    struct vset_body *body = set->body;
    if (!body) return;
    blob_free(body->shape.matrix);
    hnsw_destroy(body->graph);
    paged_array_clear(&body->labels);
    table_destroy(body->labels_by_name, NULL);
    name_order_clear(&body->order);
    memory_free(body);
    set->body = NULL;
}

/* Reading */

size_t vset_count(const struct vset *set) { return set->body ? set->body->labels.count : 0; }
const struct vset_shape *vset_shape(const struct vset *set) { return &set->body->shape; }
struct vset_facts vset_facts(const struct vset *set) {
    return set->body->facts;
}
const struct hnsw *vset_graph(const struct vset *set) { return set->body->graph; }

bool vset_find(const struct vset *set, struct slice name, uint32_t *element) {
    const struct label *label =
        set->body ? table_get(set->body->labels_by_name, name, hash_of(name)) : NULL;
    if (label) *element = label->element;
    return label;
}

struct slice vset_name(const struct vset *set, uint32_t element) {
    return name_of(set->body, element);
}

struct slice vset_attributes(const struct vset *set, uint32_t element) {
    const struct label *label = label_of(set->body, element);
    struct slice name = name_in(label);
    size_t size = sizes_in(label).attributes;
    return (struct slice){size ? name.data + name.size : NULL, size};
}

struct name_walk vset_seek(const struct vset *set, struct slice name) {
    return name_order_seek(&set->body->order, naming_of(set->body), name);
}

bool vset_next(const struct vset *set, struct name_walk *walk, struct slice *name) {
    uint32_t element;
    if (!name_order_next(&set->body->order, walk, &element)) return false;
    *name = vset_name(set, element);
    return true;
}

/* Changing */

/* A node's level follows from its name, so a replica builds the same graph. */
void vset_add(struct vset *set, struct slice name, struct slice attributes, const void *vector,
              size_t effort) {
    hnsw_add(set->body->graph, vector, murmur_64(name, 1), effort);
    push_label(set->body, name, attributes);
    set->body->facts.additions++;
}

void vset_move(struct vset *set, uint32_t element, const void *vector, size_t effort) {
    struct vset_body *body = set->body;
    size_t size = embedding_space(body->shape.form).size;
    if (memcmp(hnsw_vector(body->graph, element), vector, size) != 0)
        hnsw_move(body->graph, element, vector, effort);
    body->facts.additions++;
}

void vset_set_attributes(struct vset *set, uint32_t element, struct slice attributes) {
    struct vset_body *body = set->body;
    const struct label *old = label_of(body, element);
    struct label *label = make_label(body, element, name_in(old), attributes);
    uncount_label(body, old);
    table_replace(body->labels_by_name, old, label, hash_of(name_in(label)));
    paged_array_set_block(&body->labels, element, label);
}

void vset_remove(struct vset *set, uint32_t element) {
    struct vset_body *body = set->body;
    uint32_t last = body->labels.count - 1;
    if (last == 0) {
        vset_clear(set);
        return;
    }
    const struct label *label = label_of(body, element);
    uncount_label(body, label);
    table_remove(body->labels_by_name, label, hash_of(name_in(label)));
    name_order_remove(&body->order, naming_of(body), element);
    if (element != last) name_order_renumber(&body->order, naming_of(body), last, element);
    label_of(body, last)->element = element;
    paged_array_remove(&body->labels, element);
    hnsw_remove(body->graph, element);
}

/* Loading */

struct hnsw *vset_graph_to_load(struct vset *set) {
    return set->body->graph;
}

bool vset_load_name(struct vset *set, struct slice name, struct slice attributes) {
    if (vset_find(set, name, &(uint32_t){0})) return false;
    push_label(set->body, name, attributes);
    return true;
}

void vset_load_additions(struct vset *set, uint64_t additions) {
    set->body->facts.additions = additions;
}

/* As a value */

static struct vset_body *body_of(union value value) { return value.body; }

static const char *op_encoding(union value value) { return "raw"; }
static void op_free(union value value) { vset_clear(&(struct vset){value.body}); }
static size_t op_length(union value value) { return body_of(value)->labels.count; }

static size_t op_blocks(union value value) {
    enum { OWN_BLOCKS = 16, BLOCKS_PER_ELEMENT = 2 };
    return OWN_BLOCKS + BLOCKS_PER_ELEMENT * op_length(value);
}

static size_t op_memory(union value value) {
    const struct vset_body *body = value.body;
    return memory_size(body) + (body->shape.matrix ? blob_memory(body->shape.matrix) : 0) +
           hnsw_memory(body->graph) + paged_array_memory(&body->labels) + body->label_bytes +
           table_memory(body->labels_by_name) + name_order_memory(&body->order);
}

static union value op_copy(union value value) {
    const struct vset original = {value.body};
    struct vset_shape shape = original.body->shape;
    if (shape.matrix) shape.matrix = blob_create(blob_slice(shape.matrix));
    struct vset_body *copy = create_body(shape, hnsw_copy(original.body->graph));
    for (uint32_t i = 0; i < vset_count(&original); i++)
        push_label(copy, vset_name(&original, i), vset_attributes(&original, i));
    copy->facts.additions = original.body->facts.additions;
    return (union value){copy};
}

static union value op_twin(union value value) {
    const struct vset_body *body = value.body;
    struct vset_body *twin = NEW(struct vset_body, body->shape, body->facts, hnsw_twin(body->graph),
                                 paged_array_twin(&body->labels));
    if (body->shape.matrix) twin->shape.matrix = blob_twin(body->shape.matrix);
    return (union value){twin};
}

static void compact_element(struct vset_body *body, uint32_t element) {
    hnsw_compact(&body->graph, element);
    name_order_compact(&body->order, element);
    paged_array_compact(&body->labels, element);
    struct label **label = paged_array_edit(&body->labels, element), *old = *label;
    *label = memory_compact(old);
    if (*label != old) table_replace(body->labels_by_name, old, *label, hash_of(name_in(*label)));
}

/* `major` counts elements, and after them `minor` is the table's cursor. */
static bool op_compact(union value *value, struct value_cursor *cursor) {
    enum { ELEMENTS_PER_STEP = 64 };
    struct vset_body *body = value->body = memory_compact(value->body);
    if (cursor->major < body->labels.count) {
        uint64_t end = MIN(cursor->major + ELEMENTS_PER_STEP, body->labels.count);
        while (cursor->major < end) compact_element(body, (uint32_t)cursor->major++);
        return true;
    }
    if (body->shape.matrix) body->shape.matrix = blob_compact(body->shape.matrix);
    cursor->minor = table_compact(&body->labels_by_name, (uint32_t)cursor->minor, NULL, NULL);
    return cursor->minor != 0;
}

static bool op_prefetch(union value value, struct slice member, unsigned step) {
    if (!member.data) return false;
    const struct table *table = body_of(value)->labels_by_name;
    if (step == 0) table_prefetch_bucket(table, hash_of(member));
    if (step == 1) table_prefetch_item(table, hash_of(member));
    return step == 0;
}

const struct value_ops vset_ops = {
    .name = "vectorset",
    .encoding = op_encoding,
    .free = op_free,
    .copy = op_copy,
    .length = op_length,
    .blocks = op_blocks,
    .memory = op_memory,
    .twin = op_twin,
    .compact = op_compact,
    .prefetch = op_prefetch,
};
