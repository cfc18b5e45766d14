#include "text/decimal.h"

#include <math.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct binary { /* significand * 2^exponent */
    uint64_t significand;
    int exponent;
};

enum {
    FIRST_POWER = -348,
    POWER_STEP = 8,
    POWER_COUNT = 87,
    /* Scaling brings the binary exponent into this window, so the whole part fits 32 bits. */
    WINDOW_LOW = -60,
    WINDOW_HIGH = -32,
};

static struct binary powers_of_ten[POWER_COUNT];

static void compute_powers(void) {
    for (int i = 0; i < POWER_COUNT; i++) {
        char text[16];
        snprintf(text, sizeof text, "1e%d", FIRST_POWER + i * POWER_STEP);
        int exponent;
        long double fraction = frexpl(strtold(text, NULL), &exponent);
        powers_of_ten[i] = (struct binary){(uint64_t)roundl(ldexpl(fraction, 64)), exponent - 64};
    }
}

static int power_that_scales(int exponent) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compute_powers);
    int index = ((int)(-(exponent + POWER_COUNT) * M_LN2 / M_LN10) - FIRST_POWER) / POWER_STEP;
    while (exponent + powers_of_ten[index].exponent + 64 < WINDOW_LOW) index++;
    while (exponent + powers_of_ten[index].exponent + 64 > WINDOW_HIGH) index--;
    return index;
}

static uint64_t multiply_rounded(uint64_t a, uint64_t b) {
    return (uint64_t)(((__uint128_t)a * b + (1ULL << 63)) >> 64);
}

/* A value and the midpoints to its neighbouring doubles, all with one exponent. */
struct interval {
    uint64_t low, value, high;
    int exponent;
};

static struct interval interval_of(double value) {
    const uint64_t hidden_bit = 1ULL << 52;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int biased = (int)(bits >> 52);
    uint64_t significand = (bits & (hidden_bit - 1)) | (biased ? hidden_bit : 0);
    uint64_t middle = significand * 4, low = middle - (significand == hidden_bit ? 1 : 2);
    int shift = __builtin_clzll(middle + 2);
    return (struct interval){low << shift, middle << shift, (middle + 2) << shift,
                             (biased ? biased : 1) - 1075 - 2 - shift};
}

/* Lowers the last digit while that stays inside the interval and comes closer to the value.
 * The digits so far lie `rest` under the interval's top, and the value lies `target` under it. */
static void approach(struct decimal *decimal, uint64_t rest, uint64_t unit, uint64_t target,
                     uint64_t width) {
    while (rest < target && width - rest >= unit &&
           (rest + unit < target || target - rest > rest + unit - target)) {
        decimal->digits[decimal->count - 1]--;
        rest += unit;
    }
}

static void add_digit(struct decimal *decimal, uint64_t digit) {
    if (digit || decimal->count) decimal->digits[decimal->count++] = (char)('0' + digit);
}

/* Takes digits from the interval's top until what is left of it lies within the interval. */
static void generate_digits(struct decimal *decimal, struct interval scaled) {
    int point = -scaled.exponent;
    uint64_t one = 1ULL << point, whole = scaled.high >> point, fraction = scaled.high & (one - 1);
    uint64_t width = scaled.high - scaled.low, target = scaled.high - scaled.value;
    uint64_t divisor = 1000000000;
    for (int place = 9; place >= 0; place--, divisor /= 10) {
        add_digit(decimal, whole / divisor);
        whole %= divisor;
        uint64_t rest = (whole << point) + fraction;
        if (rest > width) continue;
        decimal->exponent += place;
        approach(decimal, rest, divisor << point, target, width);
        return;
    }
    do {
        fraction *= 10, width *= 10, target *= 10;
        add_digit(decimal, fraction >> point);
        fraction &= one - 1;
        decimal->exponent--;
    } while (fraction >= width);
    approach(decimal, fraction, one, target, width);
}

struct decimal decimal_of(double value) {
    struct interval exact = interval_of(value);
    int index = power_that_scales(exact.exponent);
    struct binary power = powers_of_ten[index];
    struct interval scaled = {/* Narrowed by the rounding error of the products. */
                              .low = multiply_rounded(exact.low, power.significand) + 1,
                              .value = multiply_rounded(exact.value, power.significand),
                              .high = multiply_rounded(exact.high, power.significand) - 1,
                              .exponent = exact.exponent + power.exponent + 64};
    struct decimal decimal = {.exponent = -(FIRST_POWER + index * POWER_STEP)};
    generate_digits(&decimal, scaled);
    return decimal;
}
