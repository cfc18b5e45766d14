#include "check.h"
#include "memory/buffer.h"
#include "os/thread.h"
#include "structures/blob.h"

enum { MAX_SIZE = 5 * BLOB_PIECE_SIZE, MAX_EDIT = 10000 };

/* A blob, a share or a twin, and what it should hold. */
struct pair {
    struct blob *blob;
    struct buffer model;
};

static struct pair paired(struct blob *blob, const struct pair *original) {
    struct pair pair = {blob};
    buffer_append(&pair.model, buffer_slice(&original->model));
    return pair;
}

static bool matches(const struct pair *pair) {
    char scratch[BLOB_PIECE_SIZE];
    if (blob_size(pair->blob) != pair->model.size) return false;
    for (size_t at = 0; at < pair->model.size; at += BLOB_PIECE_SIZE) {
        struct slice rest = slice_skip(buffer_slice(&pair->model), at);
        if (!slice_equal(blob_piece(pair->blob, at, scratch), slice_head(rest, BLOB_PIECE_SIZE)))
            return false;
        blob_mark_read(pair->blob, at + BLOB_PIECE_SIZE);
    }
    return true;
}

static void check_and_end(struct pair *pair, void (*end)(struct blob *blob)) {
    if (!pair->blob) return;
    CHECK(matches(pair));
    end(pair->blob);
    pair->blob = NULL;
    buffer_free(&pair->model);
}

static void fill(struct pair *pair, size_t offset, size_t size, struct rng *rng) {
    int byte = (int)rng_below(rng, 256);
    memset(blob_edit(&pair->blob, offset, size) + offset, byte, size);
    memset(pair->model.data + offset, byte, size);
}

static void change(struct pair *pair, struct rng *rng) {
    size_t old_size = pair->model.size;
    if (old_size && rng_below(rng, 8)) {
        size_t offset = rng_below(rng, old_size), most = MIN(old_size - offset, MAX_EDIT);
        fill(pair, offset, 1 + rng_below(rng, most), rng);
        return;
    }
    size_t size = rng_below(rng, MAX_SIZE);
    CHECK(blob_resize(&pair->blob, size));
    buffer_reserve(&pair->model, size);
    pair->model.size = size;
    if (size > old_size) fill(pair, old_size, size - old_size, rng);
}

static void test_shares_and_twins_keep_what_they_were_given(void **state) {
    struct rng rng = seeded_rng();
    struct pair owner = {blob_create(S(""))}, twin = {0}, shares[3] = {0};
    for (int step = 0; step < 5000; step++) {
        struct pair *share = &shares[rng_below(&rng, COUNT_OF(shares))];
        switch (rng_below(&rng, 40)) {
        case 0:
            check_and_end(&twin, blob_free);
            twin = paired(blob_twin(owner.blob), &owner);
            break;
        case 1:
            check_and_end(share, blob_unshare);
            *share = paired(blob_share(owner.blob), &owner);
            break;
        case 2: check_and_end(share, blob_unshare); break;
        case 3:
            check_and_end(&owner, blob_free);
            owner.blob = blob_create(S(""));
            break;
        case 4: owner.blob = blob_compact(owner.blob); break;
        default: change(&owner, &rng);
        }
    }
    check_and_end(&owner, blob_free);
    check_and_end(&twin, blob_free);
    for (size_t i = 0; i < COUNT_OF(shares); i++) check_and_end(&shares[i], blob_unshare);
    CHECK(memory_exempted() == 0);
}

static void test_a_twin_costs_only_the_pages_that_change(void **state) {
    struct blob *blob = NULL;
    CHECK(blob_resize(&blob, 8 << 20));
    size_t before = memory_used();
    struct blob *twin = blob_twin(blob);
    blob_edit(&blob, 5 << 20, 1)[5 << 20] = 1;
    CHECK(memory_used() - before < 128 << 10);
    blob_mark_read(twin, 6 << 20);
    blob_edit(&blob, 0, 6 << 20);
    CHECK(memory_exempted() == 0);
    blob_free(blob);
    CHECK(memory_exempted() > 8 << 20);
    blob_free(twin);
    CHECK(memory_exempted() == 0);
}

static void read_twin(void *twin) { check_and_end(twin, blob_free); }

static void test_another_thread_reads_the_twin(void **state) {
    struct rng rng = seeded_rng();
    struct pair owner = {blob_create(S(""))};
    for (int round = 0; round < 200; round++) {
        struct pair twin = paired(blob_twin(owner.blob), &owner);
        pthread_t reader = thread_start("reader", read_twin, &twin);
        for (int step = 0; step < 50; step++) change(&owner, &rng);
        CHECK(pthread_join(reader, NULL) == 0);
    }
    check_and_end(&owner, blob_free);
}

RUN_TESTS(TEST(test_shares_and_twins_keep_what_they_were_given),
          TEST(test_a_twin_costs_only_the_pages_that_change),
          TEST(test_another_thread_reads_the_twin))
