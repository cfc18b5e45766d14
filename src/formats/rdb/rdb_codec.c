/* The codecs of the core types. Collections are written element by element. Every server reads
 * those forms, and picks an encoding by its own limits as it does. */
#include "formats/rdb/rdb_codec.h"

#include "formats/rdb/rdb_collections.h"
#include "formats/rdb/rdb_stream.h"
#include "types/hash/hash.h"
#include "types/list/list.h"
#include "types/set/set.h"
#include "types/zset/zset.h"

static void put_string(struct rdb_out *out, const struct rdb_key *key, const struct slice *name) {
    rdb_put_start(out, RDB_STRING, name);
    if (key->value.body)
        rdb_put_blob(out, key->value.body);
    else
        rdb_put_string(out, key->string);
}

static void get_string(struct rdb_in *in, enum rdb_code code, struct rdb_key *key) {
    key->string = rdb_get_string(in, &in->scratch[0]);
}

static void put_list(struct rdb_out *out, const struct rdb_key *key, const struct slice *name) {
    const struct list *list = &key->value.list;
    rdb_put_start(out, RDB_LIST, name);
    rdb_put_length(out, list_length(list));
    struct list_walk walk = list_walk(list, FRONT, 0);
    for (size_t left = list_length(list); left > 0; left--) rdb_put_string(out, list_next(&walk));
}

static void put_set(struct rdb_out *out, const struct rdb_key *key, const struct slice *name) {
    const struct set *set = &key->value.set;
    rdb_put_start(out, RDB_SET, name);
    rdb_put_length(out, set_count(set));
    struct set_walk walk = {set};
    for (struct slice member; set_next(&walk, &member);) rdb_put_string(out, member);
}

static void put_zset(struct rdb_out *out, const struct rdb_key *key, const struct slice *name) {
    const struct zset *zset = &key->value.zset;
    rdb_put_start(out, RDB_ZSET, name);
    rdb_put_length(out, zset_count(zset));
    struct zset_walk walk;
    zset_walk_start(&walk, zset, 0, zset_count(zset), false);
    for (struct scored each; zset_next(&walk, &each);) {
        rdb_put_string(out, each.member);
        rdb_put_double(out, each.score);
    }
}

static void put_valkey_hash(struct rdb_out *out, const struct hash *hash,
                            const struct slice *name) {
    rdb_need_version(out, RDB_VALKEY);
    rdb_put_start(out, RDB_HASH_DEADLINES_DRAFT, name);
    rdb_put_length(out, hash_count(hash));
    struct hash_walk walk = {0};
    for (struct field field; hash_next(hash, &walk, &field);) {
        rdb_put_string(out, field.name);
        rdb_put_string(out, field.value);
        rdb_put_fixed(out, 8, field.deadline_ms ? (uint64_t)field.deadline_ms : UINT64_MAX);
    }
}

/* Fields' deadlines are written relative to the earliest, plus 1, so that 0 can mean none. */
static void put_hash(struct rdb_out *out, const struct rdb_key *key, const struct slice *name) {
    const struct hash *hash = &key->value.hash;
    int64_t earliest = hash_earliest_deadline(hash);
    if (earliest && out->is_for_valkey) {
        put_valkey_hash(out, hash, name);
        return;
    }
    rdb_put_start(out, earliest ? RDB_HASH_DEADLINES : RDB_HASH, name);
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

/* Only a DUMP payload (no `name`) asks for consumers' active times. In a file they would raise its
 * version beyond what Redis 7.0 reads. */
static void put_stream(struct rdb_out *out, const struct rdb_key *key, const struct slice *name) {
    enum rdb_code code = rdb_stream_code(&key->value.stream, !name);
    rdb_put_start(out, code, name);
    rdb_put_stream(out, &key->value.stream, code);
}

static void get_stream(struct rdb_in *in, enum rdb_code code, struct rdb_key *key) {
    key->value.stream = rdb_get_stream(in, code);
}

const struct rdb_codec rdb_string_codec = {RDB_CODE_BIT(RDB_STRING), .put = put_string,
                                           .get = get_string};

const struct rdb_codec rdb_list_codec = {
    .codes = RDB_CODE_BIT(RDB_LIST) | RDB_CODE_BIT(RDB_LIST_ZIPLIST) |
             RDB_CODE_BIT(RDB_LIST_OF_ZIPLISTS) | RDB_CODE_BIT(RDB_LIST_OF_LISTPACKS),
    .put = put_list,
    .get = rdb_get_collection,
};

const struct rdb_codec rdb_set_codec = {
    .codes = RDB_CODE_BIT(RDB_SET) | RDB_CODE_BIT(RDB_SET_INTSET) | RDB_CODE_BIT(RDB_SET_LISTPACK),
    .put = put_set,
    .get = rdb_get_collection,
};

const struct rdb_codec rdb_zset_codec = {
    .codes = RDB_CODE_BIT(RDB_ZSET) | RDB_CODE_BIT(RDB_ZSET_TEXT_SCORES) |
             RDB_CODE_BIT(RDB_ZSET_ZIPLIST) | RDB_CODE_BIT(RDB_ZSET_LISTPACK),
    .put = put_zset,
    .get = rdb_get_collection,
};

const struct rdb_codec rdb_hash_codec = {
    .codes = RDB_CODE_BIT(RDB_HASH) | RDB_CODE_BIT(RDB_HASH_ZIPMAP) |
             RDB_CODE_BIT(RDB_HASH_ZIPLIST) | RDB_CODE_BIT(RDB_HASH_LISTPACK) |
             RDB_CODE_BIT(RDB_HASH_DEADLINES_DRAFT) | RDB_CODE_BIT(RDB_HASH_DEADLINES) |
             RDB_CODE_BIT(RDB_HASH_LISTPACK_DEADLINES_DRAFT) |
             RDB_CODE_BIT(RDB_HASH_LISTPACK_DEADLINES),
    .put = put_hash,
    .get = rdb_get_collection,
};

const struct rdb_codec rdb_stream_codec = {
    .codes = RDB_CODE_BIT(RDB_STREAM) | RDB_CODE_BIT(RDB_STREAM_HISTORY) |
             RDB_CODE_BIT(RDB_STREAM_ACTIVE_TIMES) | RDB_CODE_BIT(RDB_STREAM_PRODUCERS) |
             RDB_CODE_BIT(RDB_STREAM_RELEASED),
    .put = put_stream,
    .get = get_stream,
};
