/* A twin is written as a deep copy made at the same moment is, whatever its original does next. */
#include "all_types.h"
#include "base/macros.h"
#include "check.h"
#include "formats/rdb/rdb_stream.h"
#include "os/thread.h"
#include "set_setting.h"
#include "types/stream/stream_group.h"

/* Changes */

static struct stream_id id_at(uint64_t number) {
    return (struct stream_id){number / 4, number % 4};
}

/* An ID from a little before the first entry to the last that was added. */
static struct stream_id some_id(const struct stream *stream, struct rng *rng) {
    uint64_t first = stream_first_id(stream).ms, last = stream_history(stream).last_id.ms;
    first -= MIN(first, 10);
    return id_at(4 * first + rng_below(rng, 4 * (last - first + 1)));
}

static void append(struct stream *stream, struct rng *rng) {
    static const char filler[6000];
    struct stream_id last = stream_history(stream).last_id;
    struct slice text = {filler, rng_below(rng, rng_below(rng, 200) ? 20 : sizeof filler)};
    struct slice words[] = {S("text"), text, S("number"), UINT_SLICE(rng_below(rng, 1000))};
    stream_append(stream, id_at(4 * last.ms + last.sequence + 1), words, 1 + !!rng_below(rng, 9));
}

static void trim(struct stream *stream, struct rng *rng) {
    size_t length = stream_length(stream), cut = rng_below(rng, 150);
    stream_trim(stream, &(struct stream_trim){
                            .max_length = length - MIN(length, cut),
                            .min_id = some_id(stream, rng),
                            .by_id = rng_below(rng, 20) == 0,
                            .whole_blocks = rng_below(rng, 2),
                            .references = (enum reference_policy)rng_below(rng, 3),
                        });
}

static void compact(union value *value) {
    for (struct value_cursor cursor = {0}; stream_ops.compact(value, &cursor);) continue;
}

static void change_entries(union value *value, struct rng *rng) {
    struct stream *stream = &value->stream;
    uint64_t choice = rng_below(rng, 1000);
    if (choice < 750) {
        append(stream, rng);
    } else if (choice < 990) {
        stream_delete(stream, choice < 800 ? stream_top_id(stream) : some_id(stream, rng));
    } else if (choice < 994) {
        trim(stream, rng);
    } else if (choice < 997) {
        compact(value);
    } else {
        struct stream_history history = stream_history(stream);
        history.last_id.ms++;
        stream_set_history(stream, history);
    }
}

static void change_group(struct stream *stream, struct rng *rng) {
    struct slice group_name = UINT_SLICE(rng_below(rng, 3)), name = UINT_SLICE(rng_below(rng, 5));
    int64_t now_ms = (int64_t)rng_below(rng, 1000000);
    stream_add_group(stream, group_name, ID_MIN, UNKNOWN_COUNT);
    struct stream_group *group = stream_group_to_edit(stream, group_name);
    group_add_consumer(group, name, now_ms);
    struct stream_consumer *consumer = map_get(&group->consumers, name);
    struct stream_id id = some_id(stream, rng);
    uint64_t choice = rng_below(rng, 5000);
    if (choice < 3000) {
        group_deliver(group, (struct stream_pending){id, choice < 100 ? NULL : consumer, now_ms,
                                                     (int64_t)choice});
        consumer->active_ms = now_ms;
    } else if (choice < 3100) {
        group_idlest_in(group, stream);
    } else if (choice < 4500) {
        const struct stream_pending *pending = id_map_at_least(&group->pending, id);
        group_acknowledge(group, pending ? pending->id : id);
    } else if (choice < 4700) {
        stream_drop_references(stream, id);
    } else if (choice < 4990) {
        stream_advance_group(stream, group, id);
    } else if (choice < 4999) {
        group_remove_consumer(group, consumer);
    } else {
        stream_remove_group(stream, group);
    }
}

static void change_producers(struct stream *stream, struct rng *rng) {
    struct producers *producers = stream_producers_to_edit(stream);
    struct message_name name = {UINT_SLICE(rng_below(rng, 30)), UINT_SLICE(rng_below(rng, 50))};
    uint64_t choice = rng_below(rng, 1000);
    if (choice < 990)
        producers_add(producers, name, some_id(stream, rng), 0, (struct message_witness){0});
    else if (choice < 998)
        producers_sweep(producers, INT64_MAX, (struct message_witness){0});
    else
        producers_set_limits(producers,
                             (struct producer_limits){1, 1 + (int64_t)rng_below(rng, 20)});
}

static void change(union value *value, struct rng *rng) {
    for (size_t left = rng_below(rng, rng_below(rng, 2) ? 4 : 800); left > 0; left--) {
        if (rng_below(rng, 8) == 0)
            change_producers(&value->stream, rng);
        else if (rng_below(rng, 2))
            change_entries(value, rng);
        else
            change_group(&value->stream, rng);
    }
    CHECK(stream_is_valid(&value->stream));
}

/* Moments */

struct moment {
    union value twin;
    struct buffer expected, written;
    pthread_t writer;
};

static struct buffer write_and_free(union value value) {
    struct rdb_out out = {0};
    rdb_put_stream(&out, &value.stream, rdb_stream_code(&value.stream, true));
    stream_ops.free(value);
    return out.bytes;
}

static void write_twin(void *context) {
    struct moment *moment = context;
    moment->written = write_and_free(moment->twin);
}

static void begin_moment(struct moment *moment, union value value, bool on_thread) {
    moment->expected = write_and_free(stream_ops.copy(value));
    moment->twin = stream_ops.twin(value);
    if (on_thread) moment->writer = thread_start("writer", write_twin, moment);
}

static void end_moment(struct moment *moment, bool on_thread) {
    if (!moment->twin.body) return;
    if (on_thread)
        pthread_join(moment->writer, NULL);
    else
        write_twin(moment);
    CHECK(slice_equal(buffer_slice(&moment->written), buffer_slice(&moment->expected)));
    buffer_free(&moment->written);
    buffer_free(&moment->expected);
    moment->twin.body = NULL;
}

static void check_twins(bool on_thread) {
    enum { MOMENTS = 3, ROUNDS = 120 };
    static const int64_t entry_limits[] = {1, 5, 100};
    struct rng rng = seeded_rng();
    for (size_t i = 0; i < COUNT_OF(entry_limits); i++) {
        set_setting(stream_settings, "stream-node-max-entries", entry_limits[i]);
        union value value = {.stream = stream_create()};
        struct moment moments[MOMENTS] = {0};
        for (size_t round = 0; round < ROUNDS; round++) {
            change(&value, &rng);
            struct moment *moment = &moments[rng_below(&rng, MOMENTS)];
            end_moment(moment, on_thread);
            begin_moment(moment, value, on_thread);
        }
        stream_ops.free(value);
        for (size_t at = 0; at < MOMENTS; at++) end_moment(&moments[at], on_thread);
    }
}

static void test_twins_keep_their_moment(void **state) { check_twins(false); }
static void test_twins_are_written_by_other_threads(void **state) { check_twins(true); }

/* Costs */

enum { ENTRIES = 100000 };

static union value all_pending(struct rng *rng) {
    set_setting(stream_settings, "stream-node-max-entries", 100);
    union value value = {.stream = stream_create()};
    struct stream_group *group = stream_add_group(&value.stream, S("g"), ID_MAX, UNKNOWN_COUNT);
    struct stream_consumer *consumer = group_add_consumer(group, S("c"), 0);
    for (size_t i = 0; i < ENTRIES; i++) {
        append(&value.stream, rng);
        group_deliver(group, (struct stream_pending){stream_top_id(&value.stream), consumer});
    }
    return value;
}

static void test_a_change_copies_only_its_path(void **state) {
    struct rng rng = seeded_rng();
    union value value = all_pending(&rng);
    size_t before = memory_used();
    union value twin = stream_ops.twin(value);
    CHECK(memory_used() - before < 1000);
    append(&value.stream, &rng);
    CHECK(stream_delete(&value.stream, id_at(ENTRIES / 2)));
    CHECK(stream_drop_references(&value.stream, id_at(ENTRIES / 2)));
    CHECK(memory_used() - before < 30000);
    stream_ops.free(twin);
    stream_ops.free(value);
}

static void test_compaction_moves_only_unshared_blocks(void **state) {
    struct rng rng = seeded_rng();
    union value value = all_pending(&rng);
    for (uint64_t i = 1; i <= ENTRIES; i++)
        if (i / 200 % 4) stream_delete(&value.stream, id_at(i));
    memory_flush_thread();
    struct moment moment;
    begin_moment(&moment, value, false);
    size_t moved = memory_moved_blocks();
    compact(&value);
    CHECK(memory_moved_blocks() - moved <= 1); /* The body is not shared. */
    end_moment(&moment, false);
    compact(&value);
    CHECK(memory_moved_blocks() - moved > 10 || strcmp(memory_allocator_name(), "libc") == 0);
    CHECK(stream_is_valid(&value.stream));
    stream_ops.free(value);
}

static void check_size(union value value, size_t least_blocks) {
    CHECK(stream_ops.memory(value) > memory_used() * 9 / 10);
    CHECK(stream_ops.memory(value) < memory_used() * 11 / 10);
    CHECK(stream_ops.blocks(value) > least_blocks);
}

static void test_size_counts_one_large_group_among_many(void **state) {
    enum { GROUPS = 200, CONSUMERS = 50000 };
    union value value = {.stream = stream_create()};
    struct stream_group *group = NULL;
    for (uint64_t i = 0; i < GROUPS; i++)
        group = stream_add_group(&value.stream, UINT_SLICE(i), ID_MIN, UNKNOWN_COUNT);
    struct stream_consumer *consumer = group_add_consumer(group, S("c"), 0);
    for (uint64_t i = 0; i < ENTRIES; i++)
        group_deliver(group, (struct stream_pending){id_at(i), consumer});
    check_size(value, ENTRIES / 25);
    group_remove_consumer(group, consumer);
    for (uint64_t i = 0; i < CONSUMERS; i++) group_add_consumer(group, UINT_SLICE(i), 0);
    check_size(value, CONSUMERS);
    stream_ops.free(value);
}

RUN_TESTS(TEST(test_twins_keep_their_moment), TEST(test_twins_are_written_by_other_threads),
          TEST(test_a_change_copies_only_its_path),
          TEST(test_compaction_moves_only_unshared_blocks),
          TEST(test_size_counts_one_large_group_among_many))
