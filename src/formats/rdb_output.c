#include "formats/rdb_output.h"

#include <liblzf/lzf.h>
#include <limits.h>

#include "base/number.h"
#include "structures/blob.h"

enum {
    LONGEST_LENGTH = 9,
    LONGEST_INT_32 = sizeof "-2147483648" - 1,
    SHORTEST_COMPRESSED = 256, /* Below this, LZF costs more time than the bytes that it saves. */
    MOST_AFTER_COMPRESSION = 1024 * 1024, /* The result is held whole, as its size comes first. */
    LZF_HEADER_LIMIT = 1 + 2 * LONGEST_LENGTH,
};

_Atomic int64_t rdb_compression = true;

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

/* Compression goes on in reserved room, which is counted in only if the result is worth having.
 * What LZF makes of several pieces, joined, is what it expands to them all. */
struct compression {
    char *start;
    size_t size, room;
};

static bool begin_compression(struct rdb_out *out, size_t size, struct compression *compression) {
    if (size < SHORTEST_COMPRESSED || size > INT_MAX || !rdb_compression) return false;
    size_t room = MIN(size - size / 8, MOST_AFTER_COMPRESSION);
    char *start = buffer_reserve(&out->bytes, LZF_HEADER_LIMIT + room) + LZF_HEADER_LIMIT;
    *compression = (struct compression){start, 0, room};
    return true;
}

static bool compress_piece(struct compression *compression, struct slice piece) {
    size_t size = lzf_compress(piece.data, piece.size, compression->start + compression->size,
                               compression->room - compression->size);
    compression->size += size;
    return size > 0;
}

static void end_compression(struct rdb_out *out, size_t size, struct compression compression) {
    char *header = compression.start - LZF_HEADER_LIMIT, *at = header;
    *at++ = (char)RDB_LZF;
    at += encode_length(at, compression.size);
    at += encode_length(at, size);
    memmove(at, compression.start, compression.size);
    rdb_wrote(out, (size_t)(at - header) + compression.size);
}

void rdb_put_string(struct rdb_out *out, struct slice string) {
    if (put_as_integer(out, string)) return;
    struct compression compression;
    if (begin_compression(out, string.size, &compression) && compress_piece(&compression, string)) {
        end_compression(out, string.size, compression);
        return;
    }
    rdb_put_length(out, string.size);
    rdb_put_bytes(out, string);
}

void rdb_put_blob(struct rdb_out *out, const struct blob *blob) {
    char scratch[BLOB_PIECE_SIZE];
    size_t size = blob_size(blob);
    struct compression compression;
    bool is_compressed = begin_compression(out, size, &compression);
    for (size_t at = 0; is_compressed && at < size; at += BLOB_PIECE_SIZE)
        is_compressed = compress_piece(&compression, blob_piece(blob, at, scratch));
    if (is_compressed) {
        end_compression(out, size, compression);
        return;
    }
    rdb_put_length(out, size);
    for (size_t at = 0; at < size; at += BLOB_PIECE_SIZE)
        rdb_put_bytes(out, blob_piece(blob, at, scratch));
}
