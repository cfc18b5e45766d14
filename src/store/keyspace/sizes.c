#include "store/keyspace/sizes.h"

#include "store/keyspace/context.h"
#include "store/keyspace/lock_rules.h"
#include "sync/thread_slot.h"
#include "types/type.h"

static sizes_ledger ledgers[THREAD_SLOTS];

static struct sizes **page_of(sizes_ledger *ledger, int db_id) {
    while (UNLIKELY(ledger->count <= (size_t)db_id)) VECTOR_PUSH(ledger, NULL);
    return &ledger->items[db_id];
}

static unsigned class_of(size_t length) {
    return length ? MIN(64U - (unsigned)__builtin_clzll(length), SIZE_CLASSES - 1) : 0;
}

static void add(sizes_ledger *ledger, int db_id, enum value_type type, unsigned class, int keys) {
    if ((int)type >= SIZED_TYPES) return;
    struct sizes **page = page_of(ledger, db_id);
    if (UNLIKELY(!*page)) *page = memory_alloc_lines(sizeof **page);
    (*page)->keys[type][class] += keys;
}

size_t sizes_length(enum value_type type, union value value) {
    return value.body && (int)type < SIZED_TYPES ? value_ops_of(type)->length(value) : 0;
}

static void add_entry(sizes_ledger *ledger, int db_id, const struct entry *entry, int keys) {
    enum value_type type = entry_type(entry);
    size_t length =
        type == TYPE_STRING ? entry_string(entry).size : sizes_length(type, *entry_value(entry));
    add(ledger, db_id, type, class_of(length), keys);
}

void sizes_count(int db_id, const struct entry *entry, int keys) {
    ASSERT(thread_holds_a_shard());
    add_entry(&ledgers[thread_slot], db_id, entry, keys);
}

void sizes_count_aside(sizes_ledger *ledger, int db_id, const struct entry *entry) {
    add_entry(ledger, db_id, entry, 1);
}

void sizes_move(int db_id, enum value_type type, size_t old_length, size_t new_length) {
    if (LIKELY(class_of(old_length) == class_of(new_length))) return;
    add(&ledgers[thread_slot], db_id, type, class_of(old_length), -1);
    add(&ledgers[thread_slot], db_id, type, class_of(new_length), 1);
}

struct sizes sizes_of_database(int db_id) {
    ASSERT(thread_holds_all());
    struct sizes sum = {0};
    for (const sizes_ledger *ledger = ledgers; ledger < ledgers + THREAD_SLOTS; ledger++) {
        const struct sizes *page = (size_t)db_id < ledger->count ? ledger->items[db_id] : NULL;
        for (int type = 0; page && type < SIZED_TYPES; type++)
            for (int i = 0; i < SIZE_CLASSES; i++) sum.keys[type][i] += page->keys[type][i];
    }
    return sum;
}

void sizes_discard(sizes_ledger *ledger) {
    for (size_t i = 0; i < ledger->count; i++) memory_free(ledger->items[i]);
    VECTOR_FREE(ledger);
}

void sizes_flush(int db_id) {
    ASSERT(thread_holds_all());
    for (sizes_ledger *ledger = ledgers; ledger < ledgers + THREAD_SLOTS; ledger++) {
        if (db_id == ALL_DATABASES) {
            sizes_discard(ledger);
        } else if ((size_t)db_id < ledger->count) {
            memory_free(ledger->items[db_id]);
            ledger->items[db_id] = NULL;
        }
    }
}

void sizes_adopt(sizes_ledger *ledger) {
    sizes_flush(ALL_DATABASES);
    ledgers[thread_slot] = *ledger;
}

void sizes_swap(int db_id, int other_db_id) {
    ASSERT(thread_holds_all());
    for (sizes_ledger *ledger = ledgers; ledger < ledgers + THREAD_SLOTS; ledger++) {
        if (ledger->count == 0) continue;
        page_of(ledger, MAX(db_id, other_db_id));
        struct sizes *first = ledger->items[db_id];
        ledger->items[db_id] = ledger->items[other_db_id];
        ledger->items[other_db_id] = first;
    }
}
