#include "base/macros.h"
#include "check.h"
#include "persistence/aof/aof_format.h"
#include "persistence/aof/manifest.h"

enum { BLOCKS = 6 };

struct sample {
    struct buffer file;
    size_t block_ends[BLOCKS + 1]; /* The first is 0. */
};

static bool knows_all(const struct slice *words, size_t count) { return true; }

static void add_set(struct buffer *block, struct rng *rng) {
    char value[150];
    size_t size = rng_below(rng, 2) ? rng_below(rng, 10) : rng_below(rng, sizeof value);
    for (size_t i = 0; i < size; i++) value[i] = "\r\n*$#1a\0"[rng_below(rng, 8)];
    resp_write_command(block, (struct slice[]){S("SET"), S("key"), {value, size}}, 3);
}

static struct sample make_sample(struct rng *rng) {
    struct sample sample = {0};
    for (size_t i = 1; i <= BLOCKS; i++) {
        struct buffer block = {0};
        bool is_transaction = rng_below(rng, 2);
        if (rng_below(rng, 3) == 0) buffer_append(&block, S("#TS:1700000000\r\n"));
        if (is_transaction) resp_write_command(&block, &S("MULTI"), 1);
        for (uint64_t count = 1 + rng_below(rng, 3); count > 0; count--) add_set(&block, rng);
        if (is_transaction) resp_write_command(&block, &S("EXEC"), 1);
        aof_seal(&block);
        buffer_append(&sample.file, buffer_slice(&block));
        sample.block_ends[i] = sample.file.size;
        buffer_free(&block);
    }
    return sample;
}

static size_t block_start(const struct sample *sample, size_t offset) {
    size_t i = BLOCKS;
    while (sample->block_ends[i] > offset) i--;
    return sample->block_ends[i];
}

static void flip(struct buffer *bytes, size_t bit) { bytes->data[bit / 8] ^= (char)(1 << bit % 8); }

static void test_any_flipped_bit_is_damage_at_its_block(void **state) {
    struct rng rng = seeded_rng();
    for (int round = 0; round < 10; round++) {
        struct sample sample = make_sample(&rng);
        for (size_t bit = 0; bit < sample.file.size * 8; bit++) {
            flip(&sample.file, bit);
            struct aof_verdict verdict = aof_verify(buffer_slice(&sample.file), 0, knows_all);
            assert_int_equal(verdict.condition, AOF_DAMAGED);
            assert_int_equal(verdict.good_size, block_start(&sample, bit / 8));
            flip(&sample.file, bit);
        }
        buffer_free(&sample.file);
    }
}

static bool leaves_a_transaction_open(struct slice commands) {
    slice_vector words = {0};
    int depth = 0;
    for (; aof_next_command(&commands, &words); words.count = 0)
        depth += slice_is(words.items[0], "multi") - slice_is(words.items[0], "exec");
    VECTOR_FREE(&words);
    return depth != 0 || commands.size != 0;
}

static void test_any_cut_keeps_whole_blocks_and_no_half_transaction(void **state) {
    struct rng rng = seeded_rng();
    for (int round = 0; round < 10; round++) {
        struct sample sample = make_sample(&rng);
        for (size_t size = sample.file.size; size > 0; size--) {
            struct slice cut = slice_head(buffer_slice(&sample.file), size);
            struct aof_verdict verdict = aof_verify(cut, 0, knows_all);
            assert_int_equal(verdict.condition, verdict.good_size == size ? AOF_WHOLE : AOF_TORN);
            assert_int_equal(verdict.sealed_size, block_start(&sample, size));
            assert_false(leaves_a_transaction_open(slice_head(cut, verdict.good_size)));

            sample.file.data[size - 1] = '\0'; /* The same with zeros where the rest should be. */
            assert_int_equal(aof_verify(buffer_slice(&sample.file), 0, knows_all).condition,
                             AOF_TORN);
        }
        buffer_free(&sample.file);
    }
}

static void test_a_log_stored_as_a_value_is_only_a_value(void **state) {
    struct rng rng = seeded_rng();
    struct sample inner = make_sample(&rng);
    struct buffer file = {0};
    resp_write_command(&file, (struct slice[]){S("SET"), S("k"), buffer_slice(&inner.file)}, 3);
    assert_int_equal(aof_verify(buffer_slice(&file), 0, knows_all).condition, AOF_WHOLE);
    aof_seal(&file);
    file.size--;
    assert_int_equal(aof_verify(buffer_slice(&file), 0, knows_all).condition, AOF_TORN);
    buffer_free(&file);
    buffer_free(&inner.file);
}

static void test_manifests_of_redis_are_read_in_replay_order(void **state) {
    struct manifest manifest = {0};
    assert_null(manifest_parse(&manifest, S("# note\nfile a.3 seq 3 type i startoffset 0\n"
                                            "file old seq 1 type h\r\n\r\n\n"
                                            "type b seq 2 file \"a b\"\n")));
    assert_int_equal(manifest.parts.count, 2);
    assert_string_equal(manifest.parts.items[0].name, "a b");
    assert_int_equal(manifest_next_sequence(&manifest, PART_BASE), 3);
    assert_int_equal(manifest_next_sequence(&manifest, PART_INCREMENT), 4);

    static const char *const bad[] = {
        "",
        "file a seq 1 type i",
        "file ../a seq 1 type i\n",
        "file a seq 0 type i\n",
        "file a seq 1 type x\n",
        "file a seq 1 type\n",
        "file \"a seq 1 type i\n",
        "file a seq 1 type b\nfile b seq 2 type b\n",
        "file a seq 2 type i\nfile b seq 2 type i\n",
        "file a seq 1 type b\nfile a seq 1 type i\n",
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_non_null(manifest_parse(&manifest, slice_of(bad[i])));
    assert_int_equal(manifest.parts.count, 2);
    manifest_clear(&manifest);
}

static void test_no_flipped_bit_changes_what_a_manifest_lists(void **state) {
    struct manifest manifest = {0};
    manifest_add(&manifest, PART_BASE, S("a \"base\""), 7);
    manifest_add(&manifest, PART_INCREMENT, S("a.8.incr.aof"), 8);
    struct buffer text = {0}, again = {0};
    manifest_format(&manifest, &text);
    assert_null(manifest_parse(&manifest, buffer_slice(&text)));
    for (size_t bit = 0; bit < text.size * 8; bit++) {
        flip(&text, bit);
        manifest_parse(&manifest, buffer_slice(&text));
        flip(&text, bit);
        again.size = 0;
        manifest_format(&manifest, &again);
        assert_true(slice_equal(buffer_slice(&again), buffer_slice(&text)));
    }
    buffer_free(&text);
    buffer_free(&again);
    manifest_clear(&manifest);
}

RUN_TESTS(TEST(test_any_flipped_bit_is_damage_at_its_block),
          TEST(test_any_cut_keeps_whole_blocks_and_no_half_transaction),
          TEST(test_a_log_stored_as_a_value_is_only_a_value),
          TEST(test_manifests_of_redis_are_read_in_replay_order),
          TEST(test_no_flipped_bit_changes_what_a_manifest_lists))
