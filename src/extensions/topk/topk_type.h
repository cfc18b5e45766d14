/* topk_type.h: Top-K sketches as a type that keys can hold. */
#pragma once
#include "extensions/topk/topk.h"
#include "store/db.h"
#include "types/type.h"

extern struct type_descriptor topk_type;
extern const struct rdb_codec topk_codec;

DB_TYPED_CALLS(topk, topk_type.id)
