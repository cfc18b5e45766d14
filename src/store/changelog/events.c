#include "store/changelog/events.h"

#include "store/keyspace/context_layout.h"

struct db_observer db_observer;
_Atomic int64_t db_wanted_events;

void **db_unlock_note(struct db *db) { return &db->unlock_note; }

enum event_class event_class_of(enum value_type type) {
    static const enum event_class classes[TYPE_COUNT] = {
        [TYPE_STRING] = EVENT_STRING, [TYPE_LIST] = EVENT_LIST, [TYPE_SET] = EVENT_SET,
        [TYPE_ZSET] = EVENT_ZSET,     [TYPE_HASH] = EVENT_HASH, [TYPE_STREAM] = EVENT_STREAM,
        [TYPE_BLOOM] = EVENT_MODULE,
    };
    return classes[type];
}
