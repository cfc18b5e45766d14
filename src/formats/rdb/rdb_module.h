/* rdb_module.h: values in the layout of Redis's modules, for an extension's codec.
 *
 *   | RDB_MODULE | key | id | tag, field | tag, field | ... | end tag |
 *
 * The id encodes the type's nine-letter name in six bits a letter, and then a version in ten. */
#pragma once
#include "formats/rdb/rdb_codec.h"

void rdb_put_module_start(struct rdb_out *out, const struct rdb_key *key, const struct slice *name);
void rdb_put_module_unsigned(struct rdb_out *out, uint64_t value);
void rdb_put_module_double(struct rdb_out *out, double value);
void rdb_put_module_string(struct rdb_out *out, struct slice string);
void rdb_put_module_blob(struct rdb_out *out, const struct blob *blob);
/* Opens a string that is too large to gather first. rdb_put_bytes then writes it, in any pieces. */
void rdb_put_module_string_size(struct rdb_out *out, uint64_t size);
void rdb_put_module_end(struct rdb_out *out);

/* A codec's `get` starts after the id, whose version is in `in->module_version`. Each of these
 * fails if the next tag is another. A module's signed numbers are saved as unsigned ones. */
uint64_t rdb_get_module_unsigned(struct rdb_in *in);
double rdb_get_module_double(struct rdb_in *in);
struct slice rdb_get_module_string(struct rdb_in *in, struct buffer *scratch);
void rdb_get_module_end(struct rdb_in *in);

/* For the reader. */

enum { RDB_MODULE_NAME_SIZE = 9 };

struct rdb_module {
    char name[RDB_MODULE_NAME_SIZE + 1];
    int version;
};

struct rdb_module rdb_module_of(uint64_t id);
bool rdb_type_reads_module(enum value_type type, struct rdb_module module);

/* Consumes fields and their end tag. Returns whether any was more than a zero or an empty string.
 */
bool rdb_skip_module_fields(struct rdb_in *in);
