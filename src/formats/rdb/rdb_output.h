/* rdb_output.h: writes the numbers and strings that RDB records are made of.
 * Contract: any call may drain the output. */
#pragma once
#include "base/little_endian.h"
#include "formats/rdb/rdb.h"
#include "formats/rdb/rdb_codes.h"

enum { RDB_DRAIN_SIZE = 256 * 1024 };

static inline void rdb_need_version(struct rdb_out *out, int version) {
    out->version = MAX(out->version, version);
}

/* Commits `size` bytes that the caller has written after buffer_reserve. */
static inline void rdb_wrote(struct rdb_out *out, size_t size) {
    out->bytes.size += size;
    if (UNLIKELY(out->bytes.size >= RDB_DRAIN_SIZE) && out->drain) out->drain(out);
}

static inline void rdb_put_fixed(struct rdb_out *out, size_t size, uint64_t value) {
    little_endian_store(buffer_reserve(&out->bytes, size), size, value);
    rdb_wrote(out, size);
}

static inline void rdb_put_byte(struct rdb_out *out, uint8_t byte) { rdb_put_fixed(out, 1, byte); }

void rdb_put_length(struct rdb_out *out, uint64_t length);
void rdb_put_double(struct rdb_out *out, double value);
void rdb_put_bytes(struct rdb_out *out, struct slice bytes); /* With no length before them. */
void rdb_put_string(struct rdb_out *out, struct slice string);
void rdb_put_blob(struct rdb_out *out,
                  const struct blob *blob); /* As a string. It may be a twin. */

/* Opens a record. In a file a key's `name` stands between its type and its value. */
void rdb_put_start(struct rdb_out *out, enum rdb_code code, const struct slice *name);
