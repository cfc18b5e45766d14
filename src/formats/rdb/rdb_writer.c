#include "formats/rdb/rdb_codec.h"
#include "types/type.h"

void rdb_write_header(struct buffer *bytes, int version) {
    if (version == RDB_VALKEY)
        buffer_printf(bytes, "VALKEY%03d", version);
    else
        buffer_printf(bytes, "REDIS%04d", MAX(version, RDB_OLDEST_WRITTEN));
}

void rdb_write_aux(struct rdb_out *out, const char *name, struct slice value) {
    rdb_put_start(out, RDB_AUX, NULL);
    rdb_put_string(out, slice_of(name));
    rdb_put_string(out, value);
}

void rdb_write_function(struct rdb_out *out, struct slice code) {
    rdb_need_version(out, RDB_WITH_FUNCTIONS);
    rdb_put_start(out, RDB_FUNCTION, &code);
}

void rdb_write_select(struct rdb_out *out, int db_id) {
    rdb_put_start(out, RDB_SELECT, NULL);
    rdb_put_length(out, (uint64_t)db_id);
}

void rdb_write_key(struct rdb_out *out, const struct rdb_key *key) {
    if (key->deadline_ms != NO_DEADLINE) {
        rdb_put_byte(out, RDB_DEADLINE_MS);
        rdb_put_fixed(out, 8, (uint64_t)key->deadline_ms);
    }
    if (key->usage.kind == USAGE_IDLE_SECONDS) {
        rdb_put_byte(out, RDB_IDLE);
        rdb_put_length(out, (uint64_t)key->usage.amount);
    } else if (key->usage.kind == USAGE_FREQUENCY) {
        rdb_put_byte(out, RDB_FREQUENCY);
        rdb_put_byte(out, (uint8_t)key->usage.amount);
    }
    type_of(key->type)->codec->put(out, key, &key->key);
}

void rdb_write_payload_value(struct rdb_out *out, const struct rdb_key *key) {
    type_of(key->type)->codec->put(out, key, NULL);
}

void rdb_write_payload_end(struct rdb_out *out) {
    rdb_need_version(out, RDB_OLDEST_WRITTEN);
    rdb_put_fixed(out, 2, (uint64_t)out->version);
    rdb_put_fixed(out, RDB_CHECKSUM_SIZE, crc64_update(0, buffer_slice(&out->bytes)));
}
