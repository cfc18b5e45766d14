#include "engine/admission/routes.h"

#include "engine/admission/pause.h"
#include "store/keyspace/lock_rules.h"
#include "sync/mutex.h"
#include "sync/pause_point.h"

static struct mutex mutex = MUTEX(RANK_LEAF);
static struct routes *current;

/* Every command reads one of these, so they are as small as can be. */
static _Atomic uint64_t served[SLOT_COUNT / 64], replicated[SLOT_COUNT / 64];
static atomic_bool holds_any, has_foreign;
static struct slot_set expected; /* Under the mutex. */

static bool has(const _Atomic uint64_t *bits, unsigned slot) {
    return atomic_load_explicit(&bits[slot / 64], memory_order_relaxed) >> slot % 64 & 1;
}

bool routes_serve(unsigned slot) { return has(served, slot); }
bool routes_replicate(unsigned slot) { return has(replicated, slot); }
bool routes_hold_any(void) { return holds_any; }
bool routes_have_foreign(void) { return has_foreign; }

struct slot_set routes_slots_written_here(void) {
    ASSERT(thread_holds_all());
    struct slot_set slots = {0};
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
        enum slot_state state = current->states[slot];
        if (state == SLOT_SERVED || state == SLOT_MIGRATING || state == SLOT_IMPORTING)
            slot_set_add(&slots, slot);
    }
    return slots;
}

static bool any_is(const struct routes *routes, enum slot_state state) {
    return memchr(routes->states, (int)state, SLOT_COUNT);
}

static void summarise(_Atomic uint64_t *bits, const struct routes *routes, enum slot_state state) {
    for (unsigned first = 0; first < SLOT_COUNT; first += 64) {
        uint64_t word = 0;
        for (unsigned i = 0; i < 64; i++)
            word |= (uint64_t)(routes->states[first + i] == state) << i;
        bits[first / 64] = routes->is_down ? 0 : word;
    }
}

void routes_install(struct routes *routes) {
    ASSERT(thread_holds_all());
    mutex_lock(&mutex);
    struct routes *old = current;
    current = routes;
    mutex_unlock(&mutex);
    summarise(served, routes, SLOT_SERVED);
    summarise(replicated, routes, SLOT_REPLICATED);
    has_foreign = any_is(routes, SLOT_FOREIGN) || any_is(routes, SLOT_IMPORTING) ||
                  any_is(routes, SLOT_INCOMING) || any_is(routes, SLOT_MIGRATING) ||
                  any_is(routes, SLOT_HELD) || any_is(routes, SLOT_IN_DOUBT);
    if (atomic_exchange(&holds_any, any_is(routes, SLOT_HELD))) pause_release_all();
    if (old) VECTOR_FREE(&old->doorways);
    memory_free(old);
}

struct route route_of(unsigned slot) {
    mutex_lock(&mutex);
    struct route route = {current->states[slot], current->is_down};
    mutex_unlock(&mutex);
    return route;
}

void route_append_redirect(struct buffer *out, const char *verb, unsigned slot,
                           const struct client *client) {
    mutex_lock(&mutex);
    const struct doorway *doorway = &current->doorways.items[current->destinations[slot]];
    buffer_printf(out, "%s %u %s:%d", verb, slot, doorway_host(doorway, client),
                  doorway_port(doorway, client));
    mutex_unlock(&mutex);
}

void routes_expect(const struct slot_set *slots) {
    mutex_lock(&mutex);
    slot_set_add_all(&expected, slots);
    mutex_unlock(&mutex);
    if (!slot_set_is_empty(slots)) PAUSE_POINT("expecting", "slots");
}

void routes_stop_expecting(const struct slot_set *slots) {
    mutex_lock(&mutex);
    slot_set_remove_all(&expected, slots);
    mutex_unlock(&mutex);
}

bool routes_are_expecting(unsigned slot) {
    mutex_lock(&mutex);
    bool is_expected = slot_set_has(&expected, slot);
    mutex_unlock(&mutex);
    return is_expected;
}
