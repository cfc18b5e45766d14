/* sketch_checks.h: puts a sketch through twins, copies, reloads and compaction while a test edits
 * it. The test makes each edit to a replica too, which is now and then replaced by a copy or a
 * reload. The two must always save as the same bytes. */
#pragma once
#include "all_types.h"
#include "check.h"
#include "formats/rdb/rdb.h"
#include "text/number.h"
#include "types/type.h"

struct ordeal {
    enum value_type type;
    void *handle; /* The test's own. */
    union value replica, twin;
    struct buffer at_twin; /* The sketch's payload when the twin was made. */
    struct value_cursor cursor;
};

static inline struct buffer payload_of(enum value_type type, union value value) {
    struct rdb_out out = {0};
    rdb_write_payload_value(&out, &(struct rdb_key){.type = type, .value = value});
    rdb_write_payload_end(&out);
    return out.bytes;
}

static inline void check_payload(enum value_type type, union value value, struct slice expected) {
    struct buffer payload = payload_of(type, value);
    CHECK(slice_equal(buffer_slice(&payload), expected));
    buffer_free(&payload);
}

static inline union value reloaded(struct slice payload) {
    struct rdb_reader *reader = rdb_reader_of_payload(payload);
    struct rdb_key key = {0};
    CHECK(reader && rdb_read_payload_value(reader, &key));
    rdb_reader_close(reader);
    return key.value;
}

static inline union value ordeal_value(const struct ordeal *ordeal) {
    union value value;
    memcpy(&value, ordeal->handle, sizeof value);
    return value;
}

static inline struct ordeal ordeal_start(enum value_type type, void *handle) {
    struct ordeal ordeal = {type, handle};
    ordeal.replica = value_ops_of(type)->copy(ordeal_value(&ordeal));
    return ordeal;
}

static inline void *ordeal_replica(struct ordeal *ordeal) { return &ordeal->replica; }

static inline void ordeal_end_twin(struct ordeal *ordeal) {
    check_payload(ordeal->type, ordeal->twin, buffer_slice(&ordeal->at_twin));
    value_ops_of(ordeal->type)->free(ordeal->twin);
    buffer_free(&ordeal->at_twin);
    ordeal->twin.body = NULL;
}

static inline void ordeal_step(struct ordeal *ordeal, struct rng *rng) {
    const struct value_ops *ops = value_ops_of(ordeal->type);
    union value value = ordeal_value(ordeal);
    struct buffer payload = payload_of(ordeal->type, value);
    check_payload(ordeal->type, ordeal->replica, buffer_slice(&payload));
    ops->free(ordeal->replica);
    ordeal->replica = rng_below(rng, 2) ? ops->copy(value) : reloaded(buffer_slice(&payload));

    if (ordeal->twin.body) {
        if (rng_below(rng, 3) == 0) ordeal_end_twin(ordeal);
        buffer_free(&payload);
        return;
    }
    if (!ops->compact(&value, &ordeal->cursor)) ordeal->cursor = (struct value_cursor){0};
    memcpy(ordeal->handle, &value, sizeof value);
    ordeal->twin = ops->twin(value);
    ordeal->at_twin = payload;
}

/* Frees the sketch, which a twin must outlast. */
static inline void ordeal_end(struct ordeal *ordeal) {
    value_ops_of(ordeal->type)->free(ordeal_value(ordeal));
    value_ops_of(ordeal->type)->free(ordeal->replica);
    if (ordeal->twin.body) ordeal_end_twin(ordeal);
}

/* The bytes that a twin and one edit take. It frees the sketch. */
static inline size_t cost_of_twin(const struct value_ops *ops, void *handle,
                                  void (*edit)(void *handle)) {
    union value value;
    memcpy(&value, handle, sizeof value);
    size_t before = memory_used();
    union value twin = ops->twin(value);
    edit(handle);
    size_t cost = memory_used() - before;
    ops->free(twin);
    memcpy(&value, handle, sizeof value);
    ops->free(value);
    return cost;
}
