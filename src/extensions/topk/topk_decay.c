#include "extensions/topk/topk_decay.h"

#include "base/macros.h"

/* After this many decays by chance, the rest of an increment does just what it does on average. */
enum { MOST_DRAWS = 32 };

static const double negligible = 0x1p-64;

static double power(double base, uint32_t exponent) {
    double result = 1;
    for (; exponent && base > negligible; exponent >>= 1, base *= base)
        if (exponent & 1) result *= base;
    return exponent ? 0 : result;
}

struct decay topk_decay_of(double base) {
    struct decay decay = {base};
    for (uint32_t digit = 0; digit < DECAY_RADIX; digit++) {
        decay.units[digit] = power(base, digit);
        decay.sixteens[digit] = power(base, digit * DECAY_RADIX);
    }
    return decay;
}

static double chance_at(const struct decay *decay, uint32_t count) {
    uint32_t sixteens = count / DECAY_RADIX;
    if (sixteens >= DECAY_RADIX) return power(decay->base, count);
    return decay->sixteens[sixteens] * decay->units[count % DECAY_RADIX];
}

static double draw_fraction(struct rng *rng) { return (double)(rng_next(rng) >> 11) * 0x1p-53; }

/* Draws how many tries in a row fail. Any number from `most` up means that all of them do. */
static uint32_t draw_failures(double chance, uint32_t most, struct rng *rng) {
    double draw = draw_fraction(rng);
    double all_fail[32]; /* For 1, 2, 4 and more tries. */
    unsigned bits = 0;
    for (double odds = 1 - chance; bits < 32 && most >> bits && odds > draw; odds *= odds)
        all_fail[bits++] = odds;

    uint32_t failures = 0;
    for (double so_far = 1; bits-- > 0;) {
        if (so_far * all_fail[bits] <= draw) continue;
        so_far *= all_fail[bits];
        failures += 1U << bits;
    }
    return failures;
}

/* The tries that some decays take on average, given the chance of the first: a geometric series. */
static double mean_tries(double decay, double chance, uint32_t decays) {
    double sum = decay < 1 ? (1 - power(decay, decays)) / (1 - decay) : decays;
    return chance > 0 ? MAX(sum / chance, decays) : UINT32_MAX + 1.0;
}

static struct contest mean_contest(double decay, uint32_t count, uint32_t increment) {
    double chance = power(decay, count), tries_to_win = mean_tries(decay, chance, count);
    if (tries_to_win <= increment)
        return (struct contest){true, increment - (uint32_t)tries_to_win + 1};
    uint32_t within_reach = 0, out_of_reach = count;
    while (out_of_reach - within_reach > 1) {
        uint32_t decays = within_reach + (out_of_reach - within_reach) / 2;
        *(mean_tries(decay, chance, decays) <= increment ? &within_reach : &out_of_reach) = decays;
    }
    return (struct contest){false, count - within_reach};
}

static NOT_INLINE struct contest long_contest(const struct decay *decay, uint32_t count,
                                              uint32_t increment, struct rng *rng) {
    for (int draws = 0; increment > 0; draws++, increment--) {
        if (draws == MOST_DRAWS) return mean_contest(decay->base, count, increment);
        uint32_t failures = draw_failures(chance_at(decay, count), increment, rng);
        if (failures >= increment) break;
        increment -= failures;
        if (--count == 0) return (struct contest){true, increment};
    }
    return (struct contest){false, count};
}

struct contest topk_contest(const struct decay *decay, uint32_t count, uint32_t increment,
                            struct rng *rng) {
    ASSERT(count > 0);
    if (increment != 1) return long_contest(decay, count, increment, rng);
    count -= draw_fraction(rng) < chance_at(decay, count);
    return (struct contest){count == 0, MAX(count, 1)};
}
