#include <inttypes.h>
#include <limits.h>

#include "formats/rdb/rdb_module.h"
#include "text/number.h"
#include "text/words.h"
#include "types/type.h"

enum { PAYLOAD_END_SIZE = 2 + RDB_CHECKSUM_SIZE, LONGEST_KEY_SHOWN = 128 };

struct rdb_reader {
    struct rdb_in in;
    bool is_payload, has_ended;
    int db_id;
    struct buffer name;    /* Scratch for a key, or for an auxiliary field's name. */
    struct buffer culprit; /* Describes the key that could not be read. */
    struct buffer message;
};

static bool is_known(uint64_t version) {
    return (version >= 1 && version <= RDB_NEWEST_REDIS) || version == RDB_VALKEY;
}

struct rdb_reader *rdb_reader_open(int fd) {
    return NEW(struct rdb_reader, rdb_in_of_fd(fd));
}

struct rdb_reader *rdb_reader_of(struct slice bytes) {
    return NEW(struct rdb_reader, rdb_in_of_bytes(bytes));
}

struct rdb_reader *rdb_reader_of_payload(struct slice payload) {
    if (payload.size < PAYLOAD_END_SIZE) return NULL;
    struct slice body = slice_head(payload, payload.size - PAYLOAD_END_SIZE);
    struct slice summed = slice_head(payload, payload.size - RDB_CHECKSUM_SIZE);
    uint64_t version = little_endian_load(payload.data + body.size, 2);
    uint64_t checksum = little_endian_load(payload.data + summed.size, RDB_CHECKSUM_SIZE);
    if (!is_known(version) || checksum != crc64_update(0, summed)) return NULL;
    struct rdb_reader *reader = rdb_reader_of(body);
    reader->in.version = (int)version;
    reader->is_payload = true;
    return reader;
}

void rdb_reader_close(struct rdb_reader *reader) {
    rdb_in_free(&reader->in);
    buffer_free(&reader->name);
    buffer_free(&reader->culprit);
    buffer_free(&reader->message);
    memory_free(reader);
}

uint64_t rdb_reader_offset(const struct rdb_reader *reader) { return rdb_in_offset(&reader->in); }

static void read_header(struct rdb_in *in) {
    struct slice header = rdb_get_bytes(in, RDB_HEADER_SIZE, &in->scratch[0]);
    struct slice magic = slice_starts_with(header, S("VALKEY")) ? S("VALKEY") : S("REDIS");
    uint64_t version;
    if (!slice_starts_with(header, magic) ||
        !number_parse_uint(slice_skip(header, magic.size), &version))
        rdb_fail(in, "this is not an RDB file");
    else if (!is_known(version))
        rdb_fail(in, "RDB version %" PRIu64 " is not supported", version);
    else
        in->version = (int)version;
}

static void read_checksum(struct rdb_in *in) {
    if (in->version < RDB_WITH_CHECKSUM) return;
    uint64_t actual = rdb_in_checksum(in), stated = rdb_get_fixed(in, RDB_CHECKSUM_SIZE);
    rdb_check(in, stated == 0 || stated == actual, "the checksum is wrong");
}

static bool is_empty(const struct rdb_key *key) {
    return key->type != TYPE_STRING && !key->value.body;
}

void rdb_key_free(struct rdb_key *key) {
    if (key->value.body) value_ops_of(key->type)->free(key->value);
    key->value.body = NULL;
}

/* Fails, and gives NULL, if no type has this code. For a module's value it first reads the id. */
static const struct type_descriptor *find_type(struct rdb_in *in, enum rdb_code code) {
    uint64_t module_id = code == RDB_MODULE ? rdb_get_length(in) : 0;
    for (enum value_type id = 0; id < type_count() && code < 64; id++)
        if (type_of(id)->codec->codes & RDB_CODE_BIT(code) &&
            (code != RDB_MODULE || rdb_module_id(id) == module_id))
            return type_of(id);
    if (code == RDB_MODULE) rdb_refuse_module(in, module_id);
    rdb_fail(in, "this type is not supported");
    return NULL;
}

/* Returns the type, if it is known. After a failure the key holds nothing to free. */
static const struct type_descriptor *read_value(struct rdb_in *in, enum rdb_code code,
                                                struct rdb_key *key) {
    const struct type_descriptor *type = find_type(in, code);
    key->type = type ? type->id : TYPE_STRING;
    key->value.body = NULL;
    if (type) type->codec->get(in, code, key);
    if (!rdb_ok(in)) rdb_key_free(key);
    return type;
}

static void read_key(struct rdb_reader *reader, enum rdb_code code, struct rdb_key *key) {
    struct rdb_in *in = &reader->in;
    key->key = rdb_get_string(in, &reader->name);
    if (!rdb_ok(in)) return;
    const struct type_descriptor *type = read_value(in, code, key);
    if (rdb_ok(in)) return;
    buffer_append(&reader->culprit, S(", in key "));
    words_quote(&reader->culprit, slice_head(key->key, LONGEST_KEY_SHOWN));
    buffer_printf(&reader->culprit, " of RDB type %d", code);
    if (type) buffer_printf(&reader->culprit, " (%s)", type->ops->name);
}

/* A time at or before 1970 has passed like any other, but must not read as NO_DEADLINE. */
static int64_t as_deadline(int64_t unix_ms) { return MAX(unix_ms, 1); }

static void skip_lengths(struct rdb_in *in, int count) {
    while (count-- > 0) rdb_get_length(in);
}

/* Reads an opcode that describes the keys after it, such as a database number or a deadline. */
static void read_prefix(struct rdb_reader *reader, enum rdb_code code, struct rdb_record *record) {
    struct rdb_in *in = &reader->in;
    switch (code) {
    case RDB_SELECT: {
        uint64_t db_id = rdb_get_length(in);
        if (rdb_check(in, db_id <= INT_MAX, "a database's number is too high"))
            reader->db_id = (int)db_id;
        break;
    }
    case RDB_DEADLINE_MS:
        record->key.deadline_ms = as_deadline((int64_t)rdb_get_fixed(in, 8));
        break;
    case RDB_DEADLINE_SECONDS:
        record->key.deadline_ms = as_deadline(sign_extend(rdb_get_fixed(in, 4), 32) * 1000);
        break;
    case RDB_IDLE:
        record->key.usage =
            (struct rdb_usage){USAGE_IDLE_SECONDS, (int64_t)(rdb_get_length(in) & INT64_MAX)};
        break;
    case RDB_FREQUENCY:
        record->key.usage = (struct rdb_usage){USAGE_FREQUENCY, rdb_get_byte(in)};
        break;
    case RDB_DATABASE_SIZES: skip_lengths(in, 2); break;
    case RDB_SLOT_SIZES: skip_lengths(in, 3); break;
    case RDB_MODULE_AUX: rdb_refuse_module(in, rdb_get_length(in)); break;
    default: rdb_fail(in, "opcode 0x%02x is not supported", code);
    }
}

static void forget_prefixes(struct rdb_record *record) {
    record->key.deadline_ms = NO_DEADLINE;
    record->key.usage = (struct rdb_usage){USAGE_UNKNOWN};
}

/* Its result means nothing if the input has failed. */
static enum rdb_kind read_record(struct rdb_reader *reader, struct rdb_record *record) {
    struct rdb_in *in = &reader->in;
    while (rdb_ok(in) && !reader->has_ended) {
        if (reader->is_payload && in->at == in->end) break;
        uint8_t code = rdb_get_byte(in);
        if (code == RDB_FUNCTION) {
            record->value = rdb_get_string(in, &in->scratch[0]);
            return RDB_RECORD_FUNCTION;
        }
        if (reader->is_payload) {
            rdb_fail(in, "given type is not a function");
        } else if (code < RDB_FIRST_OPCODE) {
            read_key(reader, code, &record->key);
            record->db_id = reader->db_id;
            if (!is_empty(&record->key)) return RDB_RECORD_KEY;
            forget_prefixes(record);
        } else if (code == RDB_AUX) {
            record->name = rdb_get_string(in, &reader->name);
            record->value = rdb_get_string(in, &in->scratch[0]);
            return RDB_RECORD_AUX;
        } else if (code == RDB_END) {
            read_checksum(in);
            reader->has_ended = true;
        } else {
            read_prefix(reader, code, record);
        }
    }
    return RDB_RECORD_END;
}

enum rdb_kind rdb_read(struct rdb_reader *reader, struct rdb_record *record) {
    struct rdb_in *in = &reader->in;
    rdb_in_trim(in);
    if (!in->version) read_header(in);
    record->key = (struct rdb_key){0};
    forget_prefixes(record);
    record->kind = read_record(reader, record);
    if (LIKELY(rdb_ok(in))) return record->kind;

    reader->message.size = 0;
    buffer_append(&reader->message, buffer_slice(&in->problem));
    if (!reader->is_payload)
        buffer_printf(&reader->message, " at offset %" PRIu64 "%s", rdb_in_offset(in),
                      buffer_text(&reader->culprit));
    record->error = buffer_text(&reader->message);
    return record->kind = RDB_RECORD_ERROR;
}

bool rdb_read_payload_value(struct rdb_reader *reader, struct rdb_key *key) {
    read_value(&reader->in, rdb_get_byte(&reader->in), key);
    return rdb_ok(&reader->in) && !is_empty(key);
}
