/* loans.h: huge values that wait, as twins, for the saver to write them. For the store alone.
 * Threads: lend with the entry's shard held. The saver takes. */
#pragma once
#include "formats/rdb/rdb.h"
#include "store/entries/entry.h"

struct loan {
    struct rdb_key record; /* With a twin of the value and a copy of the key. */
    int db_id;
};

void loans_lend(const struct entry *entry, int db_id);
struct loan *loans_take(void); /* The oldest, or NULL. */
void loan_free(struct loan *loan);
