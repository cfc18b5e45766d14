/* json_codec.h: Lua values to JSON text and back, for json.c. Both ways may raise Lua errors. */
#pragma once
#include "scripting/lua/vm.h"

/* Settings are an array of int, with these indexes. */
enum json_option {
    JSON_SPARSE_CONVERTS, /* A sparse array becomes an object, and is no error. */
    JSON_SPARSE_RATIO,    /* It is sparse above this many places for each item. 0 is never. */
    JSON_SPARSE_SAFE,     /* It is not sparse up to this many places. */
    JSON_PRECISION,
    JSON_ENCODE_DEPTH,
    JSON_DECODE_DEPTH,
    JSON_ENCODES_INVALID, /* An `enum json_switch`, for NaN and infinity. */
    JSON_DECODES_INVALID, /* Those two, hexadecimal, a plus sign and leading zeros. */
    JSON_KEEPS_BUFFER,    /* Has no effect on any result. */
    JSON_MARKS_ARRAYS,    /* Decoded arrays get a metatable that has JSON_ARRAY_MARK. */
    JSON_OPTIONS,
};

enum json_switch { JSON_OFF, JSON_ON, JSON_AS_NULL };

/* A table whose metatable has this field is encoded as an array, even when it is empty. */
#define JSON_ARRAY_MARK "__is_cjson_array"

/* Each pushes its result. The first encodes the value on top. */
void json_encode(lua_State *lua, const int *settings);
/* A NUL must follow the text. `marker_at` is the index of the metatable for JSON_MARKS_ARRAYS. */
void json_decode(lua_State *lua, const int *settings, struct slice text, int marker_at);
