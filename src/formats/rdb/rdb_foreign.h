/* rdb_foreign.h: steps over the records of types and modules that this server lacks.
 * Each call appends to `name` what a server needs to load the record, as printable text. */
#pragma once
#include "formats/rdb/rdb_module.h"

void rdb_skip_module_value(struct rdb_in *in, struct rdb_module module, struct buffer *name);

/* An aux record is a module's data outside any key. Returns whether it holds anything. */
bool rdb_skip_module_aux(struct rdb_in *in, struct buffer *name);
