/* subsequence.h: a longest common subsequence of two strings, for LCS.
 * Contract: of several such, it finds the one that Redis does. It takes about one bit of memory,
 *           and a 64th of a step, for each pair of bytes. */
#pragma once
#include "memory/vector.h"

/* Bytes that are adjacent in both strings. */
struct common_run {
    size_t in_first, in_second, size;
};
typedef VECTOR(struct common_run) common_runs;

/* Appends the matching runs to `runs`, last first. Fails if there is too little memory. */
bool subsequence_find(struct slice first, struct slice second, common_runs *runs);
