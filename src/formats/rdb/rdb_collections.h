/* rdb_collections.h: reads a list, set, sorted set or hash in any form that it has ever had. */
#pragma once
#include "formats/rdb/rdb.h"
#include "formats/rdb/rdb_input.h"

/* An empty collection gives the empty value. Free the value even after a failure. */
void rdb_get_collection(struct rdb_in *in, enum rdb_code code, struct rdb_key *key);
