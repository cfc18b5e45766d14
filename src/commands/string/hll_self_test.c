/* PFSELFTEST: checks that HyperLogLogs work on this machine. It touches no key. */
#include <math.h>

#include "base/rng.h"
#include "engine/registry/command.h"
#include "text/number.h"
#include "types/string/hll.h"
#include "types/string/string.h"

enum { SPARSE_ITEMS = 1000, ALL_ITEMS = 100000, STANDARD_ERRORS = 5 };

static bool packing_keeps_ranks(void) {
    struct hll_registers original, unpacked = {0};
    for (size_t i = 0; i < HLL_REGISTERS; i++)
        original.ranks[i] = (uint8_t)rng_below(rng_of_thread(), HLL_MAX_RANK + 1);
    char packed[HLL_PACKED_SIZE];
    hll_registers_pack(&original, packed);
    hll_registers_merge(&unpacked, packed);
    return memcmp(original.ranks, unpacked.ranks, HLL_REGISTERS) == 0;
}

/* What is wrong with two sketches of the same `count` items, or NULL. */
static const char *fault_between(struct slice one, struct slice other, int count) {
    struct hll_registers first = {0}, second = {0};
    if (!hll_merge_into(&first, one) || !hll_merge_into(&second, other))
        return "adding items damaged a sketch";
    if (memcmp(first.ranks, second.ranks, HLL_REGISTERS) != 0)
        return "the sparse and dense forms disagree";
    double error = fabs((double)(hll_registers_estimate(&first) - count)) / count;
    return error > STANDARD_ERRORS * 1.04 / sqrt(HLL_REGISTERS) ? "an estimate is too far out"
                                                                : NULL;
}

/* One sketch starts sparse and the other dense. They are compared at each power of ten. */
static const char *fault_in_counting(void) {
    struct string growing = hll_create(), dense = hll_create();
    hll_make_dense(&dense);
    const char *fault = NULL;
    for (int count = 1, checkpoint = 1; count <= ALL_ITEMS && !fault; count++) {
        hll_add(&growing, INT_SLICE(count));
        hll_add(&dense, INT_SLICE(count));
        if (count < checkpoint) continue;
        fault = fault_between(string_slice(&growing), string_slice(&dense), count);
        if (count == SPARSE_ITEMS) hll_make_dense(&growing);
        checkpoint *= 10;
    }
    string_free(&growing);
    string_free(&dense);
    return fault;
}

static enum status cmd_pfselftest(struct db *db, struct args *args, struct reply *reply) {
    const char *fault = packing_keeps_ranks() ? fault_in_counting() : "packing changed a register";
    return fault ? reply_error(reply, "TESTFAILED %s", fault) : reply_ok(reply);
}

const struct command hll_self_test_commands[] = {
    {"pfselftest", cmd_pfselftest, .arity = 1, .flags = CMD_ADMIN, .acl = ACL_HYPERLOGLOG,
     .summary = "Checks HyperLogLog's two forms against each other, and its accuracy."},
    {0},
};
