#include "commands/common/sampling.h"

#include "engine/client/limits.h"

enum {
    SMALLEST_ELEMENT = sizeof "$0\r\n\r\n" - 1,
    PICK_COST = 4, /* How many elements can be listed in the time that one is picked. */
};

#define TOO_LARGE "ERR value is out of range, the reply would exceed proto-max-bulk-len"

struct sampling sampling_parse(struct args *args, const char *pair_option) {
    struct sampling sampling = {.count = args_int_in(args, -INT64_MAX, INT64_MAX, NULL)};
    sampling.paired = pair_option && args_take(args, pair_option);
    args_finish(args);
    if (sampling.paired && (sampling.count < -INT64_MAX / 2 || sampling.count > INT64_MAX / 2))
        args_fail(args, "ERR value is out of range");
    return sampling;
}

struct draw {
    const struct population *from;
    size_t count;
    bool paired;
    struct reply *reply;
    struct rng *rng;
    struct text_arena *arena;
};

static void emit(const struct draw *draw, struct sample sample) {
    if (draw->paired) reply_pair(draw->reply);
    draw->from->emit(draw->reply, sample, draw->paired);
}

static bool is_worth_listing(const struct draw *draw) {
    return !draw->from->pick || draw->count > draw->from->size / PICK_COST;
}

static struct sample *list_all(const struct draw *draw) {
    const struct population *from = draw->from;
    struct sample *all = memory_alloc(from->size * sizeof *all);
    from->list(from->collection, all, draw->arena);
    return all;
}

/* Knuth's selection sampling, which keeps the collection's order. */
static void draw_from_list(const struct draw *draw) {
    struct sample *all = list_all(draw);
    for (size_t i = 0, wanted = draw->count; wanted > 0; i++) {
        if (rng_below(draw->rng, draw->from->size - i) >= wanted) continue;
        emit(draw, all[i]);
        wanted--;
    }
    memory_free(all);
}

/* Adds to an open-addressed set of addresses. Returns false if it was there already. */
static bool remember(const char **seen, size_t slots, const char *address) {
    struct rng scrambler = rng_create((uintptr_t)address);
    size_t slot = rng_below(&scrambler, slots);
    for (; seen[slot]; slot = (slot + 1) % slots)
        if (seen[slot] == address) return false;
    seen[slot] = address;
    return true;
}

static void draw_by_picking(const struct draw *draw) {
    size_t slots = draw->count * 2;
    const char **seen = memory_alloc_zeroed(slots * sizeof *seen);
    for (size_t wanted = draw->count; wanted > 0;) {
        struct sample sample = draw->from->pick(draw->from->collection, draw->rng);
        if (!remember(seen, slots, sample.name.data)) continue;
        emit(draw, sample);
        wanted--;
    }
    memory_free(seen);
}

/* Returns false, having written only some, if they take more than `room` bytes. */
static bool draw_with_repeats(const struct draw *draw, size_t room) {
    const struct population *from = draw->from;
    struct sample *all = is_worth_listing(draw) ? list_all(draw) : NULL;
    size_t end = reply_mark(draw->reply) + room;
    for (size_t i = 0; i < draw->count && reply_mark(draw->reply) <= end; i++)
        emit(draw,
             all ? all[rng_below(draw->rng, from->size)] : from->pick(from->collection, draw->rng));
    memory_free(all);
    return reply_mark(draw->reply) <= end;
}

enum status sampling_reply(struct sampling sampling, const struct population *population,
                           struct reply *reply) {
    if (sampling.count == 0 || population->size == 0) return reply_array(reply, 0);
    bool repeats = sampling.count < 0;
    size_t count =
        repeats ? (size_t)-sampling.count : MIN((size_t)sampling.count, population->size);
    size_t room = (size_t)limits_bulk_size(NULL), mark = reply_mark(reply);
    if (repeats && count > room / SMALLEST_ELEMENT) return reply_error(reply, TOO_LARGE);

    struct text_arena arena = {0};
    struct draw draw = {population, count, sampling.paired, reply, rng_of_thread(), &arena};
    (sampling.paired ? reply_pairs : reply_array)(reply, count);
    bool fits = true;
    if (repeats)
        fits = draw_with_repeats(&draw, room);
    else
        (is_worth_listing(&draw) ? draw_from_list : draw_by_picking)(&draw);
    text_arena_free(&arena);
    if (fits) return STATUS_OK;
    reply_rewind(reply, mark);
    return reply_error(reply, TOO_LARGE);
}
