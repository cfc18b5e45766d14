/* A stream's producers and its idle entries, each against a plain array. */
#include "base/macros.h"
#include "check.h"
#include "types/stream/stream_group.h"

/* Producers */

enum { PRODUCERS = 12, IIDS = 40, SECONDS = 2, LIFE_MS = SECONDS * 1000 + 1000, MOST = 25 };

struct model_message {
    uint64_t turn; /* Its entry's sequence number, or 0 if there is no such message. */
    int64_t added_ms;
};

static struct model_message model[PRODUCERS][IIDS];

#define NAME(producer, iid) ((struct message_name){UINT_SLICE(producer), UINT_SLICE(iid)})

static bool is_live(struct model_message message, int64_t now_ms) {
    return message.turn && now_ms < message.added_ms + LIFE_MS;
}

static void model_add(size_t producer, size_t iid, struct model_message added) {
    struct model_message *row = model[producer], *oldest = &row[iid];
    row[iid] = added;
    size_t count = 0;
    for (struct model_message *each = row; each < row + IIDS; each++) {
        count += each->turn != 0;
        if (each->turn && each->turn < oldest->turn) oldest = each;
    }
    if (count > MOST) oldest->turn = 0;
}

static void check_producers(const struct producers *producers, int64_t now_ms) {
    struct producer_census expected = {0}, census = producers_census(producers, now_ms);
    for (size_t producer = 0; producer < PRODUCERS; producer++) {
        size_t before = expected.messages;
        for (size_t iid = 0; iid < IIDS; iid++) {
            struct stream_id entry;
            bool is_found = producers_find(producers, NAME(producer, iid), now_ms, &entry);
            CHECK(is_found == is_live(model[producer][iid], now_ms));
            CHECK(!is_found || entry.sequence == model[producer][iid].turn);
            expected.messages += is_found;
        }
        expected.producers += expected.messages > before;
    }
    CHECK(census.producers == expected.producers && census.messages == expected.messages);
    CHECK(producers_are_valid(producers));
}

/* The messages that one step dropped. Their names lie in a twin. */
struct dropped {
    struct message messages[PRODUCERS * IIDS];
    size_t count;
};

static void note_drop(const struct message *message, void *context) {
    struct dropped *dropped = context;
    dropped->messages[dropped->count++] = *message;
}

static void add_and_undo(struct producers *producers, struct message_name name, int64_t now_ms) {
    static struct dropped dropped;
    struct producers twin = producers_twin(producers);
    struct message_witness witness = {note_drop, &dropped};
    producers_sweep(producers, now_ms + LIFE_MS / 2, witness);
    producers_add(producers, name, ID_MAX, now_ms, witness);
    producers_take_back(producers, name);
    while (dropped.count) producers_put_back(producers, &dropped.messages[--dropped.count]);
    check_producers(&twin, now_ms);
    producers_free(&twin);
}

static void test_producers_follow_the_model(void **state) {
    struct rng rng = seeded_rng();
    struct producers producers = producers_create((struct producer_limits){SECONDS, MOST});
    int64_t now_ms = 1;
    for (uint64_t turn = 1; turn < 30000; turn++) {
        now_ms += (int64_t)rng_below(&rng, rng_below(&rng, 700) ? 3 : LIFE_MS + 500);
        size_t producer = rng_below(&rng, 1 + rng_below(&rng, PRODUCERS));
        size_t iid = rng_below(&rng, IIDS);
        if (rng_below(&rng, 20) == 0)
            producers_sweep(&producers, now_ms, (struct message_witness){0});
        producers_add(&producers, NAME(producer, iid), (struct stream_id){(uint64_t)now_ms, turn},
                      now_ms, (struct message_witness){0});
        model_add(producer, iid, (struct model_message){turn, now_ms});
        if (rng_below(&rng, 100)) continue;

        add_and_undo(&producers, NAME(rng_below(&rng, PRODUCERS), rng_below(&rng, IIDS)), now_ms);
        struct producers copy = producers_copy(&producers);
        producers_free(&producers);
        producers = copy;
        check_producers(&producers, now_ms + (int64_t)rng_below(&rng, LIFE_MS + 100));
    }
    producers_free(&producers);
}

static void test_memory_is_taken_at_first_use_and_swept_back(void **state) {
    enum { MESSAGES = 20000 };
    struct producer_limits largest = {MOST_PRODUCER_SECONDS, MOST_PRODUCER_MESSAGES};
    struct producers producers = producers_create(largest);
    CHECK(memory_used() == 0 && producers_are_unused(&producers));
    CHECK(producer_limits_equal(producers_limits(&producers), largest));
    for (uint64_t i = 0; i < MESSAGES; i++)
        producers_add(&producers, NAME(i % 3000, i), ID_MIN, 0, (struct message_witness){0});
    size_t used = memory_used();
    CHECK(producers_memory(&producers) > used * 9 / 10 && producers_memory(&producers) <= used);

    struct producers twin = producers_twin(&producers);
    CHECK(memory_used() - used < 1000);
    producers_free(&twin);
    for (size_t i = 0; i < MESSAGES; i++)
        producers_sweep(&producers, INT64_MAX, (struct message_witness){0});
    CHECK(memory_used() < 1000);
    producers_free(&producers);
}

/* Idle entries */

static void test_the_idlest_entry_follows_the_model(void **state) {
    enum { ENTRIES = 300, STEPS = 20000 };
    uint64_t ranks[ENTRIES + 1] = {0}; /* By time and then by step, or 0 if it cannot be claimed. */
    struct rng rng = seeded_rng();
    struct stream stream = stream_create();
    struct stream_group *group = stream_add_group(&stream, S("g"), ID_MAX, UNKNOWN_COUNT);
    for (uint64_t ms = 1; ms <= ENTRIES; ms++)
        stream_append(&stream, (struct stream_id){ms}, (struct slice[]){S("f"), S("v")}, 1);
    for (uint64_t step = 1; step < STEPS; step++) {
        struct stream_id id = {1 + rng_below(&rng, ENTRIES)};
        uint64_t choice = rng_below(&rng, 100), time = rng_below(&rng, 20);
        ranks[id.ms] = 0;
        if (choice == 0) {
            stream_delete(&stream, id);
        } else if (choice < 40) {
            group_acknowledge(group, id);
        } else {
            group_deliver(group, (struct stream_pending){id, .delivered_ms = (int64_t)time});
            if (stream_get(&stream, id, &(struct stream_entry){0}))
                ranks[id.ms] = time * STEPS + step;
        }
        uint64_t idlest = 0;
        for (uint64_t ms = 1; ms <= ENTRIES; ms++)
            if (ranks[ms] && (!idlest || ranks[ms] < ranks[idlest])) idlest = ms;
        const struct stream_pending *pending = group_idlest_in(group, &stream);
        CHECK((pending ? pending->id.ms : 0) == idlest);
        CHECK(group_idlest(group) == pending);
    }
    CHECK(stream_is_valid(&stream));
    stream_ops.free((union value){.stream = stream});
}

RUN_TESTS(TEST(test_producers_follow_the_model),
          TEST(test_memory_is_taken_at_first_use_and_swept_back),
          TEST(test_the_idlest_entry_follows_the_model))
