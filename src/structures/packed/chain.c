#include "structures/packed/chain.h"

#include "memory/memory.h"

enum {
    FULL_SIZE_FROM = 16, /* In a chain of fewer chunks, a new one starts below full size. */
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

/* Updates a link after its chunk has changed or been freed. */
static void refresh(struct chain_link *link) {
    if (link->chunk && link->chunk->count < link->count) chunk_shrink(&link->chunk, SETTLED_PARTS);
    *link = chain_link_to(link->chunk);
}

/* The array of links */

/* Copies the array of links, with spare room at both ends in proportion to its length. */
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
    *link = chain_link_to(chunk);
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

/* Compression */

/* Compresses or expands a chunk, as its distance from the ends demands. */
static void fit(struct chain *chain, size_t position, size_t depth) {
    if (MIN(position, chain->count - 1 - position) < MAX(depth, 1))
        chain_link_expand(link_at(chain, position));
    else if (depth > 0)
        chain_link_compress(link_at(chain, position));
}

/* After links are added or removed, refits the chunks that may have crossed the compression
 * depth. */
static void fit_borders(struct chain *chain, size_t added, size_t removed, size_t depth) {
    if (added + removed == 0 || chain->count == 0) return;
    for (enum end end = FRONT; end <= BACK; end++) chain_link_expand(link_at_end(chain, end));
    if (depth == 0) return;
    for (size_t i = depth - MIN(removed, depth); i < MIN(depth + added, chain->count); i++) {
        fit(chain, i, depth);
        fit(chain, chain->count - 1 - i, depth);
    }
}

/* Merging */

/* Merges only up to 3/4 of the limit, so that the next insertion does not split them again. */
static bool try_merge(struct chain_link *link, struct chain_link *next, struct chunk_limit limit) {
    if (chain_link_size(link) + chain_link_size(next) > limit.size / 4 * 3 ||
        (uint32_t)link->count + next->count > limit.count - (limit.count + 3) / 4)
        return false;
    chunk_merge(chain_link_expand(link), *chain_link_expand(next));
    refresh(link);
    return true;
}

/* After the links from `from` up to `to` have changed: removes those whose chunks are gone, and
 * merges those that are sparse with each other and their neighbours. It fits each chunk as it goes,
 * so that few are expanded at once. */
static void tidy(struct chain **chain, size_t from, size_t to, struct chain_rules rules) {
    struct chain_link *links = link_at(*chain, 0);
    size_t start = from > 0 ? from - 1 : 0, stop = MIN(to + 1, (*chain)->count), kept = start;
    for (size_t i = start; i < stop; i++) {
        if (!links[i].chunk) continue;
        if (kept > start) {
            if (try_merge(&links[kept - 1], &links[i], rules.limit)) continue;
            fit(*chain, kept - 1, rules.depth);
        }
        links[kept++] = links[i];
    }
    remove_links(chain, kept, stop - kept);
    if (kept > start) fit(*chain, kept - 1, rules.depth);
    fit_borders(*chain, 0, stop - kept, rules.depth);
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
        sum +=
            memory_size(chain_end(chain, FRONT)[(2 * i + 1) * chain->count / (2 * samples)].chunk);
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
                struct chain_rules rules) {
    struct chain_link *link = link_at_end(*chain, end);
    (*chain)->length++;
    if (LIKELY(chunk_push(&link->chunk, end, element, rules.limit))) {
        link->count++;
        return;
    }
    chunk_shrink(&link->chunk, SETTLED_PARTS);
    /* The chunk just filled is the best guess at how large the next will be. */
    size_t count = (*chain)->count, expected = MIN(chunk_size(link->chunk), rules.limit.size);
    size_t size = expected * MIN(count, FULL_SIZE_FROM) / FULL_SIZE_FROM;
    add_link(chain, end == FRONT ? 0 : count, chunk_create(element, size, end));
    fit_borders(*chain, 1, 0, rules.depth);
}

void chain_insert(struct chain **chain, size_t index, struct element element,
                  struct chain_rules rules) {
    size_t position = position_of(*chain, chain_find(*chain, &index)), next = position;
    struct chain_link *link = link_at(*chain, position);
    (*chain)->length++;
    if (chunk_insert(chain_link_expand(link), index, element, rules.limit)) {
        link->count++;
        fit(*chain, position, rules.depth);
        return;
    }
    if (index > 0) {
        struct chunk *tail = chunk_split(&link->chunk, index);
        refresh(link);
        add_link(chain, ++next, tail);
    }
    add_link(chain, next, chunk_create(element, 0, BACK));
    tidy(chain, position, next + 2, rules);
    fit_borders(*chain, 2, 0, rules.depth);
}

/* Removing */

/* Releases the chunks at an end that lie wholly within `count` elements. Returns what is left. */
static size_t drop_chunks(struct chain **chain, enum end end, size_t count, size_t depth) {
    struct chain_link *link = link_at_end(*chain, end);
    size_t freed = 0;
    for (; count > 0 && count >= link->count; link += end == FRONT ? 1 : -1, freed++) {
        count -= link->count;
        chunk_release(link->chunk);
    }
    remove_links(chain, end == FRONT ? 0 : (*chain)->count - freed, freed);
    fit_borders(*chain, 0, freed, depth);
    return count;
}

void chain_drop(struct chain **chain, enum end end, size_t count, struct chain_rules rules) {
    (*chain)->length -= count;
    if (UNLIKELY(count >= link_at_end(*chain, end)->count))
        count = drop_chunks(chain, end, count, rules.depth);
    if (count > 0) {
        struct chain_link *link = link_at_end(*chain, end);
        chunk_drop(&link->chunk, end, count);
        link->count -= count;
    }
    /* Only the two ends can be sparse, which matters once they are all there is. */
    if ((*chain)->count == 2 && try_merge(link_at(*chain, 0), link_at(*chain, 1), rules.limit))
        remove_links(chain, 1, 1);
}

void chain_remove(struct chain **chain, size_t index, struct chain_rules rules) {
    size_t position = position_of(*chain, chain_find(*chain, &index));
    struct chain_link *link = link_at(*chain, position);
    chunk_remove(chain_link_expand(link), index);
    refresh(link);
    (*chain)->length--;
    tidy(chain, position, position + 1, rules);
}

size_t chain_remove_equal(struct chain **chain, enum end origin, struct element element,
                          size_t most, struct chain_rules rules) {
    size_t count = (*chain)->count, removed = 0, from = count, to = 0;
    for (size_t i = 0; i < count && removed < most; i++) {
        size_t position = origin == FRONT ? i : count - 1 - i;
        struct chain_link *link = link_at(*chain, position);
        if (!chunk_contains(chain_link_read(link), element)) continue;
        removed += chunk_remove_equal(chain_link_expand(link), origin, element, most - removed);
        refresh(link);
        if (link->chunk) fit(*chain, position, rules.depth);
        from = MIN(from, position);
        to = MAX(to, position + 1);
    }
    (*chain)->length -= removed;
    if (removed > 0) tidy(chain, from, to, rules);
    return removed;
}

bool chain_is_valid(const struct chain *chain) {
    size_t length = 0;
    if (chain->first + chain->count > chain->capacity) return false;
    for (size_t i = 0; i < chain->count; i++) {
        const struct chain_link *link = &chain_end(chain, FRONT)[i];
        const struct chunk *chunk = chain_link_read(link);
        if (link->count != chunk->count || !chunk_is_valid(chunk)) return false;
        if ((i == 0 || i == chain->count - 1) && chain_link_is_compressed(link)) return false;
        length += link->count;
    }
    return length == chain->length;
}
