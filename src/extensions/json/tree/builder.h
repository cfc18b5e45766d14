/* builder.h: puts values together in the order in which text gives them.
 * Contract:  an object's children are added as a name and then a value. The caller keeps within the
 *            limits in value.h, and gives finite numbers and valid UTF-8.
 * Ownership: a zeroed builder is empty. It owns its values, finished or not, until it is freed. */
#pragma once
#include "extensions/json/tree/value.h"
#include "memory/buffer.h"

struct json_builder {
    struct buffer bytes;   /* Finished values, one after another, and then any open containers. */
    size_t last_reference; /* Where the last one ends, or 0. */
    unsigned depth, deepest;
};

void json_builder_free(struct json_builder *builder);

/* Its finished values. After the last, there is none. */
struct json_value json_builder_first(const struct json_builder *builder);
struct json_value json_builder_next(const struct json_builder *builder, struct json_value value);

void json_build_null(struct json_builder *builder);
void json_build_boolean(struct json_builder *builder, bool boolean);
void json_build_integer(struct json_builder *builder, __int128_t integer);
void json_build_real(struct json_builder *builder, double real);
void json_build_string(struct json_builder *builder, struct slice string);
/* Adds the real digits / 10^scale, unless that has too many of either to be kept in this form. */
bool json_build_decimal(struct json_builder *builder, int64_t digits, int64_t scale);

/* Opening returns a mark. Every container must be closed or abandoned, the innermost first. */
size_t json_build_open(struct json_builder *builder, enum json_kind kind);
void json_build_close(struct json_builder *builder, size_t mark, uint32_t children);
void json_build_abandon(struct json_builder *builder, size_t mark);

/* JSON.SET's FPHA: the floats that an array of numbers is rounded to. */
enum json_precision { JSON_AS_GIVEN, JSON_FP16, JSON_BF16, JSON_FP32, JSON_FP64 };

/* Rounds an open array's elements, if all are numbers and one is a real. Fails on overflow. */
bool json_build_round(struct json_builder *builder, size_t mark, enum json_precision precision);
