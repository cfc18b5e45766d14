#include "store/snapshot/loans.h"

#include <stdatomic.h>

#include "base/link.h"
#include "memory/memory.h"
#include "memory/stranded.h"
#include "store/entries/record.h"
#include "store/keyspace/lock_rules.h"
#include "sync/mutex.h"
#include "types/type.h"

struct queued_loan {
    struct loan loan;
    struct link link;
};

static struct mutex mutex = MUTEX(RANK_LEAF);
static struct link queue = LINK_LIST(queue);
static atomic_size_t queued_count;

void loans_lend(const struct entry *entry, int db_id) {
    struct rdb_key record = record_of(entry);
    record.key.data = memory_copy_text(record.key);
    stranded_twin_begins();
    record.value = value_ops_of(record.type)->twin(*entry_value(entry));
    record.string = (struct slice){0};
    struct queued_loan *queued = NEW(struct queued_loan, .loan = {record, db_id});
    mutex_lock(&mutex);
    link_append(&queue, &queued->link);
    queued_count++;
    mutex_unlock(&mutex);
}

struct loan *loans_take(void) {
    if (queued_count == 0) return NULL;
    mutex_lock(&mutex);
    struct queued_loan *first = CONTAINER_OF(link_pop(&queue), struct queued_loan, link);
    queued_count--;
    mutex_unlock(&mutex);
    return &first->loan;
}

void loan_free(struct loan *loan) {
    ASSERT(!thread_holds_a_shard());
    stranded_twin_ending();
    value_ops_of(loan->record.type)->free(loan->record.value);
    stranded_twin_ended();
    memory_free((void *)loan->record.key.data);
    memory_free(CONTAINER_OF(loan, struct queued_loan, loan));
}
