#include "store/keyspace/census.h"

#include <stdalign.h>

#include "formats/rdb/rdb_codec.h"
#include "store/entries/entry_layout.h"
#include "store/keyspace/context_layout.h"
#include "store/keyspace/lock_rules.h"
#include "sync/latch.h"
#include "sync/thread_slot.h"
#include "types/type.h"

enum { MERGED_CHANGES = 12, KEPT_CHANGES = 1024 };

/* What one thread has published. Its figures may be negative. */
static struct ledger {
    alignas(CACHE_LINE) struct latch latch;
    VECTOR(int64_t *) pages; /* By database, and NULL for one that is untouched. */
} ledgers[THREAD_SLOTS];

static struct link debts = LINK_LIST(debts); /* All the latches together guard it. */

/* Counting */

static void append(struct db *db, int db_id, unsigned figure, int64_t amount) {
    if (!amount) return;
    VECTOR_PUSH(&db->census, (struct census_change){db_id, figure, amount});
}

/* A long script changes the same few figures again and again, so recent changes are merged. */
void census_add(struct db *db, enum census_figure figure, int64_t amount) {
    ASSERT((db->held_count || db->principal) && !db->is_sharing);
    size_t count = amount ? db->census.count : 0;
    for (size_t i = count; i > count - MIN(count, MERGED_CHANGES); i--) {
        struct census_change *change = &db->census.items[i - 1];
        if (change->figure != figure || change->db_id != db->db_id) continue;
        change->amount += amount;
        if (change->amount == 0) *change = db->census.items[--db->census.count];
        return;
    }
    append(db, db->db_id, figure, amount);
}

size_t census_length(enum value_type type, union value value) {
    return value.body && (int)type < SIZED_TYPES ? value_ops_of(type)->length(value) : 0;
}

static enum census_figure size_figure(enum value_type type, size_t length) {
    unsigned class = length ? MIN(64U - (unsigned)__builtin_clzll(length), SIZE_CLASSES - 1) : 0;
    return CENSUS_SIZES + type * SIZE_CLASSES + class;
}

static enum census_figure size_figure_of(const struct entry *entry) {
    enum value_type type = entry_type(entry);
    return size_figure(type, type == TYPE_STRING ? entry_string(entry).size
                                                 : census_length(type, *entry_value(entry)));
}

static bool is_array(const struct entry *entry) {
    return type_of(entry_type(entry))->codec->codes & RDB_CODE_BIT(RDB_ARRAY);
}

void census_count(struct db *db, const struct entry *entry, int keys) {
    census_add(db, CENSUS_KEYS, keys);
    if ((int)entry_type(entry) < SIZED_TYPES)
        census_add(db, size_figure_of(entry), keys);
    else if (is_array(entry))
        census_add(db, CENSUS_ARRAYS, keys);
}

void census_resize(struct db *db, enum value_type type, size_t old_length, size_t new_length) {
    enum census_figure from = size_figure(type, old_length), to = size_figure(type, new_length);
    if (LIKELY(from == to)) return;
    census_add(db, from, -1);
    census_add(db, to, 1);
}

void census_move_deadline(struct db *db, int64_t old_ms, int64_t new_ms) {
    census_add(db, CENSUS_DEADLINES, (new_ms != NO_DEADLINE) - (old_ms != NO_DEADLINE));
    census_add(db, CENSUS_DEADLINE_HIGH, (new_ms >> 32) - (old_ms >> 32));
    census_add(db, CENSUS_DEADLINE_LOW, (new_ms & UINT32_MAX) - (old_ms & UINT32_MAX));
}

void census_count_aside(struct census *census, const struct entry *entry) {
    int64_t *figures = census->figures, deadline_ms = entry_deadline(entry);
    figures[CENSUS_KEYS]++;
    figures[CENSUS_DEADLINES] += entry->has_deadline;
    figures[CENSUS_TIMED_HASHES] += entry_has_timed_fields(entry);
    figures[CENSUS_DEADLINE_HIGH] += deadline_ms >> 32;
    figures[CENSUS_DEADLINE_LOW] += deadline_ms & UINT32_MAX;
    if ((int)entry_type(entry) < SIZED_TYPES)
        figures[size_figure_of(entry)]++;
    else
        figures[CENSUS_ARRAYS] += is_array(entry);
}

/* Publishing */

static int64_t *page_in(const struct ledger *ledger, size_t db_id) {
    return db_id < ledger->pages.count ? ledger->pages.items[db_id] : NULL;
}

static NOT_INLINE int64_t *open_page(struct ledger *ledger, size_t db_id) {
    while (ledger->pages.count <= db_id) VECTOR_PUSH(&ledger->pages, NULL);
    return ledger->pages.items[db_id] = memory_alloc_lines(CENSUS_FIGURES * sizeof(int64_t));
}

static NOT_INLINE void publish(struct db *db) {
    struct ledger *ledger = &ledgers[thread_slot];
    latch_take(&ledger->latch);
    for (size_t i = 0; i < db->census.count; i++) {
        struct census_change change = db->census.items[i];
        int64_t *page = page_in(ledger, change.db_id);
        (LIKELY(page) ? page : open_page(ledger, change.db_id))[change.figure] += change.amount;
    }
    latch_release(&ledger->latch);
    db->census.count = 0;
    if (UNLIKELY(db->census.capacity > KEPT_CHANGES)) VECTOR_FREE(&db->census);
}

/* Reading. With every ledger latched, their sum is of one instant. */

static void latch_all(void) {
    for (unsigned slot = 0; slot < THREAD_SLOTS; slot++) latch_take(&ledgers[slot].latch);
}

static void release_all(void) {
    for (unsigned slot = 0; slot < THREAD_SLOTS; slot++) latch_release(&ledgers[slot].latch);
}

/* Sums the first few figures of one database. */
static void sum_database(const struct db *db, int db_id, int64_t *figures, unsigned count) {
    latch_all();
    for (unsigned slot = 0; slot < THREAD_SLOTS; slot++) {
        const int64_t *page = page_in(&ledgers[slot], (size_t)db_id);
        for (unsigned figure = 0; page && figure < count; figure++) figures[figure] += page[figure];
    }
    release_all();
    for (size_t i = 0; i < db->census.count; i++) {
        struct census_change change = db->census.items[i];
        if (change.db_id == db_id && change.figure < count) figures[change.figure] += change.amount;
    }
}

size_t census_key_count(const struct db *db, int db_id) {
    int64_t keys = 0;
    sum_database(db, db_id, &keys, CENSUS_KEYS + 1);
    return (size_t)keys;
}

static int64_t *sum_for(struct ledger *sums, size_t db_id) {
    return page_in(sums, db_id) ? page_in(sums, db_id) : open_page(sums, db_id);
}

static void add_ledger(struct ledger *sums, const struct ledger *ledger) {
    for (size_t db_id = 0; db_id < ledger->pages.count; db_id++) {
        const int64_t *page = ledger->pages.items[db_id];
        int64_t *sum = page ? sum_for(sums, db_id) : NULL;
        for (unsigned figure = 0; page && figure < CENSUS_FIGURES; figure++)
            sum[figure] += page[figure];
    }
}

/* Moves the sums into the reader's own ledger. Pages of emptied databases are thus freed, and the
 * next reader has little to add. */
static void gather(struct ledger *own) {
    for (struct ledger *ledger = ledgers; ledger < ledgers + THREAD_SLOTS; ledger++) {
        if (ledger == own) continue;
        add_ledger(own, ledger);
        for (size_t i = 0; i < ledger->pages.count; i++) memory_free(ledger->pages.items[i]);
        VECTOR_FREE(&ledger->pages);
    }
    size_t kept = 0;
    for (size_t i = 0; i < own->pages.count; i++) {
        if (own->pages.items[i] &&
            (own->pages.items[i][CENSUS_KEYS] || own->pages.items[i][CENSUS_OWED])) {
            kept++;
            continue;
        }
        memory_free(own->pages.items[i]);
        own->pages.items[i] = NULL;
    }
    if (!kept) VECTOR_FREE(&own->pages);
}

void census_publish(struct db *db) {
    if (!db->census.count) return;
    publish(db);
    if (LIKELY(!db_holds_all(db))) return;
    latch_all(); /* It may have been a flush, which is to give all memory back. */
    gather(&ledgers[thread_slot]);
    release_all();
}

static census_vector take(const struct db *db, bool has_debtors) {
    struct ledger sums = {0};
    latch_all();
    gather(&ledgers[thread_slot]);
    add_ledger(&sums, &ledgers[thread_slot]);
    release_all();
    for (size_t i = 0; i < db->census.count; i++) {
        struct census_change change = db->census.items[i];
        sum_for(&sums, change.db_id)[change.figure] += change.amount;
    }
    census_vector all = {0};
    for (size_t db_id = 0; db_id < sums.pages.count; db_id++) {
        int64_t *page = sums.pages.items[db_id];
        if (page && (page[CENSUS_KEYS] || (has_debtors && page[CENSUS_OWED]))) {
            VECTOR_PUSH(&all, (struct census){(int)db_id});
            memcpy(all.items[all.count - 1].figures, page, CENSUS_FIGURES * sizeof *page);
        }
        memory_free(page);
    }
    VECTOR_FREE(&sums.pages);
    return all;
}

census_vector census_take(const struct db *db) { return take(db, false); }

bool census_has_keys(const struct db *db) {
    census_vector all = census_take(db);
    bool has_keys = all.count;
    VECTOR_FREE(&all);
    return has_keys;
}

int64_t census_mean_ttl_ms(const struct census *census, int64_t now_ms) {
    const int64_t *figures = census->figures;
    if (figures[CENSUS_DEADLINES] == 0) return 0;
    __int128 sum = ((__int128)figures[CENSUS_DEADLINE_HIGH] << 32) + figures[CENSUS_DEADLINE_LOW];
    return MAX((int64_t)(sum / figures[CENSUS_DEADLINES]) - now_ms, 0);
}

/* Whole databases */

static void append_all(struct db *db, int db_id, const struct census *census, int sign) {
    ASSERT(db_holds_all(db));
    for (unsigned figure = 0; figure < CENSUS_FIGURES; figure++)
        append(db, db_id, figure, sign * census->figures[figure]);
}

void census_adopt(struct db *db, const struct census *census) {
    append_all(db, census->db_id, census, 1);
}

static struct census remove_database(struct db *db, int db_id) {
    struct census census = {db_id};
    sum_database(db, db_id, census.figures, CENSUS_FIGURES);
    append_all(db, db_id, &census, -1);
    return census;
}

static void void_debts(int db_id) {
    latch_all();
    LINK_EACH (struct census_debt, debt, &debts, link)
        if (db_id == ALL_DATABASES || debt->census.db_id == db_id) link_remove(&debt->link);
    release_all();
}

void census_flush(struct db *db, int db_id) {
    void_debts(db_id);
    if (db_id != ALL_DATABASES) {
        remove_database(db, db_id);
        return;
    }
    census_vector all = take(db, true);
    for (size_t i = 0; i < all.count; i++) append_all(db, all.items[i].db_id, &all.items[i], -1);
    VECTOR_FREE(&all);
}

void census_swap(struct db *db, int db_id, int other_db_id) {
    struct census first = remove_database(db, db_id), second = remove_database(db, other_db_id);
    append_all(db, other_db_id, &first, 1);
    append_all(db, db_id, &second, 1);
}

/* Debts */

struct census_debt *census_open_debt(int db_id) {
    struct census_debt *debt = NEW(struct census_debt, .census.db_id = db_id);
    latch_all();
    link_append(&debts, &debt->link);
    release_all();
    return debt;
}

void census_owe(struct db *db, const struct census_debt *debt, size_t keys, size_t deadlines) {
    struct census owed = {.figures = {[CENSUS_KEYS] = -(int64_t)keys,
                                      [CENSUS_DEADLINES] = -(int64_t)deadlines,
                                      [CENSUS_OWED] = (int64_t)keys}};
    append_all(db, debt->census.db_id, &owed, 1);
}

void census_settle(struct census_debt *debt) {
    int64_t *figures = debt->census.figures;
    figures[CENSUS_OWED] = figures[CENSUS_KEYS];
    figures[CENSUS_KEYS] = figures[CENSUS_DEADLINES] = 0;
    latch_all();
    if (link_is_listed(&debt->link)) {
        int64_t *page = sum_for(&ledgers[thread_slot], (size_t)debt->census.db_id);
        for (unsigned figure = 0; figure < CENSUS_FIGURES; figure++)
            page[figure] -= figures[figure];
    }
    link_remove(&debt->link);
    release_all();
    memory_free(debt);
}
