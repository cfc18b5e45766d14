/* sampling.h: what SRANDMEMBER, HRANDFIELD and ZRANDMEMBER share when they are given a count.
 *
 *     struct sampling sampling = sampling_parse(args, "WITHVALUES");
 *     ...check args_error, and look up the key...
 *     return sampling_reply(sampling, &(struct population){hash, count, list, pick, emit}, reply);
 *
 * Contract: every element is equally likely. With `pick`, the cost is O(count). A reply with
 *           repeats that would be larger than proto-max-bulk-len is refused. */
#pragma once
#include "base/rng.h"
#include "engine/registry/command.h"
#include "memory/text_arena.h"

/* One element. Only `emit` interprets the fields. But `pick` must give each element its own
 * name.data address, which is how repeats are detected. */
struct sample {
    struct slice name;
    union {
        struct slice value;
        double score;
        int64_t integer;
    };
};

struct population {
    const void *collection;
    size_t size;
    /* Writes all `size` of them. Text that the collection does not hold goes in `arena`. */
    void (*list)(const void *collection, struct sample *samples, struct text_arena *arena);
    struct sample (*pick)(const void *collection, struct rng *rng); /* NULL if it would be O(n). */
    void (*emit)(struct reply *reply, struct sample sample, bool paired); /* One string, or two. */
};

struct sampling {
    int64_t count; /* At most that many, distinct. If negative, exactly that many, with repeats. */
    bool paired;
};

/* Reads the count and all after it. `pair_option` asks for pairs, and is NULL if nothing does. */
struct sampling sampling_parse(struct args *args, const char *pair_option);

enum status sampling_reply(struct sampling sampling, const struct population *population,
                           struct reply *reply);
