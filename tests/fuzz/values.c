#include "values.h"

#include "base/hashing.h"
#include "extensions/array/array_type.h"
#include "formats/rdb/rdb.h"
#include "types/hash/hash.h"
#include "types/list/list.h"
#include "types/set/set.h"
#include "types/stream/stream_group.h"
#include "types/type.h"
#include "types/zset/zset.h"

/* Fingerprints. Parts whose order matters are chained by mixing, and the others are added. */

static uint64_t mix(uint64_t print, uint64_t number) {
    return rng_next(&(struct rng){print}) ^ number * 0x9e3779b97f4a7c15;
}

static uint64_t mix_bytes(uint64_t print, struct slice bytes) {
    return mix(print, hash_unseeded(bytes));
}

static uint64_t mix_id(uint64_t print, struct stream_id id) {
    return mix(mix(print, id.ms), id.sequence);
}

static uint64_t list_print(const struct list *list) {
    uint64_t print = 0;
    struct list_walk walk = list_walk(list, FRONT, 0);
    for (size_t left = list_length(list); left > 0; left--)
        print = mix_bytes(print, list_next(&walk));
    return print;
}

static uint64_t set_print(const struct set *set) {
    uint64_t print = 0;
    struct set_walk walk = {set};
    for (struct slice member; set_next(&walk, &member); print += hash_unseeded(member))
        REQUIRE(set_contains(set, member));
    return print;
}

/* The two zeros are one score. */
static uint64_t zset_print(const struct zset *zset) {
    uint64_t print = 0;
    struct zset_walk walk;
    zset_walk_start(&walk, zset, 0, zset_count(zset), false);
    for (struct scored each; zset_next(&walk, &each);) {
        double score = each.score + 0.0;
        print = mix_bytes(mix_bytes(print, each.member), (struct slice){(char *)&score, 8});
    }
    return print;
}

static uint64_t hash_print(const struct hash *hash, int64_t now_ms) {
    uint64_t print = 0;
    struct hash_walk walk = {0};
    for (struct field field; hash_next(hash, &walk, &field);) {
        char digits[INT_TEXT_LIMIT];
        struct slice value = hash_get(hash, field.name, digits).value;
        REQUIRE(value.data && slice_equal(value, field.value));
        if (field.deadline_ms) {
            REQUIRE(hash_next_deadline(hash) && hash_next_deadline(hash) <= field.deadline_ms);
            if (field.deadline_ms < now_ms) continue;
        }
        print += mix_bytes(mix_bytes(field.deadline_ms, field.name), field.value);
    }
    return print;
}

static uint64_t group_print(const struct stream_group *group) {
    uint64_t print = mix_id(mix_bytes(group->entries_read, map_key(group)), group->last_id);
    ID_MAP_EACH (const struct stream_pending, pending, &group->pending) {
        print = mix(mix(mix_id(print, pending->id), pending->delivered_ms), pending->deliveries);
        if (pending->owner) print = mix_bytes(print, map_key(pending->owner));
    }
    struct table_walk walk = {0};
    for (const struct stream_consumer *consumer; (consumer = map_next(&group->consumers, &walk));)
        print += hash_unseeded(map_key(consumer));
    return print;
}

static uint64_t stream_print(const struct stream *stream) {
    struct stream_history history = stream_history(stream);
    uint64_t print = mix_id(mix_id(history.entries_added, history.last_id), history.max_deleted_id);
    struct stream_walk walk = stream_walk(stream, ID_MIN, ID_MAX, false);
    for (struct stream_entry entry; stream_next(&walk, &entry);) {
        print = mix_id(print, entry.id);
        for (size_t i = 0; i < entry.field_count; i++) {
            struct stream_field field = stream_next_field(&entry);
            print = mix_bytes(mix_bytes(print, field.name), field.value);
        }
    }
    struct table_walk groups = {0};
    for (const struct stream_group *group; (group = map_next(stream_groups(stream), &groups));)
        print += group_print(group);
    return print;
}

static struct buffer payload_of(const struct rdb_key *key) {
    struct rdb_out out = {0};
    rdb_write_payload_value(&out, key);
    rdb_write_payload_end(&out);
    return out.bytes;
}

static struct rdb_key reloaded(const struct rdb_key *key, struct rdb_reader **reader,
                               struct buffer *payload) {
    struct rdb_key copy = {0};
    *payload = payload_of(key);
    *reader = rdb_reader_of_payload(buffer_slice(payload));
    REQUIRE(*reader && rdb_read_payload_value(*reader, &copy));
    return copy;
}

/* What it saves as, once it has been loaded: saving may tidy a value, but only the first time. */
static uint64_t extension_print(const struct rdb_key *key) {
    struct rdb_reader *reader;
    struct buffer first;
    struct rdb_key copy = reloaded(key, &reader, &first);
    struct buffer second = payload_of(&copy);
    uint64_t print = hash_unseeded(buffer_slice(&second));
    rdb_key_free(&copy);
    rdb_reader_close(reader);
    buffer_free(&first);
    buffer_free(&second);
    return print;
}

static uint64_t value_print(const struct rdb_key *key, int64_t now_ms) {
    if (key->type >= FIRST_EXTENSION_TYPE) return extension_print(key);
    switch (key->type) {
    case TYPE_LIST: return list_print(&key->value.list);
    case TYPE_SET: return set_print(&key->value.set);
    case TYPE_ZSET: return zset_print(&key->value.zset);
    case TYPE_HASH: return hash_print(&key->value.hash, now_ms);
    case TYPE_STREAM: return stream_print(&key->value.stream);
    default: return hash_unseeded(key->string);
    }
}

/* A hash whose fields have all expired counts for as little as one that is gone. */
uint64_t key_fingerprint(const struct rdb_key *key, int64_t now_ms) {
    uint64_t print = value_print(key, now_ms);
    return print ? mix(mix(mix_bytes(print, key->key), key->type), key->deadline_ms) : 0;
}

/* Checks */

static bool is_valid(const struct rdb_key *key) {
    if (key->type == array_type.id)
        return key->value.body && tree_is_valid(array_tree((const struct array *)&key->value));
    switch (key->type) {
    case TYPE_STRING: return true;
    case TYPE_LIST: return key->value.body && list_is_valid(&key->value.list);
    case TYPE_ZSET: return key->value.body && zset_is_valid(&key->value.zset);
    case TYPE_STREAM: return key->value.body && stream_is_valid(&key->value.stream);
    default: return key->value.body;
    }
}

static void check_twin(struct rdb_key *twin, enum value_type type, uint64_t print) {
    REQUIRE(twin->type == type && is_valid(twin) && value_print(twin, 0) == print);
    rdb_key_free(twin);
}

void value_check(const struct rdb_key *key) {
    REQUIRE(is_valid(key));
    uint64_t print = value_print(key, 0);
    struct rdb_key twin = *key;
    if (key->type != TYPE_STRING) {
        twin.value = value_ops_of(key->type)->copy(key->value);
        check_twin(&twin, key->type, print);
    }

    struct rdb_reader *reader;
    struct buffer payload;
    twin = reloaded(key, &reader, &payload);
    check_twin(&twin, key->type, print);
    rdb_reader_close(reader);
    buffer_free(&payload);
}
