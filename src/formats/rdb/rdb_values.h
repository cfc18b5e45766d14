/* rdb_values.h: reads a value in any of the forms that its type has ever had. */
#pragma once
#include "formats/rdb/rdb.h"
#include "formats/rdb/rdb_input.h"

/* Sets the type and the value of `key`. After a failure it holds nothing to free. An empty
 * collection gives the empty value. A string lasts until the input's scratch is used again. */
void rdb_get_value(struct rdb_in *in, enum rdb_code code, struct rdb_key *key);
