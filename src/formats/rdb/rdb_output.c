#include "formats/rdb/rdb_output.h"

#include <liblzf/lzf.h>
#include <limits.h>

#include "memory/memory.h"
#include "settings/settings.h"
#include "structures/blob.h"
#include "text/number.h"

enum {
    LONGEST_LENGTH = 9,
    LONGEST_INT_32 = sizeof "-2147483648" - 1,
    SHORTEST_COMPRESSED = 256, /* Below this, LZF costs more time than the bytes that it saves. */
    MOST_AFTER_COMPRESSION = 1024 * 1024, /* The result is held whole, as its size comes first. */
    LZF_HEADER_LIMIT = 1 + 2 * LONGEST_LENGTH,
};

static _Atomic int64_t compresses = true;

static size_t encode_length(char *at, uint64_t length) {
    if (length < 1 << 6) {
        at[0] = (char)length;
        return 1;
    }
    if (length < 1 << 14) {
        at[0] = (char)(RDB_LENGTH_14 | length >> 8);
        at[1] = (char)length;
        return 2;
    }
    size_t size = length <= UINT32_MAX ? 4 : 8;
    at[0] = (char)(size == 4 ? RDB_LENGTH_32 : RDB_LENGTH_64);
    for (size_t i = size; i > 0; i--, length >>= 8) at[i] = (char)length;
    return 1 + size;
}

void rdb_put_length(struct rdb_out *out, uint64_t length) {
    rdb_wrote(out, encode_length(buffer_reserve(&out->bytes, LONGEST_LENGTH), length));
}

void rdb_put_double(struct rdb_out *out, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    rdb_put_fixed(out, sizeof bits, bits);
}

void rdb_put_bytes(struct rdb_out *out, struct slice bytes) {
    while (bytes.size > 0) {
        struct slice piece = out->drain ? slice_head(bytes, RDB_DRAIN_SIZE) : bytes;
        memcpy(buffer_reserve(&out->bytes, piece.size), piece.data, piece.size);
        rdb_wrote(out, piece.size);
        bytes = slice_skip(bytes, piece.size);
    }
}

static bool put_as_integer(struct rdb_out *out, struct slice string) {
    int64_t value;
    if (string.size == 0 || string.size > LONGEST_INT_32 || string.data[0] > '9') return false;
    if (!number_parse_int(string, &value) || value != (int32_t)value) return false;
    int log_size = value == (int8_t)value ? 0 : value == (int16_t)value ? 1 : 2;
    rdb_put_byte(out, RDB_INT_8 + log_size);
    rdb_put_fixed(out, (size_t)1 << log_size, (uint64_t)value);
    return true;
}

static bool is_worth_compressing(size_t size) {
    return size >= SHORTEST_COMPRESSED && size <= INT_MAX && compresses;
}

static bool put_compressed(struct rdb_out *out, struct slice string) {
    if (!is_worth_compressing(string.size)) return false;
    size_t room = MIN(string.size - string.size / 8, MOST_AFTER_COMPRESSION);
    char *start = buffer_reserve(&out->bytes, LZF_HEADER_LIMIT + room), *at = start;
    size_t size = lzf_compress(string.data, string.size, start + LZF_HEADER_LIMIT, room);
    if (size == 0) return false;
    *at++ = (char)RDB_LZF;
    at += encode_length(at, size);
    at += encode_length(at, string.size);
    memmove(at, start + LZF_HEADER_LIMIT, size);
    rdb_wrote(out, (size_t)(at - start) + size);
    return true;
}

void rdb_put_string(struct rdb_out *out, struct slice string) {
    if (put_as_integer(out, string) || put_compressed(out, string)) return;
    rdb_put_length(out, string.size);
    rdb_put_bytes(out, string);
}

/* Compresses piece by piece, since concatenated LZF streams decompress as one. Gives up if the
 * bytes have not shrunk so far, or if the result would take too much memory. */
static bool compress_blob(const struct blob *blob, struct buffer *result, size_t *exempt_bytes) {
    enum { HELD_PARTS = 3, PIECE_ROOM = BLOB_PIECE_SIZE + BLOB_PIECE_SIZE / 16 };
    char scratch[BLOB_PIECE_SIZE];
    size_t size = blob_size(blob), most = MAX(size / HELD_PARTS, MOST_AFTER_COMPRESSION);
    for (size_t done = 0; done < size;) {
        struct slice piece = blob_piece(blob, done, scratch);
        char *room = buffer_reserve(result, PIECE_ROOM);
        memory_exempt_share(exempt_bytes, result->capacity);
        size_t made = lzf_compress(piece.data, piece.size, room, PIECE_ROOM);
        result->size += made;
        done += piece.size;
        if (made == 0 || result->size > MIN(done - done / 8, most)) return false;
    }
    return true;
}

static bool put_compressed_blob(struct rdb_out *out, const struct blob *blob) {
    if (!is_worth_compressing(blob_size(blob))) return false;
    struct buffer result = {0};
    size_t exempt_bytes = 0;
    bool is_compressed = compress_blob(blob, &result, &exempt_bytes);
    if (is_compressed) {
        blob_mark_read(blob, blob_size(blob));
        rdb_put_byte(out, RDB_LZF);
        rdb_put_length(out, result.size);
        rdb_put_length(out, blob_size(blob));
        rdb_put_bytes(out, buffer_slice(&result));
    }
    buffer_free(&result);
    memory_exempt_share(&exempt_bytes, 0);
    return is_compressed;
}

void rdb_put_blob(struct rdb_out *out, const struct blob *blob) {
    if (put_compressed_blob(out, blob)) return;
    char scratch[BLOB_PIECE_SIZE];
    rdb_put_length(out, blob_size(blob));
    for (size_t at = 0; at < blob_size(blob); at += BLOB_PIECE_SIZE) {
        rdb_put_bytes(out, blob_piece(blob, at, scratch));
        blob_mark_read(blob, at + BLOB_PIECE_SIZE);
    }
}

void rdb_put_start(struct rdb_out *out, enum rdb_code code, const struct slice *name) {
    rdb_need_version(out, RDB_OLDEST_WRITTEN);
    rdb_put_byte(out, code);
    if (name) rdb_put_string(out, *name);
}

const struct setting rdb_settings[] = {
    {"rdbcompression", SETTING_BOOL, &compresses,
     .summary = "Whether long strings are compressed in snapshots and DUMP payloads."},
    {0},
};
