/* Large values stay right when steps of compaction fall between edits. */
#include "check.h"
#include "text/number.h"
#include "types/hash/hash.h"
#include "types/list/list.h"
#include "types/set/set.h"
#include "types/zset/zset.h"

enum { MEMBERS = 40000, KINDS = 4 };

static const struct value_ops *const ops[KINDS] = {&hash_ops, &set_ops, &zset_ops, &list_ops};
static union value values[KINDS];
static bool present[MEMBERS];

#define NAME_OF(id) INT_SLICE(1000000000 + (int64_t)(id))

static void set_present(size_t id, bool wanted) {
    if (present[id] == wanted) return;
    struct slice name = NAME_OF(id);
    present[id] = wanted;
    if (wanted) {
        hash_set(&values[0].hash, name, name, NO_DEADLINE);
        CHECK(set_add(&values[1].set, name) && zset_put(&values[2].zset, name, (double)(id % 97)));
        list_push(&values[3].list, BACK, S("an element of the list"));
    } else {
        CHECK(hash_remove(&values[0].hash, name) && set_remove(&values[1].set, name));
        CHECK(zset_remove(&values[2].zset, name));
        list_drop(&values[3].list, FRONT, 1);
    }
}

static void test_edits_between_steps(void **state) {
    struct rng rng = seeded_rng();
    struct value_cursor cursors[KINDS] = {0};
    for (size_t id = 0; id < MEMBERS; id++) set_present(id, true);
    for (size_t step = 0; step < 4UL * MEMBERS; step++) {
        set_present(rng_below(&rng, MEMBERS), rng_below(&rng, 10) == 0);
        size_t kind = rng_below(&rng, 20UL * KINDS);
        if (kind < KINDS && !ops[kind]->compact(&values[kind], &cursors[kind]))
            cursors[kind] = (struct value_cursor){0};
    }
    CHECK(zset_is_valid(&values[2].zset) && list_is_valid(&values[3].list));
    CHECK(memory_moved_blocks() > 1000 || strcmp(memory_allocator_name(), "libc") == 0);
    for (size_t id = 0; id < MEMBERS; id++) set_present(id, false);
    for (size_t kind = 0; kind < KINDS; kind++) CHECK(!values[kind].body);
}

RUN_TESTS(TEST(test_edits_between_steps))
