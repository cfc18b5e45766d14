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

struct keyspace *keyspaces_search(const struct keyspaces *list, int id) {
    int rank = rank_of(list, id);
    return rank < list->count && list->items[rank].id == id ? &list->items[rank] : NULL;
}

struct keyspace *keyspaces_next(const struct keyspaces *list, struct keyspace *place) {
    for (; place < list->items + list->count; place++)
        if (place->table) return place;
    return NULL;
}

struct keyspace *keyspaces_from(const struct keyspaces *list, int id) {
    return list->count ? keyspaces_next(list, &list->items[rank_of(list, id)]) : NULL;
}

/* Every command reads the list, so it has whole cache lines, and shares none with an entry. */
static void resize(struct keyspaces *list, int count) {
    size_t lines = ((size_t)count * sizeof *list->items + CACHE_LINE - 1) / CACHE_LINE;
    list->items = memory_resize(list->items, lines * CACHE_LINE);
}

static struct keyspace *make_place(struct keyspaces *list, int id) {
    if (list->count == 0) {
        resize(list, keyspaces_per_database());
        for (; list->count < keyspaces_per_database(); list->count++)
            list->items[list->count] = (struct keyspace){.id = list->count};
    }
    if (id < keyspaces_per_database()) return &list->items[id];
    int rank = rank_of(list, id);
    resize(list, list->count + 1);
    struct keyspace *place = &list->items[rank];
    memmove(place + 1, place, (size_t)(list->count++ - rank) * sizeof *place);
    return place;
}

struct keyspace *keyspaces_add(struct keyspaces *list, struct keyspace keyspace) {
    ASSERT(keyspace.table && !keyspaces_find(list, keyspace.id));
    struct keyspace *place = make_place(list, keyspace.id);
    *place = keyspace;
    list->due = 0;
    return place;
}

struct keyspace keyspaces_take(struct keyspaces *list, int id) {
    struct keyspace *place = keyspaces_find(list, id);
    if (!place) return (struct keyspace){0};
    struct keyspace taken = *place;
    *place = (struct keyspace){.id = id};
    if (id >= keyspaces_per_database()) {
        memmove(place, place + 1, (size_t)(&list->items[--list->count] - place) * sizeof taken);
        resize(list, list->count);
    }
    if (!keyspaces_from(list, 0)) keyspaces_free(list);
    return taken;
}

void keyspaces_free(struct keyspaces *list) {
    memory_free(list->items);
    *list = (struct keyspaces){0};
}
