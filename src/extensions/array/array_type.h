/* array_type.h: arrays as a type that keys can hold. */
#pragma once
#include "engine/registry/command.h"
#include "extensions/array/array.h"
#include "types/type.h"

extern struct type_descriptor array_type;
extern const struct rdb_codec array_codec;
extern const struct command array_write_commands[], array_read_commands[],
    array_aggregate_commands[], array_grep_commands[];

DB_TYPED_CALLS(array, array_type.id)
