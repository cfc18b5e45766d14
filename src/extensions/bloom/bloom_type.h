/* bloom_type.h: Bloom filters as a type that keys can hold. */
#pragma once
#include "extensions/bloom/bloom.h"
#include "store/db.h"
#include "types/type.h"

extern struct type_descriptor bloom_type;
extern const struct rdb_codec bloom_codec;

DB_TYPED_CALLS(bloom, bloom_type.id)
