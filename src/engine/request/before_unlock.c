#include "engine/request/before_unlock.h"

#include "store/changelog/events.h"

struct before_unlock *before_unlock_of(struct db *db) {
    void **note = db_unlock_note(db);
    if (!*note) *note = memory_alloc_zeroed(sizeof(struct before_unlock));
    return *note;
}

struct before_unlock *before_unlock_if_any(struct db *db) {
    return *db_unlock_note(db);
}

void before_unlock_discard(struct db *db) {
    struct before_unlock *pending = before_unlock_if_any(db);
    if (!pending) return;
    ASSERT(map_is_empty(&pending->broadcast_keys));
    for (size_t i = 0; i < pending->ready_keys.count; i++)
        memory_free(pending->ready_keys.items[i].key);
    for (size_t i = 0; i < pending->messages.count; i++)
        memory_free(pending->messages.items[i].words);
    for (size_t i = 0; i < pending->changed_keys.count; i++)
        memory_free(pending->changed_keys.items[i].key);
    VECTOR_FREE(&pending->ready_keys);
    VECTOR_FREE(&pending->messages);
    VECTOR_FREE(&pending->changed_keys);
    memory_free(pending);
    *db_unlock_note(db) = NULL;
}
