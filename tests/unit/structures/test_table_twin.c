/* Twins of tables, through the three types that are built on them. */
#include "all_types.h"
#include "check.h"
#include "os/thread.h"
#include "text/number.h"
#include "types/hash/hash.h"
#include "types/set/set.h"
#include "types/type.h"
#include "types/zset/zset.h"

enum { MEMBERS = 5000, ROUNDS = 30 };

/* Each member's number, or 0 if it is absent. A set's are all 1. */
struct model {
    int numbers[MEMBERS];
};

struct subject {
    enum value_type type;
    union value value;
    struct model model;
};

static void put(struct subject *subject, int member, int number) {
    union value *value = &subject->value;
    struct slice name = INT_SLICE(member);
    if (subject->type == TYPE_SET) {
        number = number != 0;
        (number ? set_add : set_remove)(&value->set, name);
    } else if (subject->type == TYPE_ZSET) {
        number ? zset_put(&value->zset, name, number) : zset_remove(&value->zset, name);
    } else if (number) {
        hash_set(&value->hash, name, INT_SLICE(number), NO_DEADLINE);
    } else {
        hash_remove(&value->hash, name);
    }
    subject->model.numbers[member] = number;
}

/* Grows or shrinks the value, so that segments split and merge. */
static void change(struct subject *subject, struct rng *rng, size_t count, unsigned removals) {
    while (count--) {
        int number = rng_below(rng, 100) < removals ? 0 : 1 + (int)rng_below(rng, 200);
        put(subject, (int)rng_below(rng, MEMBERS), number);
    }
}

static void empty(struct subject *subject) {
    if (subject->value.body) value_ops_of(subject->type)->free(subject->value);
    *subject = (struct subject){subject->type};
}

static int parse(struct slice text) {
    int64_t number;
    CHECK(number_parse_int(text, &number));
    return (int)number;
}

struct reading {
    struct subject twin;
    struct subject *original; /* If set, it is changed between steps. */
    struct rng *rng;
    unsigned removals;
};

static void tick_off(struct reading *reading, struct slice name, int number) {
    int *expected = &reading->twin.model.numbers[parse(name)];
    CHECK(*expected == number);
    *expected = 0;
    if (!reading->original) return;
    change(reading->original, reading->rng, rng_below(reading->rng, 8), reading->removals);
    if (rng_below(reading->rng, (uint64_t)3 * MEMBERS) == 0) empty(reading->original);
}

static void read_twin(void *context) {
    struct reading *reading = context;
    const union value *value = &reading->twin.value;
    if (reading->twin.type == TYPE_SET) {
        struct set_walk walk = {&value->set};
        for (struct slice name; set_next(&walk, &name);) tick_off(reading, name, 1);
    } else if (reading->twin.type == TYPE_ZSET) {
        struct zset_walk walk;
        zset_walk_start(&walk, &value->zset, 0, zset_count(&value->zset), false);
        for (struct scored each; zset_next(&walk, &each);)
            tick_off(reading, each.member, (int)each.score);
    } else {
        struct hash_walk walk = {0};
        for (struct field field; hash_next(&value->hash, &walk, &field);)
            tick_off(reading, field.name, parse(field.value));
    }
    for (int i = 0; i < MEMBERS; i++) CHECK(reading->twin.model.numbers[i] == 0);
    empty(&reading->twin);
}

static void check_type(enum value_type type, struct rng *rng, bool on_another_thread) {
    struct subject subject = {type};
    for (int round = 0; round < ROUNDS; round++) {
        change(&subject, rng, 1 + rng_below(rng, MEMBERS), 0);
        struct reading reading = {subject, NULL, rng, (unsigned)rng_below(rng, 101)};
        reading.twin.value = value_ops_of(type)->twin(subject.value);
        if (on_another_thread) {
            pthread_t reader = thread_start("reader", read_twin, &reading);
            change(&subject, rng, MEMBERS, reading.removals);
            if (round % 5 == 0) empty(&subject);
            CHECK(pthread_join(reader, NULL) == 0);
        } else {
            reading.original = &subject;
            read_twin(&reading);
        }
    }
    empty(&subject);
    CHECK(memory_exempted() == 0);
}

static void check_types(bool on_another_thread) {
    struct rng rng = seeded_rng();
    check_type(TYPE_SET, &rng, on_another_thread);
    check_type(TYPE_ZSET, &rng, on_another_thread);
    check_type(TYPE_HASH, &rng, on_another_thread);
}

static void test_a_twin_gives_each_member_once_as_it_was(void **state) { check_types(false); }
static void test_another_thread_reads_the_twin(void **state) { check_types(true); }

static void test_an_unchanged_sorted_set_comes_in_order(void **state) {
    struct subject subject = {TYPE_ZSET};
    for (int i = 0; i < MEMBERS; i++) put(&subject, i, MEMBERS - i);
    union value twin = value_ops_of(TYPE_ZSET)->twin(subject.value);
    struct zset_walk walk;
    zset_walk_start(&walk, &twin.zset, 0, MEMBERS, false);
    int count = 0;
    for (struct scored each; zset_next(&walk, &each);) CHECK(each.score == ++count);
    CHECK(count == MEMBERS);
    zset_clear(&twin.zset);
    empty(&subject);
}

RUN_TESTS(TEST(test_a_twin_gives_each_member_once_as_it_was),
          TEST(test_another_thread_reads_the_twin),
          TEST(test_an_unchanged_sorted_set_comes_in_order))
