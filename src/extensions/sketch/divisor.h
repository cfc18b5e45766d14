/* divisor.h: exact remainders by a number that is used often, with multiplications instead of a
 * division. This is Barrett's reduction. */
#pragma once
#include <stdint.h>

struct divisor {
    uint64_t value, reciprocal;
};

static inline struct divisor divisor_of(uint64_t value) {
    return (struct divisor){value, UINT64_MAX / value};
}

static inline uint64_t divisor_remainder(struct divisor divisor, uint64_t number) {
    uint64_t quotient = (uint64_t)((__uint128_t)number * divisor.reciprocal >> 64);
    uint64_t remainder = number - quotient * divisor.value; /* The quotient may be one too low. */
    return remainder >= divisor.value ? remainder - divisor.value : remainder;
}
