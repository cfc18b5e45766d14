/* cuckoo_type.h: cuckoo filters as a type that keys can hold. */
#pragma once
#include "extensions/cuckoo/cuckoo.h"
#include "store/db.h"
#include "types/type.h"

extern struct type_descriptor cuckoo_type;
extern const struct rdb_codec cuckoo_codec;

DB_TYPED_CALLS(cuckoo, cuckoo_type.id)
