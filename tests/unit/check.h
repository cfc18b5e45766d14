/* check.h: cmocka, and what the seeded model tests share. */
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* cmocka.h needs the headers above to come first. */
// clang-format off
#include <cmocka.h>
// clang-format on

#include "base/hashing.h"
#include "base/rng.h"
#include "memory/memory.h"

/* Unlike cmocka's own assertions, this one tells the analyser that a failure does not return. */
#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : (_assert_true(0, #condition, __FILE__, __LINE__), abort()))
#define CHECK_SLICE(slice, text) CHECK(slice_equal(slice, slice_of(text)))

/* Makes a whole test repeatable, tables' order included. SEED in the environment picks another. */
static inline struct rng seeded_rng(void) {
    const char *text = getenv("SEED");
    uint64_t seed = text ? strtoull(text, NULL, 10) : 1;
    print_message("SEED=%llu\n", (unsigned long long)seed);
    hashing_seed(seed);
    *rng_of_thread() = rng_create(~seed);
    return rng_create(seed);
}

/* Defines main. Fails if the tests leave memory allocated. */
#define RUN_TESTS(...)                                                                             \
    int main(void) {                                                                               \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        int failures = cmocka_run_group_tests(tests, NULL, NULL);                                  \
        if (memory_used()) print_error("%zu bytes leaked\n", memory_used());                       \
        return failures || memory_used();                                                          \
    }
#define TEST(function) cmocka_unit_test(function)
