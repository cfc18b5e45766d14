#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/macros.h"
#include "check.h"
#include "memory/slab.h"
#include "os/thread.h"

/* A block, filled with one byte. Two blocks that overlapped would spoil each other's filling. */
struct held {
    unsigned char *block;
    size_t size;
    unsigned char filling;
};

static size_t random_size(struct rng *rng) {
    return 1 + rng_below(rng, rng_below(rng, 16) ? 100 : SLAB_MAX_SIZE);
}

static struct held hold(size_t size, struct rng *rng) {
    struct held held = {slab_alloc(size), slab_round_up(size), (unsigned char)rng_next(rng)};
    REQUIRE(held.block && slab_owns(held.block) && slab_size(held.block) == held.size);
    memset(held.block, held.filling, held.size);
    return held;
}

static void let_go(struct held *held) {
    if (!held->block) return;
    REQUIRE(slab_size(held->block) == held->size && held->block[0] == held->filling);
    REQUIRE(memcmp(held->block, held->block + 1, held->size - 1) == 0);
    slab_free(held->block);
    held->block = NULL;
}

static void let_go_of_all(struct held *held, size_t count) {
    for (size_t i = 0; i < count; i++) let_go(&held[i]);
    slab_flush();
    CHECK(pages_taken_bytes() == 0 && slab_slack() == 0);
}

static void compact(struct held *held) {
    if (held->block && slab_should_move(held->block)) held->block = slab_move(held->block);
}

static void test_every_size_fits_closely_and_is_aligned(void **state) {
    for (size_t size = 1; size <= SLAB_MAX_SIZE; size++) {
        size_t room = slab_round_up(size), alignment = size % 16 ? 8 : size % 64 ? 16 : 64;
        CHECK(room >= size && room - size < MAX(8, size / 7) && room % alignment == 0);
        void *block = slab_alloc(size);
        CHECK((uintptr_t)block % alignment == 0 && slab_size(block) == room);
        slab_free(block);
    }
    CHECK(!slab_owns(NULL) && !slab_owns(state));
    let_go_of_all(NULL, 0);
}

static void test_matches_model(void **state) {
    enum { BLOCKS = 20000, STEPS = 300000, PHASE_STEPS = 50000 };
    static struct held held[BLOCKS];
    struct rng rng = seeded_rng();
    for (int step = 0; step < STEPS; step++) {
        struct held *one = &held[rng_below(&rng, BLOCKS)];
        bool growing = step / PHASE_STEPS % 2 == 0;
        let_go(one);
        if (rng_below(&rng, 100) < (growing ? 90 : 5)) *one = hold(random_size(&rng), &rng);
        compact(&held[rng_below(&rng, BLOCKS)]);
        if (step % 9973 == 0) slab_flush();
        if (step % 7919 == 0) pages_trim(rng_below(&rng, 4) == 0);
        if (step % 6007 == 0) pages_prefault(SIZE_MAX);
    }
    let_go_of_all(held, BLOCKS);
}

static size_t bytes_in_ram(void) {
    enum { SPAN = 64 << 20 };
    size_t step = (size_t)getpagesize(), bytes = 0;
    unsigned char in_ram;
    for (size_t offset = 0; offset < SPAN; offset += step)
        if (mincore(page_range.start + offset, step, &in_ram) == 0) bytes += (in_ram & 1) * step;
    return bytes;
}

static void test_one_pass_of_moves_gives_memory_back(void **state) {
    enum { BLOCKS = 100000, SIZE = 200 };
    static struct held held[BLOCKS];
    struct rng rng = seeded_rng();
    for (size_t i = 0; i < BLOCKS; i++) held[i] = hold(SIZE, &rng);
    size_t live = (size_t)BLOCKS * SIZE;
    CHECK(bytes_in_ram() >= live && pages_taken_bytes() < live + live / 100);
    for (size_t i = 0; i < BLOCKS; i++)
        if (rng_below(&rng, 10)) let_go(&held[i]), live -= SIZE;
    slab_flush();
    CHECK(slab_slack() > live * 8);
    for (size_t i = 0; i < BLOCKS; i++) compact(&held[i * 7919 % BLOCKS]);
    CHECK(pages_taken_bytes() < live + live / 8);

    pages_trim(false);
    pages_trim(false);
    CHECK(bytes_in_ram() < live + (3 << 20));
    pages_trim(true);
    CHECK(pages_idle_bytes() == 0 && bytes_in_ram() <= pages_taken_bytes());
    let_go_of_all(held, BLOCKS);
}

static void test_prefaulted_pages_are_taken_first_and_can_be_trimmed(void **state) {
    enum { AHEAD = 12 << 20, BLOCKS = AHEAD / SLAB_MAX_SIZE };
    static struct held held[BLOCKS];
    struct rng rng = seeded_rng();
    pages_trim(true);
    while (pages_prefault(AHEAD)) continue;
    CHECK(pages_idle_bytes() == AHEAD && bytes_in_ram() == AHEAD);
    for (size_t i = 0; i < BLOCKS; i++) held[i] = hold(SLAB_MAX_SIZE, &rng);
    CHECK(pages_idle_bytes() == 0 && bytes_in_ram() == AHEAD);
    CHECK(pages_prefault(AHEAD) && bytes_in_ram() > AHEAD);
    pages_trim(true);
    CHECK(bytes_in_ram() == AHEAD);
    let_go_of_all(held, BLOCKS);
}

static void test_a_strangers_mapping_in_the_range_is_left_alone(void **state) {
    enum { BLOCKS = 1000 };
    static struct held held[BLOCKS];
    struct rng rng = seeded_rng();
    pages_trim(true);
    char *stranger = mmap(page_address(40), PAGE_BYTES, PROT_READ,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    CHECK(stranger == page_address(40));
    for (size_t i = 0; i < BLOCKS; i++) held[i] = hold(SLAB_MAX_SIZE, &rng);
    CHECK(!slab_owns(stranger));
    let_go_of_all(held, BLOCKS);
    pages_trim(true);
    CHECK(mincore(stranger, 1, &(unsigned char){0}) == 0);
}

enum { THREADS = 4, SHARED = 4096 };
static struct held shared[SHARED];
static atomic_bool in_use[SHARED];

static void churn(void *rng) {
    for (int step = 0; step < 50000; step++) {
        size_t index = rng_below(rng, SHARED);
        if (atomic_exchange(&in_use[index], true)) continue;
        if (step % 3) let_go(&shared[index]);
        if (step % 3 == 1) shared[index] = hold(random_size(rng), rng);
        compact(&shared[index]);
        in_use[index] = false;
        if (step % 4999 == 0) slab_flush(), pages_trim(step % 2);
        if (step % 6007 == 0) pages_prefault(SIZE_MAX);
    }
}

static void test_threads_free_and_move_each_others_blocks(void **state) {
    struct rng rng = seeded_rng(), rngs[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        rngs[i] = rng_create(rng_next(&rng));
        threads[i] = thread_start("churn", churn, &rngs[i]);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    let_go_of_all(shared, SHARED);
}

static void test_resizing_keeps_bytes_and_counts_across_both_allocators(void **state) {
    struct rng rng = seeded_rng();
    unsigned char *block = NULL;
    for (size_t step = 0, size = 0; step < 2000; step++) {
        size_t next = rng_below(&rng, 4) ? random_size(&rng) : rng_below(&rng, 3UL * SLAB_MAX_SIZE);
        block = memory_resize(block, next);
        for (size_t i = 0; i < MIN(size, next); i++) CHECK(block[i] == (unsigned char)(i + step));
        for (size_t i = 0; i < next; i++) block[i] = (unsigned char)(i + step + 1);
        size = next;
        CHECK(memory_size(block) >= size && memory_used() == memory_size(block));
    }
    memory_free(block);
}

RUN_TESTS(TEST(test_every_size_fits_closely_and_is_aligned), TEST(test_matches_model),
          TEST(test_one_pass_of_moves_gives_memory_back),
          TEST(test_prefaulted_pages_are_taken_first_and_can_be_trimmed),
          TEST(test_a_strangers_mapping_in_the_range_is_left_alone),
          TEST(test_threads_free_and_move_each_others_blocks),
          TEST(test_resizing_keeps_bytes_and_counts_across_both_allocators))
