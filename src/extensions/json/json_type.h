/* json_type.h: JSON documents as a type that keys can hold, and what their commands share. */
#pragma once
#include "engine/registry/command.h"
#include "extensions/json/path/selection.h"
#include "types/type.h"

extern struct type_descriptor json_type;
extern const struct value_ops json_ops;
extern const struct rdb_codec json_codec;
extern const struct command json_get_commands[], json_inspect_commands[], json_set_commands[],
    json_scalar_commands[], json_array_commands[];

DB_TYPED_CALLS(json, json_type.id)

#define JSON_WRONG_TYPE "Existing key has wrong Redis type"
#define JSON_NO_KEY "ERR could not perform this operation on a key that doesn't exist"
#define JSON_NO_PATH "ERR Path does not exist"
#define JSON_NO_ARRAY JSON_NO_PATH " or not an array"
#define JSON_TOO_MANY "ERR the container would have too many elements"
#define JSON_EXPECTED(kind) "WRONGTYPE wrong type of path value - expected " kind

#define KIND_BIT(kind) (1U << (kind))

/* Arguments. These record any error in `args`, and the last two return whether there was none. */

struct slice json_args_path(struct args *args); /* The legacy root, if no word is left. */
int64_t json_args_int(struct args *args);
bool json_args_finish(struct args *args);
/* Redis starts a syntax error with a `code` of "ERR " in some commands, and "" in the others. */
bool json_args_parse(struct args *args, struct slice text, const char *code,
                     enum json_precision precision, struct json_builder *builder);

/* On success, the path is to be freed. */
bool json_args_compile(struct args *args, struct slice text, struct json_path *path);

/* For each of `count` words that lie `step` apart, the number of the first that equals it. Free it
 * with memory_free. */
size_t *json_first_occurrences(const struct slice *words, size_t count, size_t step);
