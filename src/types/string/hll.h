/* hll.h: a HyperLogLog sketch, kept in a string in Redis's format.
 *
 *     "HYLL" | 0 dense or 1 sparse | 3 unused bytes | 8-byte cached count | registers
 *
 * The count is little-endian, and its top bit marks it stale. Dense registers are packed as in
 * hll_registers.h. Sparse ones are runs of equal registers, with each number stored less one:
 *
 *     00nnnnnn            1 to 64 zeros
 *     01nnnnnn nnnnnnnn   1 to 16,384 zeros
 *     1rrrrrnn            1 to 4 of a rank from 1 to 32
 *
 * Contract: clients can write any bytes here. Every other call needs hll_is_sketch to be true, and
 *           reports any corrupt runs that it meets.
 * Threads:  no locking inside. */
#pragma once

#include "memory/buffer.h"
#include "types/string/hll_registers.h"
#include "types/value.h"

enum hll_result { HLL_UNCHANGED, HLL_CHANGED, HLL_DAMAGED };

struct string hll_create(void);
bool hll_is_sketch(struct slice bytes);
bool hll_is_dense(struct slice sketch);

enum hll_result hll_add(struct string *sketch, struct slice item);
enum hll_result hll_make_dense(struct string *sketch);

/* Raises `registers` to those of the sketch. Fails if it is damaged. */
bool hll_merge_into(struct hll_registers *registers, struct slice sketch);
/* Replaces a sketch's registers. Unless `dense`, they are stored as runs if those fit. */
void hll_assign(struct string *sketch, const struct hll_registers *registers, bool dense);

/* Appends the runs of a sparse sketch, as PFDEBUG DECODE shows them. */
void hll_describe_runs(struct slice sketch, struct buffer *out);

int64_t hll_cached_count(struct slice sketch); /* Negative if it is stale. */
void hll_cache_count(struct string *sketch, int64_t count);
