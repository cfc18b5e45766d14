/* loans.h: huge values that the saver reads with no lock held. For the store alone.
 * Contract: a lent value is not changed or freed until it is returned. Its entry may be.
 * Threads:  one leaf lock guards the list. Lend with the entry's shard held. */
#pragma once
#include "formats/rdb.h"
#include "store/entry_layout.h"

struct loan {
    struct rdb_key record; /* With its own copy of the key. */
    int index;
};

void loans_lend(const struct rdb_key *record, const union value *value, int index);

/* For the saver: the oldest loan or NULL, and returning that one. */
const struct loan *loans_first(void);
void loans_return_first(void);

bool loans_include(const struct entry *entry);
void loans_await(const struct entry *entry);
bool loans_adopt(struct entry *entry); /* If its value is lent, it is freed on return. */
