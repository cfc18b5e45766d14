#include "engine/request/before_unlock.h"

#include "store/changelog/events.h"

struct before_unlock *before_unlock_of(struct db *db) {
    void **note = db_unlock_note(db);
    if (!*note) *note = memory_alloc_zeroed(sizeof(struct before_unlock));
    return *note;
}
