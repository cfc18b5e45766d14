/* tags.h: finds keys by tags that their values carry, such as a time series' labels, with no scan.
 * Contract: a type gives its values' tags through its descriptor's `each_tag`. The store follows
 *           every way in which a key comes or goes. Only an edit in place must say that it retags.
 * Threads:  finding needs the token, and takes every shard. */
#pragma once
#include "store/databases.h"
#include "structures/tables/map.h"

/* Call these before and after an edit changes the tags of a value whose key exists. */
void db_untag(const struct edit *edit);
void db_retag(const struct edit *edit);

/* These look in the selected database. The count is an upper bound, for choosing among tags. */
size_t db_count_tagged(struct db *db, const struct map *tags);

/* Visits a live entry once for each of the tags that it has, with that tag's record, in no order.
 * The entries stay until the store is changed. */
typedef void tagged_visitor(const struct entry *entry, const void *record, void *context);
void db_each_tagged(struct db *db, const struct map *tags, tagged_visitor *visit, void *context);
