/* hll_registers.h: a HyperLogLog's registers, unpacked to a byte each for merging and counting.
 * Packed, each takes six bits, starting from the lowest bit of the first byte. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

enum {
    HLL_INDEX_BITS = 14,
    HLL_REGISTERS = 1 << HLL_INDEX_BITS,
    HLL_MAX_RANK = 64 - HLL_INDEX_BITS + 1, /* Only a corrupt register holds more. */
    HLL_PACKED_SIZE = HLL_REGISTERS * 6 / 8,
};

struct hll_registers {
    _Alignas(CACHE_LINE) uint8_t ranks[HLL_REGISTERS];
};

/* Raises each register to its packed counterpart, if that is higher. */
void hll_registers_merge(struct hll_registers *registers, const char *packed);
void hll_registers_pack(const struct hll_registers *registers, char *packed);
int64_t hll_registers_estimate(const struct hll_registers *registers);

void hll_registers_use_vectors(bool is_on); /* For PFDEBUG SIMD. It changes no result. */
