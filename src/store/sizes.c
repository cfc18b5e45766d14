#include "store/sizes.h"

#include "base/thread.h"
#include "base/vector.h"
#include "store/databases.h"

typedef VECTOR(struct sizes *) ledger; /* By database, and NULL for one that is untouched. */

static ledger ledgers[THREAD_SLOTS];

static struct sizes **page_of(ledger *book, int index) {
    while (UNLIKELY(book->count <= (size_t)index)) VECTOR_PUSH(book, NULL);
    return &book->items[index];
}

static unsigned class_of(size_t length) {
    return length ? MIN(64U - (unsigned)__builtin_clzll(length), SIZE_CLASSES - 1) : 0;
}

static void add(int index, enum value_type type, unsigned class, int keys) {
    if ((int)type >= SIZED_TYPES) return;
    struct sizes **page = page_of(&ledgers[thread_slot], index);
    if (UNLIKELY(!*page)) *page = memory_alloc_lines(sizeof **page);
    (*page)->keys[type][class] += keys;
}

size_t sizes_length(enum value_type type, union value value) {
    return value.body && (int)type < SIZED_TYPES ? value_ops_of(type)->length(value) : 0;
}

void sizes_count(int index, const struct entry *entry, int keys) {
    enum value_type type = entry_type(entry);
    size_t length =
        type == TYPE_STRING ? entry_string(entry).size : sizes_length(type, *entry_value(entry));
    add(index, type, class_of(length), keys);
}

void sizes_move(int index, enum value_type type, size_t old_length, size_t new_length) {
    if (LIKELY(class_of(old_length) == class_of(new_length))) return;
    add(index, type, class_of(old_length), -1);
    add(index, type, class_of(new_length), 1);
}

struct sizes sizes_of_database(int index) {
    struct sizes sum = {0};
    for (const ledger *book = ledgers; book < ledgers + THREAD_SLOTS; book++) {
        const struct sizes *page = (size_t)index < book->count ? book->items[index] : NULL;
        for (int type = 0; page && type < SIZED_TYPES; type++)
            for (int i = 0; i < SIZE_CLASSES; i++) sum.keys[type][i] += page->keys[type][i];
    }
    return sum;
}

void sizes_flush(int index) {
    for (ledger *book = ledgers; book < ledgers + THREAD_SLOTS; book++) {
        for (size_t i = 0; i < book->count; i++) {
            if (index != ALL_DATABASES && i != (size_t)index) continue;
            memory_free(book->items[i]);
            book->items[i] = NULL;
        }
        if (index == ALL_DATABASES) VECTOR_FREE(book);
    }
}

void sizes_swap(int index, int other_index) {
    for (ledger *book = ledgers; book < ledgers + THREAD_SLOTS; book++) {
        if (book->count == 0) continue;
        page_of(book, MAX(index, other_index));
        struct sizes *first = book->items[index];
        book->items[index] = book->items[other_index];
        book->items[other_index] = first;
    }
}
