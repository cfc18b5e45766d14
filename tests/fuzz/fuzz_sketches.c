/* An input that starts with "HYLL" is a HyperLogLog, one that starts with "CF" describes a cuckoo
 * filter, and any other a Bloom filter. The sketches' RDB layouts are fuzz_sketch_files.c's. */
#include "base/little_endian.h"
#include "extensions/bloom/bloom_chunks.h"
#include "extensions/cuckoo/cuckoo_chunks.h"
#include "fuzz.h"
#include "settings/settings.h"
#include "types/string/hll.h"
#include "types/string/string.h"

enum { HLL_HEADER_SIZE = 16, SPARSE_SIZE = 100, ITEMS = 4, MAX_FILTER_SIZE = 4096 };

/* Items are the ends of the input, so the fuzzer can steer them. */
static struct slice item_of(struct slice input, size_t number) {
    return slice_skip(input, input.size - MIN(input.size, number + 1));
}

/* HyperLogLogs */

static bool read_registers(const struct string *sketch, struct hll_registers *registers) {
    *registers = (struct hll_registers){0};
    REQUIRE(hll_is_sketch(string_slice(sketch)));
    return hll_merge_into(registers, string_slice(sketch));
}

static void require_registers(const struct string *sketch, const struct hll_registers *expected) {
    struct hll_registers registers;
    REQUIRE(read_registers(sketch, &registers));
    REQUIRE(memcmp(&registers, expected, sizeof registers) == 0);
}

/* Whichever way a sound sketch is stored, the same items raise the same registers. */
static void test_sound_sketch(struct string *sketch, struct slice input,
                              struct hll_registers *registers) {
    struct string dense = hll_create();
    hll_assign(&dense, registers, true);
    for (size_t i = 0; i < ITEMS; i++)
        REQUIRE(hll_add(sketch, item_of(input, i)) == hll_add(&dense, item_of(input, i)));
    REQUIRE(read_registers(&dense, registers));
    require_registers(sketch, registers);
    hll_assign(sketch, registers, false);
    require_registers(sketch, registers);
    REQUIRE(hll_registers_estimate(registers) >= 0);
    string_free(&dense);
}

/* A dense one is longer than any input, so the input's registers repeat to fill it. */
static struct string sketch_of(struct slice input) {
    struct string sketch = string_create(input);
    if (input.size <= HLL_HEADER_SIZE || !hll_is_dense(input)) return sketch;
    REQUIRE(string_resize(&sketch, HLL_HEADER_SIZE + HLL_PACKED_SIZE));
    char *packed = string_bytes(&sketch) + HLL_HEADER_SIZE;
    for (size_t size = input.size - HLL_HEADER_SIZE; size < HLL_PACKED_SIZE; size *= 2)
        memcpy(packed + size, packed, MIN(size, HLL_PACKED_SIZE - size));
    return sketch;
}

static void test_sketch(struct slice input) {
    struct string sketch = sketch_of(input);
    struct hll_registers registers;
    if (hll_is_sketch(string_slice(&sketch))) {
        if (read_registers(&sketch, &registers)) {
            test_sound_sketch(&sketch, input, &registers);
        } else {
            for (size_t i = 0; i < ITEMS; i++) hll_add(&sketch, item_of(input, i));
            REQUIRE(hll_make_dense(&sketch) == HLL_DAMAGED);
        }
    }
    string_free(&sketch);
}

/* Bloom filters */

static struct bloom copy_by_chunks(const struct bloom *bloom) {
    struct bloom copy = {0};
    struct buffer description = {0};
    bloom_describe(bloom, &description);
    REQUIRE(bloom_from_description(&copy, buffer_slice(&description), MAX_FILTER_SIZE));
    struct buffer again = {0};
    bloom_describe(&copy, &again);
    REQUIRE(slice_equal(buffer_slice(&again), buffer_slice(&description)));
    buffer_free(&again);
    buffer_free(&description);
    int64_t cursor = DESCRIPTION_CURSOR;
    for (struct slice chunk; (chunk = bloom_chunk_after(bloom, cursor)).size;)
        REQUIRE(bloom_put_chunk(&copy, cursor += (int64_t)chunk.size, chunk) == CHUNK_FITS);
    return copy;
}

static void test_bloom(struct slice input) {
    struct bloom bloom = {0};
    if (!bloom_from_description(&bloom, input, MAX_FILTER_SIZE)) {
        REQUIRE(!bloom.body);
        return;
    }
    for (size_t at = 0; at + 8 <= input.size; at += 4) {
        int64_t cursor = (int64_t)little_endian_load(input.data + at, 8);
        bloom_put_chunk(&bloom, cursor, item_of(input, at % 9));
        bloom_chunk_after(&bloom, cursor);
    }

    struct bloom_probes probes[ITEMS];
    bool was_added[ITEMS];
    for (size_t i = 0; i < ITEMS; i++) {
        struct slice item = item_of(input, i);
        bloom_hash(&bloom, &item, 1, &probes[i]);
        was_added[i] = bloom_add(&bloom, probes[i], MAX_FILTER_SIZE) <= BLOOM_PRESENT;
    }
    struct bloom copy = copy_by_chunks(&bloom);
    for (size_t i = 0; i < ITEMS; i++) REQUIRE(!was_added[i] || bloom_contains(&copy, probes[i]));
    bloom_free(&copy);
    bloom_free(&bloom);
}

/* Cuckoo filters. After the description come the first slots. */

static void test_cuckoo(struct slice input) {
    struct cuckoo cuckoo = {0};
    struct slice description = slice_head(input, CUCKOO_DESCRIPTION_SIZE);
    if (!cuckoo_from_description(&cuckoo, description, MAX_FILTER_SIZE)) {
        REQUIRE(!cuckoo.body);
        return;
    }
    struct buffer again = {0};
    cuckoo_describe(&cuckoo, &again);
    REQUIRE(slice_equal(buffer_slice(&again), description));
    buffer_free(&again);
    int64_t cursor = DESCRIPTION_CURSOR;
    for (struct slice rest = slice_skip(input, description.size), chunk;
         (chunk = slice_head(rest, cuckoo_chunk_after(&cuckoo, cursor).size)).size;
         rest = slice_skip(rest, chunk.size))
        REQUIRE(cuckoo_put_chunk(&cuckoo, cursor += (int64_t)chunk.size, chunk));

    for (size_t i = 0; i < ITEMS; i++) {
        struct slice item = item_of(input, i);
        uint64_t hash;
        cuckoo_hash(&cuckoo, &item, 1, &hash);
        struct cuckoo_limits limits = {MAX_FILTER_SIZE, SIZE_MAX};
        if (cuckoo_add(&cuckoo, hash, limits) != CUCKOO_OK) continue;
        cuckoo_shrink(&cuckoo);
        REQUIRE(i % 2 ? cuckoo_delete(&cuckoo, hash) : cuckoo_count(&cuckoo, hash) > 0);
    }
    cuckoo_free(&cuckoo);
}

static void start(void) {
    REGISTER_SETTINGS(hyperloglog_settings);
    *settings_find(S("hll-sparse-max-bytes"))->number = SPARSE_SIZE;
}

static void test(struct slice input) {
    if (slice_starts_with(input, S("HYLL")))
        test_sketch(input);
    else if (slice_starts_with(input, S("CF")))
        test_cuckoo(slice_skip(input, 2));
    else
        test_bloom(input);
}

FUZZ(start, test)
