/* vset_type.h: what a vector set's codec and handlers share. */
#pragma once
#include "engine/registry/command.h"
#include "extensions/vectorset/vset.h"
#include "types/type.h"

extern struct type_descriptor vset_type;
extern const struct rdb_codec vset_codec;
extern const struct command vset_vector_commands[];

DB_TYPED_CALLS(vset, vset_type.id)

/* As replies give a distance: 1 for the same direction, and 0 for the opposite. */
static inline double similarity_for(float distance) { return 1 - (double)distance / 2; }
