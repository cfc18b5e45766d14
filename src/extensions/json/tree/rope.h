/* rope.h: a large container's entries, in a counted B+tree whose leaves are runs of packed bytes.
 * Contract:  calls take O(log n). A change may move any entry, so new bytes must come from
 *            elsewhere.
 * Ownership: the rope owns the references in its entries. Twins share nodes, and a change first
 *            copies the shared ones on its path.
 * Threads:   no locking inside. A rope and its twin may each be used by another thread. */
#pragma once
#include "extensions/json/tree/packed.h"

/* What is done with a reference when its leaf is copied or freed. */
struct json_rope_traits {
    unsigned stride; /* The values in an entry. */
    void (*share)(uint8_t *reference);
    void (*duplicate)(uint8_t *reference);
    void (*release)(uint8_t *reference);
};

struct json_rope {
    const struct json_rope_traits *traits;
    struct rope_node *root;
    size_t memory; /* Of its nodes, shared or not. */
    uint32_t count;
};

/* Entries that lie side by side. */
struct json_run {
    uint8_t *at;
    uint32_t count;
};

void json_rope_free(struct json_rope *rope);
struct json_rope json_rope_twin(const struct json_rope *rope); /* Shares every node, in O(1). */
struct json_rope json_rope_copy(const struct json_rope *rope); /* Shares none. */

/* The entries from `position` to the end of its leaf. The first is for reading. The others allow
 * changes that keep each width, and the last also passes the way there through memory_compact. */
struct json_run json_rope_run(const struct json_rope *rope, uint32_t position);
struct json_run json_rope_edit(struct json_rope *rope, uint32_t position);
struct json_run json_rope_compact(struct json_rope *rope, uint32_t position);
void json_rope_prefetch(const struct json_rope *rope, uint32_t position); /* Its leaf. */

void json_rope_append(struct json_rope *rope, const uint8_t *entries, uint32_t count);
void json_rope_insert(struct json_rope *rope, uint32_t position, struct slice entry);
void json_rope_remove(struct json_rope *rope, uint32_t position, uint32_t count);

/* Replaces bytes at `offset` in one entry. Any reference among them is the caller's to release. */
void json_rope_patch(struct json_rope *rope, uint32_t position, size_t offset, size_t removed,
                     struct slice inserted);
