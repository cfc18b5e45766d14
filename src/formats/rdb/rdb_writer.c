/* Collections are written element by element. Every server reads those forms, and picks an encoding
 * by its own limits as it does. */
#include "extensions/bloom/bloom_rdb.h"
#include "formats/rdb/rdb_output.h"
#include "formats/rdb/rdb_stream.h"
#include "types/hash/hash.h"
#include "types/list/list.h"
#include "types/set/set.h"
#include "types/zset/zset.h"

static void put_list(struct rdb_out *out, const struct list *list) {
    rdb_put_length(out, list_length(list));
    struct list_walk walk = list_walk(list, FRONT, 0);
    for (size_t left = list_length(list); left > 0; left--) rdb_put_string(out, list_next(&walk));
}

static void put_set(struct rdb_out *out, const struct set *set) {
    rdb_put_length(out, set_count(set));
    struct set_walk walk = {set};
    for (struct slice member; set_next(&walk, &member);) rdb_put_string(out, member);
}

static void put_zset(struct rdb_out *out, const struct zset *zset) {
    rdb_put_length(out, zset_count(zset));
    struct zset_walk walk;
    zset_walk_start(&walk, zset, 0, zset_count(zset), false);
    for (struct scored each; zset_next(&walk, &each);) {
        rdb_put_string(out, each.member);
        rdb_put_double(out, each.score);
    }
}

/* A field's deadline counts from 1 at the earliest, which leaves 0 to mean none. */
static void put_hash(struct rdb_out *out, const struct hash *hash, int64_t earliest) {
    if (earliest) {
        rdb_need_version(out, RDB_WITH_FIELD_DEADLINES);
        rdb_put_fixed(out, 8, (uint64_t)earliest);
    }
    rdb_put_length(out, hash_count(hash));
    struct hash_walk walk = {0};
    for (struct field field; hash_next(hash, &walk, &field);) {
        if (earliest) rdb_put_length(out, field.deadline_ms ? field.deadline_ms - earliest + 1 : 0);
        rdb_put_string(out, field.name);
        rdb_put_string(out, field.value);
    }
}

static void put_start(struct rdb_out *out, enum rdb_code code, const struct slice *name) {
    rdb_need_version(out, RDB_OLDEST_WRITTEN);
    rdb_put_byte(out, code);
    if (name) rdb_put_string(out, *name);
}

/* In a file the key's `name` stands between the type and the value. A payload has none. */
static void put_typed_value(struct rdb_out *out, const struct rdb_key *key,
                            const struct slice *name) {
    const union value *value = &key->value;
    switch (key->type) {
    case TYPE_STRING:
        put_start(out, RDB_STRING, name);
        if (value->body)
            rdb_put_blob(out, value->body);
        else
            rdb_put_string(out, key->string);
        break;
    case TYPE_LIST:
        put_start(out, RDB_LIST, name);
        put_list(out, &value->list);
        break;
    case TYPE_SET:
        put_start(out, RDB_SET, name);
        put_set(out, &value->set);
        break;
    case TYPE_ZSET:
        put_start(out, RDB_ZSET, name);
        put_zset(out, &value->zset);
        break;
    case TYPE_HASH: {
        int64_t earliest = hash_earliest_deadline(&value->hash);
        put_start(out, earliest ? RDB_HASH_DEADLINES : RDB_HASH, name);
        put_hash(out, &value->hash, earliest);
        break;
    }
    case TYPE_STREAM: {
        /* Consumers' times of last activity are not worth a whole file that Redis 7.0 refuses. */
        enum rdb_code code = rdb_stream_code(&value->stream, !name);
        put_start(out, code, name);
        rdb_put_stream(out, &value->stream, code);
        break;
    }
    case TYPE_BLOOM:
        put_start(out, RDB_MODULE, name);
        rdb_put_bloom(out, &value->bloom);
        break;
    case TYPE_COUNT: REQUIRE(false);
    }
}

void rdb_write_header(struct buffer *bytes, int version) {
    buffer_printf(bytes, "REDIS%04d", MAX(version, RDB_OLDEST_WRITTEN));
}

void rdb_write_aux(struct rdb_out *out, const char *name, struct slice value) {
    put_start(out, RDB_AUX, NULL);
    rdb_put_string(out, slice_of(name));
    rdb_put_string(out, value);
}

void rdb_write_function(struct rdb_out *out, struct slice code) {
    rdb_need_version(out, RDB_WITH_FUNCTIONS);
    put_start(out, RDB_FUNCTION, &code);
}

void rdb_write_select(struct rdb_out *out, int db_id) {
    put_start(out, RDB_SELECT, NULL);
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
    put_typed_value(out, key, &key->key);
}

void rdb_write_payload_value(struct rdb_out *out, const struct rdb_key *key) {
    put_typed_value(out, key, NULL);
}

void rdb_write_payload_end(struct rdb_out *out) {
    rdb_need_version(out, RDB_OLDEST_WRITTEN);
    rdb_put_fixed(out, 2, (uint64_t)out->version);
    rdb_put_fixed(out, RDB_CHECKSUM_SIZE, crc64_update(0, buffer_slice(&out->bytes)));
}
