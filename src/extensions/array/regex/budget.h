/* budget.h: the memory and time that the regular expressions of one command may take in all.
 * Contract: a zeroed budget is unspent. Once it is overdrawn, no match can be trusted. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum {
    REGEX_MAX_MEMORY = 64 * 1024 * 1024,
    REGEX_MAX_FILTER_BANKS = 512,
    REGEX_FREE_US = 1000 * 1000, /* The time allowed is this, and a microsecond... */
    REGEX_BYTES_PER_US = 4,      /* ...for every so many bytes read. */
};

struct regex_budget {
    uint64_t memory, time_us, bytes_read;
    unsigned filter_banks; /* Each takes a step for each byte, and is not timed. */
    bool is_overdrawn;
};

/* Each returns whether the budget still holds. */

static inline bool regex_spend_memory(struct regex_budget *budget, uint64_t bytes) {
    budget->memory += bytes;
    budget->is_overdrawn |= budget->memory > REGEX_MAX_MEMORY;
    return !budget->is_overdrawn;
}

static inline bool regex_spend_time(struct regex_budget *budget, uint64_t time_us) {
    budget->time_us += time_us;
    budget->is_overdrawn |=
        budget->time_us > REGEX_FREE_US + budget->bytes_read / REGEX_BYTES_PER_US;
    return !budget->is_overdrawn;
}
