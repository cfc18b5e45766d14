#include "store/keyspace/keyspaces.h"

#include "memory/memory.h"

static int rank_of(const struct keyspaces *list, int id) {
    int low = 0, high = list->count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (list->items[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct keyspace *keyspaces_from(const struct keyspaces *list, int id) {
    int rank = rank_of(list, id);
    return rank < list->count ? &list->items[rank] : NULL;
}

/* Every command reads the list, so it has whole cache lines, and shares none with an entry. */
static void resize(struct keyspaces *list, int count) {
    size_t lines = ((size_t)count * sizeof *list->items + CACHE_LINE - 1) / CACHE_LINE;
    list->items = memory_resize(list->items, lines * CACHE_LINE);
}

struct keyspace *keyspaces_add(struct keyspaces *list, struct keyspace keyspace) {
    ASSERT(keyspace.table && !keyspaces_find(list, keyspace.id));
    int rank = rank_of(list, keyspace.id);
    resize(list, list->count + 1);
    struct keyspace *place = &list->items[rank];
    memmove(place + 1, place, (size_t)(list->count++ - rank) * sizeof keyspace);
    *place = keyspace;
    list->due = 0;
    return place;
}

struct keyspace keyspaces_take(struct keyspaces *list, int id) {
    struct keyspace *keyspace = keyspaces_find(list, id);
    if (!keyspace) return (struct keyspace){0};
    struct keyspace taken = *keyspace;
    const struct keyspace *last = &list->items[--list->count];
    memmove(keyspace, keyspace + 1, (size_t)(last - keyspace) * sizeof taken);
    if (list->count == 0)
        keyspaces_free(list);
    else
        resize(list, list->count);
    return taken;
}

void keyspaces_free(struct keyspaces *list) {
    memory_free(list->items);
    *list = (struct keyspaces){0};
}
