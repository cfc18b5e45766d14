/* rdb.h: Redis's snapshot format, and the DUMP payloads that are cut from it.
 *
 *   file:     | header: 9 | record | record | ... | RDB_END | CRC-64: 8 |
 *   payload:  | type | value | version: 2 | CRC-64: 8 |
 *
 * The checksum is little-endian, and covers all that comes before it.
 *
 * Contract:  writers use the oldest form that loses nothing, so that most servers can read it.
 *            Readers take every version up to Redis 8.8's and Valkey 9.1's, and trust nothing: bad
 *            input is an error, and memory is taken only as the bytes that fill it arrive. There is
 *            no clock here, so keys and fields are read and written even if they have expired.
 * Ownership: writers only read values. A value that was read belongs to the caller.
 * Threads:   any, each with its own rdb_out or reader. */
#pragma once

#include "formats/rdb/crc64.h"
#include "memory/buffer.h"
#include "types/value.h"

enum { RDB_HEADER_SIZE = 9, RDB_END = 0xff, RDB_CHECKSUM_SIZE = 8 };

/* A key's LRU idle time or LFU counter. */
struct rdb_usage {
    enum { USAGE_UNKNOWN, USAGE_IDLE_SECONDS, USAGE_FREQUENCY } kind;
    int64_t amount;
};

struct rdb_key {
    struct slice key;
    enum value_type type;
    union value value;
    struct slice string; /* For TYPE_STRING, unless `value` is a twin. */
    int64_t deadline_ms; /* Or NO_DEADLINE. */
    struct rdb_usage usage;
};

void rdb_key_free(struct rdb_key *key); /* Frees a value that was read and is not wanted. */

/* Writing */

struct rdb_out {
    struct buffer bytes;
    int version; /* The lowest that holds what has been written. It may start at 0. */
    /* Optional. Called whenever `bytes` passes about 256 KB, even within a value, to empty it. */
    void (*drain)(struct rdb_out *out);
    bool is_for_valkey; /* Fields' deadlines take Valkey's form, which Redis cannot read. */
    bool omits_links;   /* To other keys, as DUMP does. */
};

void rdb_write_header(struct buffer *bytes, int version);
void rdb_write_aux(struct rdb_out *out, const char *name, struct slice value);
void rdb_write_function(struct rdb_out *out, struct slice code);
void rdb_write_select(struct rdb_out *out, int db_id);
void rdb_write_key(struct rdb_out *out, const struct rdb_key *key);

/* A payload is one value, or any number of functions, and then its end. It cannot be drained. */
void rdb_write_payload_value(struct rdb_out *out, const struct rdb_key *key);
void rdb_write_payload_end(struct rdb_out *out);

/* Reading */

enum rdb_kind {
    RDB_RECORD_KEY,
    RDB_RECORD_AUX,
    RDB_RECORD_FUNCTION,
    RDB_RECORD_FOREIGN, /* Well-formed data of a type or a module that this server lacks. */
    RDB_RECORD_END,     /* The checksum was right, or the file has none. */
    RDB_RECORD_ERROR,
};

/* Its slices and its message last until the reader's next call. */
struct rdb_record {
    enum rdb_kind kind;
    int db_id;                /* KEY: its database, which is not negative. */
    struct rdb_key key;       /* KEY */
    struct slice name, value; /* AUX. A FUNCTION has its code in `value`. */
    const char *error;        /* ERROR and FOREIGN: one printable line. */
    const char *lacked;       /* FOREIGN: what it needs. `key.key` is set if it is a key's value. */
    bool is_unknown_form; /* ERROR: at a version, type or opcode that a later Redis may write. */
};

struct rdb_reader;

/* Reads from the descriptor's position, perhaps past the file's end, and never closes it. */
struct rdb_reader *rdb_reader_open(int fd);
struct rdb_reader *rdb_reader_of(struct slice bytes); /* They must outlast the reader. */
void rdb_reader_close(struct rdb_reader *reader);

/* Returns the record's kind. END and ERROR repeat for ever. Empty collections are skipped, and so
 * are modules' aux records that hold nothing. */
enum rdb_kind rdb_read(struct rdb_reader *reader, struct rdb_record *record);
uint64_t rdb_reader_offset(const struct rdb_reader *reader); /* The bytes consumed so far. */

/* NULL if the payload's version or checksum is wrong. rdb_read gives its functions. */
struct rdb_reader *rdb_reader_of_payload(struct slice payload);
/* Sets the type and the value of `key`. Fails if that is corrupt or empty. */
bool rdb_read_payload_value(struct rdb_reader *reader, struct rdb_key *key);
