#include "base/macros.h"
#include "check.h"
#include "set_setting.h"
#include "types/stream/stream_group.h"

enum { ENTRIES = 3000, MOST_FIELDS = 3 };

struct model_entry {
    struct stream_id id;
    struct slice words[2 * MOST_FIELDS];
    size_t field_count;
    bool is_live;
    struct slice owner; /* Its data is NULL unless the entry is pending. */
};

static struct model_entry model[ENTRIES];
static size_t added;

static struct slice random_word(struct rng *rng) {
    static const char *const words[] = {"a",
                                        "",
                                        "0",
                                        "-1",
                                        "63",
                                        "-0",
                                        "007",
                                        "9007199254740991",
                                        "9007199254740992",
                                        "-9007199254740992",
                                        "-9007199254740993",
                                        "9223372036854775807",
                                        "9223372036854775808",
                                        "-99999999999999999",
                                        "-9223372036854775808"};
    static const char filler[20000];
    if (rng_below(rng, 8)) return slice_of(words[rng_below(rng, COUNT_OF(words))]);
    return (struct slice){filler, rng_below(rng, rng_below(rng, 20) ? 140 : sizeof filler)};
}

static void append(struct stream *stream, struct rng *rng) {
    struct model_entry *entry = &model[added++];
    *entry = (struct model_entry){stream_history(stream).last_id, .is_live = true};
    id_increment(&entry->id);
    if (rng_below(rng, 2))
        entry->id = (struct stream_id){entry->id.ms + 1 + rng_below(rng, 300),
                                       rng_below(rng, 2) ? 0 : UINT64_MAX - 1};
    entry->field_count = rng_below(rng, 4) ? 2 : 1 + rng_below(rng, MOST_FIELDS);
    for (size_t i = 0; i < 2 * entry->field_count; i++)
        entry->words[i] = i % 2 || !rng_below(rng, 8) ? random_word(rng) : S("name");
    stream_append(stream, entry->id, entry->words, entry->field_count);
}

static void check_entry(struct stream_entry *entry, const struct model_entry *expected) {
    CHECK(id_equal(entry->id, expected->id) && entry->field_count == expected->field_count);
    for (size_t i = 0; i < entry->field_count; i++) {
        struct stream_field field = stream_next_field(entry);
        CHECK(slice_equal(field.name, expected->words[2 * i]));
        CHECK(slice_equal(field.value, expected->words[2 * i + 1]));
    }
}

static void check_range(const struct stream *stream, size_t low, size_t high, bool descending) {
    struct stream_walk walk = stream_walk(stream, model[low].id, model[high].id, descending);
    struct stream_entry entry;
    for (size_t i = low; i <= high; i++) {
        const struct model_entry *expected = &model[descending ? low + high - i : i];
        if (!expected->is_live) continue;
        CHECK(stream_next(&walk, &entry));
        check_entry(&entry, expected);
    }
    CHECK(!stream_next(&walk, &entry));
}

/* The group has read everything, so only pending entries are referenced. */
static void trim_below(struct stream *stream, size_t end, enum reference_policy policy) {
    size_t expected = 0;
    for (struct model_entry *entry = model; entry < model + end; entry++) {
        if (!entry->is_live || (policy == SPARE_REFERENCED && entry->owner.data)) continue;
        if (policy == DELETE_REFERENCES) entry->owner.data = NULL;
        entry->is_live = false;
        expected++;
    }
    struct stream_trim trim = {.min_id = model[end].id, .by_id = true, .references = policy};
    CHECK(stream_trim(stream, &trim) == expected);
}

static void change_pending(struct stream_group *group, struct model_entry *entry, struct rng *rng) {
    if (rng_below(rng, 3) == 0) {
        CHECK(group_acknowledge(group, entry->id) == (entry->owner.data != NULL));
        entry->owner.data = NULL;
        return;
    }
    entry->owner = rng_below(rng, 2) ? S("ann") : S("bob");
    group_add_consumer(group, entry->owner, 0);
    group_deliver(group,
                  (struct stream_pending){entry->id, map_get(&group->consumers, entry->owner)});
}

static void check_whole(const struct stream *stream) {
    CHECK(stream_is_valid(stream));
    check_range(stream, 0, added - 1, false);
    const struct stream_group *group = stream_group(stream, S("group"));
    for (const struct model_entry *entry = model; entry < model + added; entry++) {
        const struct stream_pending *pending = id_map_get(&group->pending, entry->id);
        CHECK(pending ? slice_equal(map_key(pending->owner), entry->owner) : !entry->owner.data);
    }
}

static void step(struct stream *stream, struct rng *rng) {
    append(stream, rng);
    size_t at = rng_below(rng, added), other = at + rng_below(rng, 60);
    struct stream_entry entry;
    CHECK(stream_get(stream, model[at].id, &entry) == model[at].is_live);
    if (model[at].is_live) check_entry(&entry, &model[at]);
    if (rng_below(rng, 2)) {
        CHECK(stream_delete(stream, model[at].id) == model[at].is_live);
        model[at].is_live = false;
    }
    check_range(stream, at, MIN(other, added - 1), rng_below(rng, 2));
    change_pending(stream_group_to_edit(stream, S("group")), &model[rng_below(rng, added)], rng);
    if (rng_below(rng, 200) == 0) trim_below(stream, at, (enum reference_policy)rng_below(rng, 3));
}

static void test_stream_matches_model(void **state) {
    static const int64_t limits[][2] = {{1, 0}, {4, 4096}, {0, 200}, {0, 0}, {100, 4096}};
    struct rng rng = seeded_rng();
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        set_setting(stream_settings, "stream-node-max-entries", limits[i][0]);
        set_setting(stream_settings, "stream-node-max-bytes", limits[i][1]);
        union value value = {.stream = stream_create()};
        stream_add_group(&value.stream, S("group"), ID_MAX, UNKNOWN_COUNT);
        for (added = 0; added < ENTRIES;) {
            step(&value.stream, &rng);
            if (added % 300) continue;
            check_whole(&value.stream);
            union value copy = stream_ops.copy(value);
            stream_ops.free(value);
            value = copy;
        }
        check_whole(&value.stream);
        stream_ops.free(value);
    }
}

static void test_entries_are_compact(void **state) {
    enum { COUNT = 100000 };
    set_setting(stream_settings, "stream-node-max-entries", 100);
    set_setting(stream_settings, "stream-node-max-bytes", 4096);
    union value value = {.stream = stream_create()};
    for (int64_t i = 0; i < COUNT; i++) {
        struct slice words[] = {S("sensor"), INT_SLICE(i % 1000), S("state"), S("running")};
        stream_append(&value.stream, (struct stream_id){1700000000000 + (uint64_t)i, 0}, words, 2);
    }
    CHECK(memory_used() < (size_t)COUNT * 17);
    CHECK(stream_ops.memory(value) > memory_used() * 9 / 10);
    CHECK(stream_ops.memory(value) < memory_used() * 11 / 10);
    stream_ops.free(value);
}

static void test_the_widest_integers_take_nine_bytes(void **state) {
    enum { COUNT = 100000 };
    set_setting(stream_settings, "stream-node-max-entries", 100);
    set_setting(stream_settings, "stream-node-max-bytes", 4096);
    union value value = {.stream = stream_create()};
    for (int64_t i = 1; i <= COUNT; i++) {
        struct slice words[] = {S("high"), INT_SLICE(INT64_MAX - i), S("low"),
                                INT_SLICE(INT64_MIN + i)};
        stream_append(&value.stream, (struct stream_id){(uint64_t)i, 0}, words, 2);
    }
    CHECK(memory_used() < (size_t)COUNT * (2 * 9 + 7));
    stream_ops.free(value);
}

RUN_TESTS(TEST(test_stream_matches_model), TEST(test_entries_are_compact),
          TEST(test_the_widest_integers_take_nine_bytes))
