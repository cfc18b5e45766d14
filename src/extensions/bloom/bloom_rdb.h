/* bloom_rdb.h: Bloom filters, as values of RedisBloom's module type: the only one that is known. */
#pragma once
#include "formats/rdb/rdb.h"
#include "formats/rdb/rdb_input.h"

void rdb_put_bloom(struct rdb_out *out, const struct bloom *bloom);
void rdb_get_bloom(struct rdb_in *in, struct bloom *bloom); /* Free it even after a failure. */

void rdb_refuse_module(struct rdb_in *in, uint64_t id); /* Fails, with the name that `id` spells. */
