#include "cli/cluster/placement.h"

#include "memory/memory.h"

/* Takes one seat from each host in turn, and otherwise keeps their order. */
static void interleave(struct seat *seats, size_t count) {
    struct seat *given = memory_copy(seats, count * sizeof *seats);
    size_t *turns = memory_alloc_zeroed(count * sizeof *turns);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++) turns[i] += slice_equal(given[i].host, given[j].host);
    for (size_t turn = 0, placed = 0; placed < count; turn++)
        for (size_t i = 0; i < count; i++)
            if (turns[i] == turn) seats[placed++] = given[i];
    memory_free(turns);
    memory_free(given);
}

struct hall {
    struct seat *seats;
    size_t count;
};

static size_t shard_size(struct hall hall, size_t master) {
    size_t size = 0;
    for (size_t i = 0; i < hall.count; i++) size += hall.seats[i].master == master;
    return size;
}

/* Sharing a host with its master is worse for a replica than sharing it with all its fellows. */
static size_t risk_of(struct hall hall, size_t replica) {
    const struct seat *seat = &hall.seats[replica];
    size_t risk = 0;
    for (size_t i = 0; i < hall.count; i++)
        if (i != replica && hall.seats[i].master == seat->master &&
            slice_equal(hall.seats[i].host, seat->host))
            risk += i == seat->master ? hall.count : 1;
    return risk;
}

/* Two replicas exchange masters, if that lowers their risk. */
static bool try_swap(struct hall hall, size_t a, size_t b) {
    size_t *master_a = &hall.seats[a].master, *master_b = &hall.seats[b].master;
    size_t was_a = *master_a, was_b = *master_b, risk = risk_of(hall, a) + risk_of(hall, b);
    *master_a = was_b, *master_b = was_a;
    if (risk_of(hall, a) + risk_of(hall, b) < risk) return true;
    *master_a = was_a, *master_b = was_b;
    return false;
}

/* A replica goes to a master that has fewer, if that lowers its risk. */
static bool try_move(struct hall hall, size_t replica, size_t master) {
    size_t was = hall.seats[replica].master, risk = risk_of(hall, replica);
    if (shard_size(hall, master) >= shard_size(hall, was)) return false;
    hall.seats[replica].master = master;
    if (risk_of(hall, replica) < risk) return true;
    hall.seats[replica].master = was;
    return false;
}

/* Each step lowers the total risk, so this ends. */
void placement_arrange(struct seat *seats, size_t count, size_t masters) {
    struct hall hall = {seats, count};
    interleave(seats, count);
    for (size_t i = 0; i < count; i++) seats[i].master = i % masters;
    for (bool has_improved = true; has_improved;) {
        has_improved = false;
        for (size_t replica = masters; replica < count; replica++)
            for (size_t other = 0; other < count && risk_of(hall, replica); other++)
                has_improved |= (other < masters ? try_move : try_swap)(hall, replica, other);
    }
}
