#include "structures/chain.h"

#include "base/memory.h"

enum {
    FULL_SIZE_FROM = 16, /* With fewer chunks a new one starts smaller, to waste as little. */
    MEMORY_SAMPLES = 64,
    COMPACTED_PER_STEP = 32,
    SETTLED_PARTS = 4, /* Chunks away from the ends keep little free space: see chunk_shrink. */
};

/* A position counts links from the first one in use. */
static struct chain_link *link_at(struct chain *chain, size_t position) {
    return &chain->links[chain->first + position];
}

static size_t position_of(const struct chain *chain, const struct chain_link *link) {
    return (size_t)(link - chain_end(chain, FRONT));
}

static struct chain_link *link_at_end(struct chain *chain, enum end end) {
    return link_at(chain, end == FRONT ? 0 : chain->count - 1);
}

static struct chain_link link_to(struct chunk *chunk) {
    return (struct chain_link){chunk, chunk->count};
}

/* The array of links */

/* The same links, with free ones on both sides in proportion to their number. */
static struct chain *with_margins(const struct chain *chain) {
    size_t margin = chain->count / 4 + 1, capacity = chain->count + 2 * margin;
    struct chain *copy = memory_alloc(sizeof *copy + capacity * sizeof(struct chain_link));
    *copy = (struct chain){chain->length, margin, chain->count, capacity};
    memcpy(link_at(copy, 0), chain_end(chain, FRONT), chain->count * sizeof(struct chain_link));
    return copy;
}

static void renew_margins(struct chain **chain) {
    struct chain *old = *chain;
    *chain = with_margins(old);
    memory_free(old);
}

static void add_link(struct chain **chain, size_t position, struct chunk *chunk) {
    bool at_front = position == 0;
    if ((*chain)->first == (at_front ? 0 : (*chain)->capacity - (*chain)->count))
        renew_margins(chain);
    if (at_front) (*chain)->first--;
    struct chain_link *link = link_at(*chain, position);
    if (!at_front) memmove(link + 1, link, ((*chain)->count - position) * sizeof *link);
    *link = link_to(chunk);
    (*chain)->count++;
}

static void remove_links(struct chain **chain, size_t position, size_t count) {
    if (count == 0) return;
    struct chain_link *link = link_at(*chain, position);
    (*chain)->count -= count;
    if (position == 0)
        (*chain)->first += count;
    else
        memmove(link, link + count, ((*chain)->count - position) * sizeof *link);
    if ((*chain)->capacity > 4 * ((*chain)->count + 1)) renew_margins(chain);
}

/* Merging stops short of the limit, so that the next insertion does not undo it. */
static struct chunk_limit merging_limit(struct chunk_limit limit) {
    return (struct chunk_limit){limit.size / 4 * 3, limit.count - (limit.count + 3) / 4};
}

/* After the chunks from `from` up to `to` have changed: unlinks those that are gone, merges those
 * that are sparse with each other and their neighbours, and corrects their links. */
static void tidy(struct chain **chain, size_t from, size_t to, struct chunk_limit limit) {
    struct chain_link *links = link_at(*chain, 0);
    size_t start = from > 0 ? from - 1 : 0, stop = MIN(to + 1, (*chain)->count), kept = start;
    for (size_t i = start; i < stop; i++) {
        struct chunk *chunk = links[i].chunk;
        if (!chunk) continue;
        if (kept > start && chunk_merge(&links[kept - 1].chunk, chunk, merging_limit(limit))) {
            links[kept - 1] = link_to(links[kept - 1].chunk);
        } else {
            if (chunk->count < links[i].count) chunk_shrink(&chunk, SETTLED_PARTS);
            links[kept++] = link_to(chunk);
        }
    }
    remove_links(chain, kept, stop - kept);
}

/* The whole */

struct chain *chain_create(struct chunk *chunk) {
    struct chain *chain = with_margins(&(struct chain){.length = chunk->count});
    add_link(&chain, 0, chunk);
    return chain;
}

struct chain *chain_copy(const struct chain *chain) {
    struct chain *copy = with_margins(chain);
    for (size_t i = 0; i < copy->count; i++)
        link_at(copy, i)->chunk = chunk_copy(link_at(copy, i)->chunk);
    return copy;
}

struct chain *chain_twin(const struct chain *chain) {
    struct chain *twin = with_margins(chain);
    for (size_t i = 0; i < twin->count; i++)
        link_at(twin, i)->chunk = chunk_share(link_at(twin, i)->chunk);
    return twin;
}

void chain_destroy(struct chain *chain) {
    for (size_t i = 0; i < chain->count; i++) chunk_release(link_at(chain, i)->chunk);
    memory_free(chain);
}

struct chunk *chain_unwrap(struct chain *chain) {
    struct chunk *chunk = link_at(chain, 0)->chunk;
    memory_free(chain);
    return chunk;
}

size_t chain_memory(const struct chain *chain) {
    size_t samples = MIN(chain->count, MEMORY_SAMPLES), sum = 0;
    for (size_t i = 0; i < samples; i++)
        sum += memory_size(chain_end(chain, FRONT)[i * chain->count / samples].chunk);
    return memory_size(chain) + sum * chain->count / MAX(samples, 1);
}

size_t chain_compact(struct chain **chain, size_t cursor) {
    *chain = memory_compact(*chain);
    size_t end = MIN(cursor + COMPACTED_PER_STEP, (*chain)->count);
    for (; cursor < end; cursor++)
        link_at(*chain, cursor)->chunk = chunk_compact(link_at(*chain, cursor)->chunk);
    return end < (*chain)->count ? end : 0;
}

const struct chain_link *chain_find(const struct chain *chain, size_t *index) {
    bool from_front = *index < chain->length / 2;
    const struct chain_link *link = chain_end(chain, from_front ? FRONT : BACK);
    size_t distance = from_front ? *index : chain->length - 1 - *index;
    for (; distance >= link->count; link += from_front ? 1 : -1) distance -= link->count;
    *index = from_front ? distance : link->count - 1 - distance;
    return link;
}

/* Adding */

void chain_push(struct chain **chain, enum end end, struct element element,
                struct chunk_limit limit) {
    struct chain_link *link = link_at_end(*chain, end);
    (*chain)->length++;
    if (LIKELY(chunk_push(&link->chunk, end, element, limit))) {
        link->count++;
        return;
    }
    chunk_shrink(&link->chunk, SETTLED_PARTS);
    /* The chunk just filled is the best guess at how large the next will be. */
    size_t count = (*chain)->count, expected = MIN(chunk_size(link->chunk), limit.size);
    size_t size = expected * MIN(count, FULL_SIZE_FROM) / FULL_SIZE_FROM;
    add_link(chain, end == FRONT ? 0 : count, chunk_create(element, size, end));
}

void chain_insert(struct chain **chain, size_t index, struct element element,
                  struct chunk_limit limit) {
    size_t position = position_of(*chain, chain_find(*chain, &index)), next = position;
    struct chain_link *link = link_at(*chain, position);
    (*chain)->length++;
    if (chunk_insert(&link->chunk, index, element, limit)) {
        link->count++;
        return;
    }
    if (index > 0) add_link(chain, ++next, chunk_split(&link->chunk, index));
    add_link(chain, next, chunk_create(element, 0, BACK));
    tidy(chain, position, next + 2, limit);
}

/* Removing */

void chain_drop(struct chain **chain, enum end end, size_t count, struct chunk_limit limit) {
    struct chain_link *link = link_at_end(*chain, end);
    size_t freed = 0;
    (*chain)->length -= count;
    for (; count > 0 && count >= link->count; link += end == FRONT ? 1 : -1, freed++) {
        count -= link->count;
        chunk_release(link->chunk);
    }
    if (count > 0) {
        chunk_drop(&link->chunk, end, count);
        link->count -= count;
    }
    remove_links(chain, end == FRONT ? 0 : (*chain)->count - freed, freed);
    /* Only the two ends can be sparse, which matters once they are all there is. */
    if ((*chain)->count == 2) tidy(chain, 0, 2, limit);
}

void chain_remove(struct chain **chain, size_t index, struct chunk_limit limit) {
    size_t position = position_of(*chain, chain_find(*chain, &index));
    chunk_remove(&link_at(*chain, position)->chunk, index);
    (*chain)->length--;
    tidy(chain, position, position + 1, limit);
}

size_t chain_remove_equal(struct chain **chain, enum end origin, struct element element,
                          size_t most, struct chunk_limit limit) {
    size_t count = (*chain)->count, removed = 0, from = count, to = 0;
    for (size_t i = 0; i < count && removed < most; i++) {
        size_t position = origin == FRONT ? i : count - 1 - i;
        struct chunk **chunk = &link_at(*chain, position)->chunk;
        size_t found = chunk_remove_equal(chunk, origin, element, most - removed);
        if (found == 0) continue;
        removed += found;
        from = MIN(from, position);
        to = MAX(to, position + 1);
    }
    (*chain)->length -= removed;
    if (removed > 0) tidy(chain, from, to, limit);
    return removed;
}

bool chain_is_valid(const struct chain *chain) {
    size_t length = 0;
    if (chain->first + chain->count > chain->capacity) return false;
    for (size_t i = 0; i < chain->count; i++) {
        struct chain_link link = chain_end(chain, FRONT)[i];
        if (link.count != link.chunk->count || !chunk_is_valid(link.chunk)) return false;
        length += link.count;
    }
    return length == chain->length;
}
