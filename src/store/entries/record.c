#include "store/entries/record.h"

#include "store/entries/entry_layout.h"
#include "store/entries/key_usage.h"

struct rdb_key record_of(const struct entry *entry) {
    bool is_string = entry_type(entry) == TYPE_STRING;
    return (struct rdb_key){.key = entry_key(entry),
                            .type = entry_type(entry),
                            .value = is_string ? (union value){0} : *entry_value(entry),
                            .string = is_string ? entry_string(entry) : (struct slice){0},
                            .deadline_ms = entry_deadline(entry),
                            .usage = entry_usage(entry)};
}

struct entry *record_to_entry(const struct rdb_key *record, int64_t now_ms) {
    struct entry *entry =
        record->type == TYPE_STRING
            ? entry_create_string(record->key, record->string, record->deadline_ms)
            : entry_create(record->key, record->type, record->value, record->deadline_ms);
    entry_set_usage(entry, record->usage, now_ms);
    return entry;
}
