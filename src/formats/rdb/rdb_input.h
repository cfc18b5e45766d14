/* rdb_input.h: reads the numbers and strings that RDB records are made of.
 * Contract: the first failure sticks. After it every call gives zeros or an empty string, so a
 *           caller need only check rdb_ok in each loop, and before it relies on a result. */
#pragma once
#include "base/little_endian.h"
#include "formats/rdb/rdb_codes.h"
#include "memory/buffer.h"

struct rdb_in {
    const char *start, *at, *end; /* The buffered bytes, of which those before `at` are consumed. */
    uint64_t start_offset, start_crc; /* Of all that came before `start`. */
    int fd;                           /* -1 if the buffered bytes are all there is. */
    int version;
    int module_version; /* Of the module's value that is being read. */
    struct buffer window, compressed;
    struct buffer scratch[2]; /* For whoever is reading a value. */
    struct buffer problem;
};

struct rdb_in rdb_in_of_fd(int fd);
struct rdb_in rdb_in_of_bytes(struct slice bytes);
void rdb_in_free(struct rdb_in *in);
void rdb_in_trim(struct rdb_in *in); /* Gives back the room that a huge string took. */

uint64_t rdb_in_offset(const struct rdb_in *in);
uint64_t rdb_in_checksum(const struct rdb_in *in); /* Of all that has been consumed. */

static inline bool rdb_ok(const struct rdb_in *in) { return in->problem.size == 0; }
PRINTF_LIKE(2, 3) void rdb_fail(struct rdb_in *in, const char *format, ...);

/* Fails with `problem` unless the condition holds. Returns whether all is still well. */
static inline bool rdb_check(struct rdb_in *in, bool condition, const char *problem) {
    if (UNLIKELY(!condition)) rdb_fail(in, "%s", problem);
    return rdb_ok(in);
}

bool rdb_refill(struct rdb_in *in, size_t wanted); /* Buffers a few bytes, or fails. */

static inline uint64_t rdb_get_fixed(struct rdb_in *in, size_t size) {
    if (UNLIKELY((size_t)(in->end - in->at) < size) && !rdb_refill(in, size)) return 0;
    in->at += size;
    return little_endian_load(in->at - size, size);
}

static inline uint8_t rdb_get_byte(struct rdb_in *in) { return (uint8_t)rdb_get_fixed(in, 1); }

static inline int64_t sign_extend(uint64_t value, size_t bits) {
    size_t unused = (64 - bits) % 64;
    return (int64_t)(value << unused) >> unused;
}

uint64_t rdb_get_length(struct rdb_in *in);
double rdb_get_double(struct rdb_in *in);

/* What these return lasts until `scratch` is used again. */
struct slice rdb_get_bytes(struct rdb_in *in, uint64_t size, struct buffer *scratch);
struct slice rdb_get_string(struct rdb_in *in, struct buffer *scratch);
