/* Printing is Giulietti's Schubfach, and reading is the fast path of Eisel and Lemire's method.
 * Both multiply by a power of ten that is known to 128 bits. */
#include "extensions/json/text/numeral.h"

#include <math.h>
#include <openssl/bn.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/macros.h"
#include "text/number.h"

enum { LEAST_POWER = -327, GREATEST_POWER = 324, FRACTION_BITS = 52, EXPONENT_BIAS = 1075 };

static const uint64_t HIDDEN_BIT = UINT64_C(1) << FRACTION_BITS;

union binary {
    double real;
    uint64_t bits;
};

/* Powers of ten */

static __uint128_t powers[GREATEST_POWER - LEAST_POWER + 1];

static int floor_log2_of_power(int exponent) { return exponent * 1741647 >> 19; }

static void compute_powers(void) {
    BN_CTX *context = BN_CTX_new();
    BIGNUM *above = BN_new(), *below = BN_new(), *power = BN_new(), *rest = BN_new();
    REQUIRE(context && above && below && power && rest);
    for (int exponent = LEAST_POWER; exponent <= GREATEST_POWER; exponent++) {
        int shift = 127 - floor_log2_of_power(exponent);
        BIGNUM *shifted = shift > 0 ? above : below;
        REQUIRE(BN_one(above) && BN_one(below) && BN_set_word(power, 10) &&
                BN_set_word(rest, (BN_ULONG)abs(exponent)) &&
                BN_exp(exponent > 0 ? above : below, power, rest, context) &&
                BN_lshift(shifted, shifted, abs(shift)) &&
                BN_div(power, rest, above, below, context) &&
                BN_add_word(power, !BN_is_zero(rest)));
        uint8_t *out = (uint8_t *)&powers[exponent - LEAST_POWER];
        REQUIRE(BN_bn2nativepad(power, out, sizeof *powers) == sizeof *powers);
    }
    BN_free(above), BN_free(below), BN_free(power), BN_free(rest);
    BN_CTX_free(context);
}

/* Its leading 128 bits, rounded up. */
static __uint128_t power_of_ten(int exponent) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compute_powers);
    return powers[exponent - LEAST_POWER];
}

/* The leading 128 of its 192 bits. */
static __uint128_t product(__uint128_t power, uint64_t factor) {
    return (power >> 64) * factor + ((__uint128_t)(uint64_t)power * factor >> 64);
}

/* Reading */

bool numeral_to_double(struct numeral numeral, double *real) {
    enum { ERROR_BOUND = 2 };
    if (!numeral.digits || numeral.exponent < LEAST_POWER || numeral.exponent > GREATEST_POWER)
        return false;
    int zeros = __builtin_clzll(numeral.digits), exponent = (int)numeral.exponent;
    __uint128_t scaled = product(power_of_ten(exponent), numeral.digits << zeros);
    int dropped = 126 + (int)(scaled >> 127) - FRACTION_BITS;
    __uint128_t half = (__uint128_t)1 << (dropped - 1), rest = scaled & (2 * half - 1);
    int biased = dropped + floor_log2_of_power(exponent) - 63 - zeros + EXPONENT_BIAS;
    bool is_near_a_tie = rest + ERROR_BOUND >= half && rest <= half + ERROR_BOUND;
    if (is_near_a_tie || biased < 1 || biased > 2045) return false;

    /* The hidden bit, and any carry from rounding, add to the exponent. */
    uint64_t significand = (uint64_t)(scaled >> dropped) + (rest > half);
    uint64_t bits = ((uint64_t)(biased - 1) << FRACTION_BITS) + significand;
    *real = (union binary){.bits = bits | (uint64_t)numeral.is_negative << 63}.real;
    return true;
}

/* Printing */

/* The whole part, made odd if there is a fraction, so that comparisons stay exact. */
static uint64_t scaled_to_odd(__uint128_t power, uint64_t factor) {
    __uint128_t scaled = product(power, factor);
    return (uint64_t)(scaled >> 64) | ((uint64_t)scaled > 1);
}

struct numeral numeral_of(double real) {
    struct numeral numeral = {.is_negative = signbit(real)};
    if (real == 0) return numeral;
    uint64_t bits = (union binary){.real = fabs(real)}.bits, fraction = bits % HIDDEN_BIT;
    int biased = (int)(bits >> FRACTION_BITS), exponent = MAX(biased, 1) - EXPONENT_BIAS;
    uint64_t significand = fraction | (biased ? HIDDEN_BIT : 0);
    bool is_odd = significand & 1, is_power_of_two = fraction == 0 && biased > 1;

    /* The double, and the range of what reads back as it, in quarters of a unit of 10^place. That
     * range holds at most one multiple of ten units, and at least one of a unit. */
    int place = (exponent * 1262611 - (is_power_of_two ? 524031 : 0)) >> 22;
    int shift = exponent + floor_log2_of_power(-place) + 1;
    __uint128_t power = power_of_ten(-place);
    uint64_t low = scaled_to_odd(power, (4 * significand - 2 + is_power_of_two) << shift) + is_odd;
    uint64_t middle = scaled_to_odd(power, 4 * significand << shift);
    uint64_t high = scaled_to_odd(power, (4 * significand + 2) << shift) - is_odd;

    uint64_t units = middle / 4, tens = units / 10;
    bool down_fits = low <= 40 * tens, up_fits = 40 * tens + 40 <= high;
    if (tens > 0 && down_fits != up_fits)
        return (struct numeral){tens + up_fits, place + 1, numeral.is_negative};
    down_fits = low <= 4 * units;
    up_fits = 4 * units + 4 <= high;
    bool up_is_nearer = middle + (units & 1) > 4 * units + 2;
    return (struct numeral){units + (down_fits != up_fits ? up_fits : up_is_nearer), place,
                            numeral.is_negative};
}

static char *put(char *out, struct slice text) { return mempcpy(out, text.data, text.size); }

static char *put_zeros(char *out, int64_t count) {
    while (count-- > 0) *out++ = '0';
    return out;
}

size_t numeral_format(char out[NUMERAL_TEXT_LIMIT], struct numeral numeral) {
    enum { MOST_WHOLE_DIGITS = 16, MOST_LEADING_ZEROS = 4 };
    struct slice digits = UINT_SLICE(numeral.digits);
    int64_t whole = (int64_t)digits.size + numeral.exponent;
    while (digits.size > 1 && digits.data[digits.size - 1] == '0') digits.size--;

    char *at = out;
    if (numeral.is_negative) *at++ = '-';
    if (whole > MOST_WHOLE_DIGITS || whole < -MOST_LEADING_ZEROS) {
        *at++ = digits.data[0];
        if (digits.size > 1) at = put(put(at, S(".")), slice_skip(digits, 1));
        at = put(put(at, S("e")), INT_SLICE(whole - 1));
    } else if (whole <= 0) {
        at = put(put_zeros(put(at, S("0.")), -whole), digits);
    } else if (digits.size <= (size_t)whole) {
        at = put(put_zeros(put(at, digits), whole - (int64_t)digits.size), S(".0"));
    } else {
        at = put(put(put(at, slice_head(digits, whole)), S(".")), slice_skip(digits, whole));
    }
    return (size_t)(at - out);
}
