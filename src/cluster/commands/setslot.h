/* setslot.h: CLUSTER SETSLOT, with which a tool drives a classic migration. */
#pragma once
#include "cluster/peers/meeting.h"
#include "store/db.h"

void setslot_answer_count(struct db *db, const struct visit *visit); /* Of the keys in a slot. */

/* Before taking a slot from its owner: has that mark it as migrating, and so keep its keys. */
bool setslot_warn_owner(const struct cluster_map *map, unsigned slot, struct buffer *error);
void setslot_answer_warning(struct db *db, const struct visit *visit);
