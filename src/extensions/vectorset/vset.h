/* vset.h: a vector set: named embeddings in a graph, each perhaps with attributes.
 * Contract:  an element has the number of its node, which a removal may change. A zeroed handle is
 *            the empty set, and a set that loses its last element becomes zero again.
 * Ownership: everything passed in is copied, but for a shape's matrix. A change invalidates every
 *            slice into the set.
 * Threads:   no locking inside. A twin has only its shape, its graph and its elements' texts. */
#pragma once
#include "extensions/vectorset/embedding.h"
#include "extensions/vectorset/name_order.h"
#include "types/value.h"

VALUE_HANDLE(vset);

extern const struct value_ops vset_ops;

enum {
    VSET_MAX_DIMENSIONS = KERNEL_MAX_DIMENSIONS,
    VSET_MIN_M = 4,
    VSET_DEFAULT_M = 16,
    VSET_MAX_M = 4096,
};

struct vset_shape {
    struct embedding_form form;
    unsigned m;
    size_t input_dimensions; /* Before the projection, or 0 if there is none. */
    struct blob *matrix;     /* See projection.h. */
};

struct vset_facts {
    size_t with_attributes;
    uint64_t serial;    /* Of the set, among those that this process has made. */
    uint64_t additions; /* How many vectors have been put in it. */
};

/* The set needs an element before the store sees it. */
void vset_create(struct vset *set, struct vset_shape shape);
void vset_clear(struct vset *set);

/* Reading. Only the first two take an empty set. */

size_t vset_count(const struct vset *set);
bool vset_find(const struct vset *set, struct slice name, uint32_t *element);
const struct vset_shape *vset_shape(const struct vset *set);
struct vset_facts vset_facts(const struct vset *set);
const struct hnsw *vset_graph(const struct vset *set);
struct slice vset_name(const struct vset *set, uint32_t element);
struct slice vset_attributes(const struct vset *set, uint32_t element); /* NULL data for none. */

/* Walks the names in order, from the first that is not below `name`. */
struct name_walk vset_seek(const struct vset *set, struct slice name);
bool vset_next(const struct vset *set, struct name_walk *walk, struct slice *name);

/* Changing. A vector is in its stored form, and empty attributes are none. */

void vset_add(struct vset *set, struct slice name, struct slice attributes, const void *vector,
              size_t effort); /* The name is new. */
void vset_move(struct vset *set, uint32_t element, const void *vector, size_t effort);
void vset_set_attributes(struct vset *set, uint32_t element, struct slice attributes);
void vset_remove(struct vset *set, uint32_t element);

/* Loading: the caller loads the graph, and names its nodes in order. A repeated name fails. */

struct hnsw *vset_graph_to_load(struct vset *set);
bool vset_load_name(struct vset *set, struct slice name, struct slice attributes);
void vset_load_additions(struct vset *set, uint64_t additions);
