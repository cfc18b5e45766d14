#include "formats/rdb/rdb_input.h"

#include <errno.h>
#include <liblzf/lzf.h>
#include <unistd.h>

#include "formats/rdb/crc64.h"
#include "memory/memory.h"
#include "text/number.h"

enum {
    WINDOW_SIZE = 128 * 1024,
    MOST_SCRATCH_KEPT = 1024 * 1024,
    MOST_LZF_GAIN = 88, /* Three bytes can stand for 264. */
};

#define LONGEST_STRING (UINT32_MAX - 64) /* No type here or in Redis holds a longer one. */

struct rdb_in rdb_in_of_bytes(struct slice bytes) {
    return (struct rdb_in){bytes.data, bytes.data, bytes.data + bytes.size, .fd = -1};
}

struct rdb_in rdb_in_of_fd(int fd) {
    struct rdb_in in = {.fd = fd};
    in.start = in.at = in.end = buffer_reserve(&in.window, WINDOW_SIZE);
    return in;
}

static void free_scratch_above(struct rdb_in *in, size_t capacity) {
    struct buffer *all[] = {&in->compressed, &in->scratch[0], &in->scratch[1]};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (UNLIKELY(all[i]->capacity > capacity)) buffer_free(all[i]);
}

void rdb_in_trim(struct rdb_in *in) { free_scratch_above(in, MOST_SCRATCH_KEPT); }

void rdb_in_free(struct rdb_in *in) {
    free_scratch_above(in, 0);
    buffer_free(&in->window);
    buffer_free(&in->problem);
}

uint64_t rdb_in_offset(const struct rdb_in *in) {
    return in->start_offset + (uint64_t)(in->at - in->start);
}

uint64_t rdb_in_checksum(const struct rdb_in *in) {
    return crc64_update(in->start_crc, (struct slice){in->start, (size_t)(in->at - in->start)});
}

void rdb_fail(struct rdb_in *in, const char *format, ...) {
    if (!rdb_ok(in)) return;
    va_list values;
    va_start(values, format);
    buffer_vprintf(&in->problem, format, values);
    va_end(values);
    in->end = in->at;
    in->fd = -1;
}

static void slide_window(struct rdb_in *in) {
    size_t left = (size_t)(in->end - in->at);
    in->start_crc = rdb_in_checksum(in);
    in->start_offset = rdb_in_offset(in);
    memmove(in->window.data, in->at, left);
    in->at = in->start;
    in->end = in->start + left;
}

bool rdb_refill(struct rdb_in *in, size_t wanted) {
    if (in->fd >= 0) slide_window(in);
    for (size_t held; in->fd >= 0 && (held = (size_t)(in->end - in->at)) < wanted;) {
        ssize_t got = read(in->fd, in->window.data + held, WINDOW_SIZE - held);
        if (got == 0) break;
        if (got > 0)
            in->end += got;
        else if (errno != EINTR)
            rdb_fail(in, "cannot read: %s", strerror(errno));
    }
    return rdb_check(in, (size_t)(in->end - in->at) >= wanted, "the data ends too soon");
}

static uint64_t finish_length(struct rdb_in *in, uint8_t first) {
    if (first < RDB_LENGTH_14) return first;
    if (first < RDB_LENGTH_32) return (uint64_t)(first - RDB_LENGTH_14) << 8 | rdb_get_byte(in);
    if (first == RDB_LENGTH_32) return __builtin_bswap32((uint32_t)rdb_get_fixed(in, 4));
    if (first == RDB_LENGTH_64) return __builtin_bswap64(rdb_get_fixed(in, 8));
    rdb_fail(in, "no length starts with the byte 0x%02x", first);
    return 0;
}

uint64_t rdb_get_length(struct rdb_in *in) { return finish_length(in, rdb_get_byte(in)); }

double rdb_get_double(struct rdb_in *in) {
    uint64_t bits = rdb_get_fixed(in, sizeof bits);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static struct slice take_at_most(struct rdb_in *in, uint64_t size) {
    struct slice piece = {in->at, MIN(size, (size_t)(in->end - in->at))};
    in->at += piece.size;
    return piece;
}

struct slice rdb_get_bytes(struct rdb_in *in, uint64_t size, struct buffer *scratch) {
    if (!rdb_check(in, size <= LONGEST_STRING, "a string is too long")) return S("");
    if (in->fd < 0) return rdb_refill(in, size) ? take_at_most(in, size) : S("");
    scratch->size = 0;
    do buffer_append(scratch, take_at_most(in, size - scratch->size));
    while (scratch->size < size && rdb_refill(in, 1));
    return rdb_ok(in) ? buffer_slice(scratch) : S("");
}

static struct slice get_compressed(struct rdb_in *in, struct buffer *scratch) {
    uint64_t compressed_size = rdb_get_length(in);
    uint64_t size = rdb_get_length(in);
    struct slice compressed = rdb_get_bytes(in, compressed_size, &in->compressed);
    bool possible = size > 0 && size <= MIN(compressed.size * MOST_LZF_GAIN, LONGEST_STRING);
    if (!rdb_check(in, possible, "a compressed string has an impossible length")) return S("");
    if (size > scratch->capacity) {
        char *room = memory_try_resize(scratch->data, size);
        if (room) *scratch = (struct buffer){room, 0, size};
        if (!rdb_check(in, room, "a compressed string does not fit in memory")) return S("");
    }
    bool whole = lzf_decompress(compressed.data, compressed.size, scratch->data, size) == size;
    if (!rdb_check(in, whole, "a compressed string is corrupt")) return S("");
    return (struct slice){scratch->data, size};
}

struct slice rdb_get_string(struct rdb_in *in, struct buffer *scratch) {
    uint8_t first = rdb_get_byte(in);
    if (first < RDB_INT_8 || first > RDB_LZF)
        return rdb_get_bytes(in, finish_length(in, first), scratch);
    if (first == RDB_LZF) return get_compressed(in, scratch);
    size_t size = (size_t)1 << (first - RDB_INT_8);
    int64_t value = sign_extend(rdb_get_fixed(in, size), 8 * size);
    scratch->size = 0;
    return number_format_int(buffer_reserve(scratch, INT_TEXT_LIMIT), value);
}
