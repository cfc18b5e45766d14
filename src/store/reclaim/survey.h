/* survey.h: figures that need a look into each shard, gathered ahead so that INFO takes none.
 * Contract: they are about a second old, and older for a shard that is always busy.
 * Threads:  one steps, about ten times a second and with nothing held. Any may read. */
#pragma once
#include "store/db.h"

void survey_step(struct db *db);

size_t survey_table_bytes(void);   /* Of all databases' tables, without the entries. */
double survey_expired_share(void); /* Of keys with deadlines, those past them. It is sampled. */
