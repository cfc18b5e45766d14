#include "engine/exec/withholding.h"

#include "engine/admission/fence.h"
#include "engine/exec/durability.h"
#include "store/changelog/journal.h"

void withholding_note_command(struct client *client) {
    if (!(client->ran_flags & (CMD_WRITE | CMD_READONLY)) || client->flags & CLIENT_REPLAYING)
        return;
    unsigned term = fence_term(), earlier = client->withheld.term;
    if (UNLIKELY(earlier != term) && earlier && !fence_has_voided(earlier))
        client->withheld = (struct withheld){0};
    client_note_term(client, term, client->ran_flags & CMD_WRITE);
}

/* A read of shards that nobody has written lately need not wait for the latest writes. */
static bool has_seen_only_covered(const struct client *client) {
    const struct reactor *reactor = client->reactor;
    return reactor->covered_term == client->withheld.term &&
           client->seen_units <= reactor->covered_units &&
           journal_streams() >> STREAM_FOR_REPLICAS & 1;
}

static void clear_next_if_covered(struct client *client, int64_t covered_offset) {
    struct withheld *withheld = &client->withheld;
    struct reactor *reactor = client->reactor;
    if (!withheld->next.size || withheld->next.offset > covered_offset) return;
    withheld->cleared += withheld->next.size;
    withheld->next.size = 0;
    if (reactor->covered_term != withheld->term) reactor->covered_units = 0;
    reactor->covered_term = withheld->term;
    reactor->covered_units = MAX(reactor->covered_units, withheld->next.units);
}

static void clear_what_is_covered(struct client *client, struct fence fence) {
    struct withheld *withheld = &client->withheld;
    size_t size = client_output_size(client);
    clear_next_if_covered(client, fence.covered_offset);
    if (withheld->next.size || withheld->cleared == size) return;
    if (fence.covered_offset == INT64_MAX || has_seen_only_covered(client)) {
        withheld->cleared = size;
        return;
    }
    withheld->next.size = size - withheld->cleared;
    withheld->next.units = journal_units();
    withheld->next.offset = durability_positions().in_stream;
    clear_next_if_covered(client, fence.covered_offset);
    if (withheld->next.size && fence.on_wait) fence.on_wait();
}

static bool is_open(const struct client *client, struct fence fence) {
    return fence.open_until_ms == INT64_MAX || clock_boot_ms() < fence.open_until_ms ||
           (fence.spares_reads && !client->withheld.tells_of_writes);
}

/* The term is read after the fence, so a later term's fence never passes for this one's. */
static NOT_INLINE size_t review(struct client *client) {
    struct withheld *withheld = &client->withheld;
    size_t size = client_output_size(client);
    struct fence fence = fence_now();
    bool has_ended = withheld->term != fence_term();
    if (has_ended && !fence_has_voided(withheld->term)) withheld->cleared = size;
    if (!has_ended && is_open(client, fence)) clear_what_is_covered(client, fence);
    if (withheld->cleared >= size) {
        *withheld = (struct withheld){0};
        return SIZE_MAX;
    }
    if (has_ended || fence.bar == FENCE_REFUSES) client_kill(client);
    return withheld->cleared;
}

size_t withholding_allowance(struct client *client) {
    return LIKELY(!client->withheld.term) ? SIZE_MAX : review(client);
}

void withholding_note_sent(struct client *client, size_t size) {
    if (client_output_size(client))
        client->withheld.cleared -= size;
    else
        client->withheld = (struct withheld){0}; /* The peer has gone, and its output with it. */
}

bool withholding_has_news(struct reactor *reactor) {
    bool is_withholding = !link_list_is_empty(&reactor->withheld);
    if (reactor->is_withholding != is_withholding) reactor->is_withholding = is_withholding;
    if (LIKELY(!is_withholding)) return false;
    uint64_t seen = reactor->fence_changes;
    reactor->fence_changes = fence_changes();
    return reactor->fence_changes != seen;
}
