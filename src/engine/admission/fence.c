#include "engine/admission/fence.h"

#include <stdalign.h>

#include "store/keyspace/lock_rules.h"

atomic_bool fence_is_up;
static _Atomic unsigned term = 1, oldest_kept_term = 1;
static _Atomic enum fence_bar bar;

/* Apart from what every command reads, since each acknowledgement changes them. */
static struct {
    alignas(CACHE_LINE) _Atomic int64_t open_until_ms;
    _Atomic int64_t covered_offset;
    atomic_bool spares_reads;
    void (*_Atomic on_wait)(void);
    _Atomic uint64_t changes;
} state = {INT64_MAX, INT64_MAX};

void fence_set(struct fence fence) {
    state.open_until_ms = fence.open_until_ms;
    state.covered_offset = fence.covered_offset;
    state.spares_reads = fence.spares_reads;
    state.on_wait = fence.on_wait;
    if (bar != fence.bar) bar = fence.bar;
    state.changes++;
    for (unsigned id = 0; id < reactors_count(); id++)
        if (reactor_at(id)->is_withholding) loop_wake(reactor_at(id)->loop);
}

struct fence fence_now(void) {
    return (struct fence){state.open_until_ms, state.covered_offset, bar, state.spares_reads,
                          state.on_wait};
}

uint64_t fence_changes(void) { return state.changes; }

bool fence_holds_replies(void) {
    for (unsigned id = 0; id < reactors_count(); id++)
        if (reactor_at(id)->is_withholding) return true;
    return false;
}

/* Terms */

void fence_begin_term(bool keeps_replies) {
    ASSERT(thread_holds_all());
    if (!keeps_replies) oldest_kept_term = term + 1;
    term++;
}

void fence_raise(bool is_up) {
    ASSERT(thread_holds_all());
    fence_is_up = is_up;
}

unsigned fence_term(void) { return term; }
bool fence_has_voided(unsigned old_term) { return old_term < oldest_kept_term; }

/* Admission */

static bool is_barred(const struct client *client, unsigned flags) {
    if (flags & CMD_RUNS_QUEUE) flags = client->transaction.any_flags;
    bool may_write = flags & CMD_WRITE || (flags & CMD_RUNS_SCRIPT && !(flags & CMD_READONLY));
    return !(client->flags & CLIENT_REPLAYING) &&
           (may_write || (flags & CMD_READONLY && !state.spares_reads));
}

/* A client that knows no cluster looks for the master again only when it has to reconnect. */
static COLD enum admission refuse(struct client *client, struct buffer *error) {
    if (keys_have_slots) {
        buffer_append(error, S("CLUSTERDOWN This node is cut off from its shard"));
    } else {
        buffer_append(error, S("MASTERDOWN This server is cut off from its group"));
        client->flags |= CLIENT_CLOSING;
    }
    return REFUSED;
}

enum admission fence_admit(struct client *client, const struct request *request,
                           struct buffer *error) {
    enum fence_bar now = bar;
    if (LIKELY(now == FENCE_ADMITS) || !is_barred(client, request->command->row.flags))
        return ADMITTED;
    return now == FENCE_DELAYS ? POSTPONED : refuse(client, error);
}
