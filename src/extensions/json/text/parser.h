/* parser.h: reads JSON text, strictly as in RFC 8259.
 * A number with no point or exponent is an integer if it fits 64 bits, signed or not. */
#pragma once
#include "extensions/json/tree/builder.h"

#define JSON_NOT_UTF8 "Couldn't parse as UTF-8 string"
#define JSON_TOO_DEEP "recursion limit exceeded"

struct json_fault {
    char message[128]; /* It holds none of the text. */
    bool is_encoding;  /* The message is JSON_NOT_UTF8. */
};

/* Adds the text's one value to the builder. After a failure the builder is only to be freed. */
bool json_parse(struct json_builder *builder, struct slice text, enum json_precision precision,
                struct json_fault *fault);
