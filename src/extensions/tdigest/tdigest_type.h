/* tdigest_type.h: t-digests as a type that keys can hold. */
#pragma once
#include "extensions/tdigest/tdigest.h"
#include "store/db.h"
#include "types/type.h"

extern struct type_descriptor tdigest_type;
extern const struct rdb_codec tdigest_codec;

DB_TYPED_CALLS(tdigest, tdigest_type.id)
