/* rng.h: fast pseudo-random numbers (SplitMix64), and unpredictable bytes from the kernel. */
#pragma once
#include <stddef.h>
#include <stdint.h>

struct rng {
    uint64_t state;
};

static inline struct rng rng_create(uint64_t seed) { return (struct rng){seed}; }

static inline uint64_t rng_next(struct rng *rng) {
    uint64_t bits = rng->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* A number from 0 to `limit` - 1. */
static inline uint64_t rng_below(struct rng *rng, uint64_t limit) {
    return (uint64_t)((__uint128_t)rng_next(rng) * limit >> 64);
}

/* The calling thread's own generator. The kernel seeds it, unless a test assigns to it. */
struct rng *rng_of_thread(void);

void rng_secure_bytes(void *bytes, size_t size);
void rng_secure_hex(char *text, size_t digits); /* Writes `digits` characters and a NUL. */
