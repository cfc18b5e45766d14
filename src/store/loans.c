#include "store/loans.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/link.h"
#include "base/memory.h"
#include "structures/map.h"

/* A record in `by_body`. */
struct listed_loan {
    struct loan loan;
    struct link link;
    struct entry *orphan;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t returned = PTHREAD_COND_INITIALIZER;
static struct link in_order = LINK_LIST(in_order);
static struct map by_body;
static atomic_size_t loan_count;

static struct slice address_of(const union value *value) {
    return (struct slice){(const char *)&value->body, sizeof value->body};
}

void loans_lend(const struct rdb_key *record, const union value *value, int index) {
    pthread_mutex_lock(&mutex);
    struct listed_loan *listed = map_add(&by_body, address_of(value), sizeof *listed);
    listed->loan = (struct loan){*record, index};
    listed->loan.record.key.data = memory_copy_text(record->key);
    link_append(&in_order, &listed->link);
    loan_count++;
    pthread_mutex_unlock(&mutex);
}

const struct loan *loans_first(void) {
    if (loan_count == 0) return NULL;
    pthread_mutex_lock(&mutex);
    const struct listed_loan *first = CONTAINER_OF(in_order.next, struct listed_loan, link);
    pthread_mutex_unlock(&mutex);
    return &first->loan;
}

void loans_return_first(void) {
    pthread_mutex_lock(&mutex);
    struct listed_loan *first = CONTAINER_OF(link_pop(&in_order), struct listed_loan, link);
    struct entry *orphan = first->orphan;
    memory_free((void *)first->loan.record.key.data);
    map_remove(&by_body, first);
    loan_count--;
    pthread_cond_broadcast(&returned);
    pthread_mutex_unlock(&mutex);
    if (orphan) entry_free(orphan);
}

static bool may_be_lent(const struct entry *entry) {
    return UNLIKELY(loan_count > 0) && !entry->is_inline;
}

static struct listed_loan *loan_of(const struct entry *entry) {
    return map_get(&by_body, address_of(entry_value(entry)));
}

bool loans_include(const struct entry *entry) {
    if (!may_be_lent(entry)) return false;
    pthread_mutex_lock(&mutex);
    bool is_lent = loan_of(entry);
    pthread_mutex_unlock(&mutex);
    return is_lent;
}

void loans_await(const struct entry *entry) {
    if (!may_be_lent(entry)) return;
    pthread_mutex_lock(&mutex);
    while (loan_of(entry)) pthread_cond_wait(&returned, &mutex);
    pthread_mutex_unlock(&mutex);
}

bool loans_adopt(struct entry *entry) {
    if (!may_be_lent(entry)) return false;
    pthread_mutex_lock(&mutex);
    struct listed_loan *listed = loan_of(entry);
    if (listed) listed->orphan = entry;
    pthread_mutex_unlock(&mutex);
    return listed;
}
