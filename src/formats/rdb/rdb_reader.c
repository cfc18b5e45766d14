#include <inttypes.h>
#include <limits.h>

#include "base/log.h"
#include "formats/rdb/rdb_foreign.h"
#include "formats/rdb/rdb_module.h"
#include "settings/settings.h"
#include "text/number.h"
#include "text/words.h"
#include "types/type.h"

enum { PAYLOAD_END_SIZE = 2 + RDB_CHECKSUM_SIZE, LONGEST_KEY_SHOWN = 128 };

static _Atomic int64_t verifies_checksums = true; /* A setting. */

struct rdb_reader {
    struct rdb_in in;
    bool is_payload, has_ended, met_unknown_form;
    int db_id;
    struct buffer name;    /* Scratch for a key, or for an auxiliary field's name. */
    struct buffer culprit; /* Describes the key that could not be read. */
    struct buffer lacked;  /* Not empty if this record is foreign. */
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
    /* Redis leaves it zero in the payloads of an atomic slot migration. */
    if (!is_known(version) || (checksum && checksum != crc64_update(0, summed))) return NULL;
    struct rdb_reader *reader = rdb_reader_of(body);
    reader->in.version = (int)version;
    reader->is_payload = true;
    return reader;
}

void rdb_reader_close(struct rdb_reader *reader) {
    rdb_in_free(&reader->in);
    buffer_free(&reader->name);
    buffer_free(&reader->culprit);
    buffer_free(&reader->lacked);
    buffer_free(&reader->message);
    memory_free(reader);
}

uint64_t rdb_reader_offset(const struct rdb_reader *reader) { return rdb_in_offset(&reader->in); }

static void fail_at_unknown(struct rdb_reader *reader, const char *what, uint64_t number) {
    reader->met_unknown_form |= rdb_ok(&reader->in);
    rdb_fail(&reader->in, "RDB %s %" PRIu64 " is not supported", what, number);
}

static void read_header(struct rdb_reader *reader) {
    struct rdb_in *in = &reader->in;
    struct slice header = rdb_get_bytes(in, RDB_HEADER_SIZE, &in->scratch[0]);
    struct slice magic = slice_starts_with(header, S("VALKEY")) ? S("VALKEY") : S("REDIS");
    uint64_t version;
    if (!slice_starts_with(header, magic) ||
        !number_parse_uint(slice_skip(header, magic.size), &version))
        rdb_fail(in, "this is not an RDB file");
    else if (!is_known(version))
        fail_at_unknown(reader, "version", version);
    else
        in->version = (int)version;
}

static void read_checksum(struct rdb_in *in) {
    if (in->version < RDB_WITH_CHECKSUM) return;
    uint64_t actual = rdb_in_checksum(in), stated = rdb_get_fixed(in, RDB_CHECKSUM_SIZE);
    rdb_check(in, stated == 0 || stated == actual || !verifies_checksums, "the checksum is wrong");
}

static bool is_empty(const struct rdb_key *key) {
    return key->type != TYPE_STRING && !key->value.body;
}

void rdb_key_free(struct rdb_key *key) {
    if (key->value.body) value_ops_of(key->type)->free(key->value);
    key->value.body = NULL;
}

static const struct type_descriptor *find_type(enum rdb_code code, struct rdb_module module) {
    for (enum value_type id = 0; id < type_count() && code < 64; id++)
        if (type_of(id)->codec->codes & RDB_CODE_BIT(code) &&
            (code != RDB_MODULE || rdb_type_reads_module(id, module)))
            return type_of(id);
    return NULL;
}

/* Returns the type, if this server has it. If not, or after a failure, there is nothing to free. */
static const struct type_descriptor *read_value(struct rdb_reader *reader, enum rdb_code code,
                                                struct rdb_key *key) {
    struct rdb_in *in = &reader->in;
    struct rdb_module module = {0};
    if (code == RDB_MODULE) module = rdb_module_of(rdb_get_length(in));
    const struct type_descriptor *type = find_type(code, module);
    in->module_version = module.version;
    key->type = type ? type->id : TYPE_STRING;
    key->value.body = NULL;
    if (type)
        type->codec->get(in, code, key);
    else if (code == RDB_MODULE)
        rdb_skip_module_value(in, module, &reader->lacked);
    else
        fail_at_unknown(reader, "type", code);
    if (!rdb_ok(in)) rdb_key_free(key);
    return type;
}

static void read_key(struct rdb_reader *reader, enum rdb_code code, struct rdb_key *key) {
    struct rdb_in *in = &reader->in;
    key->key = rdb_get_string(in, &reader->name);
    if (!rdb_ok(in)) return;
    const struct type_descriptor *type = read_value(reader, code, key);
    if (type && rdb_ok(in)) return;
    buffer_append(&reader->culprit, S(", in key "));
    words_quote(&reader->culprit, slice_head(key->key, LONGEST_KEY_SHOWN));
    if (type) buffer_printf(&reader->culprit, " of RDB type %d (%s)", code, type->ops->name);
}

static void read_module_aux(struct rdb_reader *reader) {
    if (rdb_skip_module_aux(&reader->in, &reader->lacked) || !rdb_ok(&reader->in)) return;
    log_write(LOG_VERBOSE, "Skipping an empty record of %s", buffer_text(&reader->lacked));
    reader->lacked.size = 0;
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
    default: fail_at_unknown(reader, "opcode", code);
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
            if (reader->lacked.size) return RDB_RECORD_FOREIGN;
            if (!is_empty(&record->key)) return RDB_RECORD_KEY;
            forget_prefixes(record);
        } else if (code == RDB_AUX) {
            record->name = rdb_get_string(in, &reader->name);
            record->value = rdb_get_string(in, &in->scratch[0]);
            return RDB_RECORD_AUX;
        } else if (code == RDB_MODULE_AUX) {
            record->key.key = (struct slice){0};
            read_module_aux(reader);
            if (reader->lacked.size) return RDB_RECORD_FOREIGN;
        } else if (code == RDB_END) {
            read_checksum(in);
            reader->has_ended = true;
        } else {
            read_prefix(reader, code, record);
        }
    }
    return RDB_RECORD_END;
}

static const char *explain(struct rdb_reader *reader) {
    struct buffer *message = &reader->message;
    message->size = 0;
    if (rdb_ok(&reader->in))
        buffer_printf(message, "%s is not supported", buffer_text(&reader->lacked));
    else
        buffer_append(message, buffer_slice(&reader->in.problem));
    if (!reader->is_payload)
        buffer_printf(message, " at offset %" PRIu64 "%s", rdb_reader_offset(reader),
                      buffer_text(&reader->culprit));
    return buffer_text(message);
}

enum rdb_kind rdb_read(struct rdb_reader *reader, struct rdb_record *record) {
    struct rdb_in *in = &reader->in;
    rdb_in_trim(in);
    if (!in->version) read_header(reader);
    if (rdb_ok(in)) reader->lacked.size = reader->culprit.size = 0;
    record->key = (struct rdb_key){0};
    forget_prefixes(record);
    record->kind = read_record(reader, record);
    if (LIKELY(rdb_ok(in) && record->kind != RDB_RECORD_FOREIGN)) return record->kind;

    record->error = explain(reader);
    record->lacked = buffer_text(&reader->lacked);
    record->is_unknown_form = reader->met_unknown_form;
    return record->kind = rdb_ok(in) ? RDB_RECORD_FOREIGN : RDB_RECORD_ERROR;
}

bool rdb_read_payload_value(struct rdb_reader *reader, struct rdb_key *key) {
    return read_value(reader, rdb_get_byte(&reader->in), key) && rdb_ok(&reader->in) &&
           !is_empty(key);
}

const struct setting rdb_reader_settings[] = {
    {"rdbchecksum", SETTING_BOOL, &verifies_checksums, .flags = SETTING_FIXED,
     .summary = "Whether a snapshot with a wrong checksum is refused. One is always written."},
    {0},
};
