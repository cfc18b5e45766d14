/* budget.h: the memory and time that the regular expressions of one command may take in all.
 * Contract: a zeroed budget is unspent. Once it is overdrawn, no match can be trusted. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"
#include "base/macros.h"

enum {
    REGEX_MAX_MEMORY = 64 * 1024 * 1024,
    REGEX_MAX_FILTER_BANKS = 512,
    REGEX_FREE_US = 1000 * 1000, /* The time allowed is this, and a microsecond... */
    REGEX_BYTES_PER_US = 4,      /* ...for every so many bytes read. */
};

struct regex_budget {
    uint64_t memory, time_us, bytes_read;
    int64_t first_cpu_ns;  /* The thread's CPU time when it first spent any. */
    unsigned filter_banks; /* Each takes a step for each byte, and is not timed. */
    bool is_overdrawn;
};

/* Each returns whether the budget still holds. */

static inline bool regex_spend_memory(struct regex_budget *budget, uint64_t bytes) {
    budget->memory += bytes;
    budget->is_overdrawn |= budget->memory > REGEX_MAX_MEMORY;
    return !budget->is_overdrawn;
}

/* Takes time by the steady clock, which is cheap to read but also runs while the thread does not,
 * as in a throttled container. So the thread's CPU time has the last word before a refusal. */
static inline bool regex_spend_time(struct regex_budget *budget, uint64_t time_us) {
    uint64_t allowed_us = REGEX_FREE_US + budget->bytes_read / REGEX_BYTES_PER_US;
    if (!budget->first_cpu_ns) budget->first_cpu_ns = clock_thread_cpu_ns();
    budget->time_us += time_us;
    if (budget->time_us > allowed_us) {
        uint64_t cpu_us = (uint64_t)(clock_thread_cpu_ns() - budget->first_cpu_ns) / 1000;
        budget->time_us = MIN(budget->time_us, cpu_us);
    }
    budget->is_overdrawn |= budget->time_us > allowed_us;
    return !budget->is_overdrawn;
}
