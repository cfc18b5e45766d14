/* numerals.h: distinct texts on both sides of each limit on how an integer is stored. */
#pragma once
#include "base/slice.h"

enum { CANONICAL_NUMERALS = 35, NUMERALS = CANONICAL_NUMERALS + 13 };

// clang-format off
static const char *const numerals[NUMERALS] = {
    "0", "1", "-1", "255", "256",
    "127", "128", "-128", "-129",
    "32767", "32768", "-32768", "-32769",
    "8388607", "8388608", "-8388608", "-8388609",
    "2147483647", "2147483648", "-2147483648", "-2147483649",
    "549755813887", "549755813888", "-549755813888", "-549755813889",
    "140737488355327", "140737488355328", "-140737488355328", "-140737488355329",
    "36028797018963967", "36028797018963968", "-36028797018963968", "-36028797018963969",
    "9223372036854775807", "-9223372036854775808",
    /* These only look like integers. The last two have the bytes that 1 and -1 are stored in. */
    "9223372036854775808", "-9223372036854775809", "007", "00", "-0", "-01", "+1", "1 ", " 1",
    "1.0", "-", "\x01", "\xff",
};
// clang-format on

static inline struct slice numeral(size_t index) { return slice_of(numerals[index]); }

/* NUMERALS for any other text. */
static inline size_t numeral_index(struct slice text) {
    size_t index = 0;
    while (index < NUMERALS && !slice_equal(text, numeral(index))) index++;
    return index;
}
