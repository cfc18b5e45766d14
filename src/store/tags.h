/* tags.h: finds keys by tags that their values carry, such as a time series' labels, with no scan.
 * Contract: a type gives its values' tags through its descriptor's `each_tag`. The store follows
 *           every way in which a key comes or goes. Only an edit in place must say that it retags.
 * Threads:  finding needs the token, and takes every shard. */
#pragma once
#include "store/databases.h"

/* Call these before and after an edit changes the tags of a value whose key exists. */
void db_untag(const struct edit *edit);
void db_retag(const struct edit *edit);

/* These look in the selected database. The count is an upper bound, for choosing among tags. */
size_t db_count_tagged(struct db *db, struct slice tag);
/* Visits the live entries that have the tag, in no order. They stay until the store is changed. */
void db_each_tagged(struct db *db, struct slice tag, entry_visitor *visit, void *context);
