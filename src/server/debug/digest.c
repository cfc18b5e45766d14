/* There are two ways to add to a digest. A toggle XORs in a SHA-1, so its order does not matter. A
 * chain then hashes the digest itself, so its order does. */
#include "server/debug/digest.h"

#include <endian.h>
#include <inttypes.h>
#include <openssl/sha.h>
#include <stdio.h>

#include "commands/common/elements.h"
#include "commands/keys/dump.h"
#include "extensions/array/array_type.h"
#include "store/databases.h"
#include "store/keyspace/census.h"
#include "store/locks/locks.h"
#include "types/stream/stream.h"

static struct digest sha1_of(struct slice bytes) {
    struct digest sum;
    REQUIRE(SHA1((const unsigned char *)bytes.data, bytes.size, sum.bytes));
    return sum;
}

static struct slice bytes_of(const struct digest *digest) {
    return (struct slice){(const char *)digest->bytes, sizeof digest->bytes};
}

static void toggle(struct digest *digest, struct slice bytes) {
    struct digest sum = sha1_of(bytes);
    for (size_t i = 0; i < sizeof sum.bytes; i++) digest->bytes[i] ^= sum.bytes[i];
}

static void chain(struct digest *digest, struct slice bytes) {
    toggle(digest, bytes);
    *digest = sha1_of(bytes_of(digest));
}

static void chain_number(struct digest *digest, uint32_t number) {
    number = htobe32(number);
    chain(digest, (struct slice){(const char *)&number, sizeof number});
}

/* Values */

static void add_in_order(struct collection_element element, void *digest) {
    chain(digest, element.name);
}

static void add_in_any_order(struct collection_element element, void *digest) {
    struct digest pair = {0};
    if (element.value.data) chain(&pair, element.name), chain(&pair, element.value);
    if (element.deadline_ms) toggle(&pair, S("!!hexpire!!"));
    toggle(digest, element.value.data ? bytes_of(&pair) : element.name);
}

static void add_stream(struct digest *digest, const struct stream *stream) {
    struct stream_walk walk = stream_walk(stream, ID_MIN, ID_MAX, false);
    for (struct stream_entry entry; stream_next(&walk, &entry);) {
        char id[2 * INT_TEXT_LIMIT];
        snprintf(id, sizeof id, "%" PRIu64 ".%" PRIu64, entry.id.ms, entry.id.sequence);
        chain(digest, slice_of(id));
        for (size_t i = 0; i < entry.field_count; i++) {
            struct stream_field field = stream_next_field(&entry);
            chain(digest, field.name), chain(digest, field.value);
        }
    }
}

/* Redis hashes every empty position, which for a very sparse array would never end. */
static bool is_dense_array(const struct entry *entry) {
    enum { MOST_EMPTY = 1 << 20 };
    if (entry_type(entry) != array_type.id) return false;
    const struct array *array = (const struct array *)entry_value(entry);
    return array_length(array) - array_count(array) <= MOST_EMPTY;
}

static void add_array(struct digest *digest, const struct array *array) {
    char room[ITEM_TEXT_LIMIT];
    struct item item;
    for (uint64_t index = 0; index < array_length(array); index++)
        chain(digest, array_get(array, index, &item) ? item_text(item, room) : S("(null)"));
}

static uint32_t redis_type_of(enum value_type type) {
    enum { MODULE = 5, STREAM = 6, ARRAY = 7 }; /* The earlier numbers are ours too. */
    if (type == array_type.id) return ARRAY;
    return type == TYPE_STREAM ? STREAM : MIN((unsigned)type, MODULE);
}

static void add_value(struct digest *digest, const struct entry *entry) {
    enum value_type type = entry_type(entry);
    chain_number(digest, redis_type_of(type));
    if (type == TYPE_STRING) {
        chain(digest, entry_string(entry));
    } else if (type == TYPE_STREAM) {
        add_stream(digest, &entry_value(entry)->stream);
    } else if (is_dense_array(entry)) {
        add_array(digest, (const struct array *)entry_value(entry));
    } else if (!elements_each(type, entry_value(entry),
                              type == TYPE_LIST ? add_in_order : add_in_any_order, digest)) {
        struct buffer payload = dump_payload(entry);
        chain(digest, buffer_slice(&payload));
        buffer_free(&payload);
    }
    if (entry_deadline(entry) != NO_DEADLINE) toggle(digest, S("!!expire!!"));
}

struct digest digest_of_value(const struct entry *entry) {
    struct digest digest = {0};
    add_value(&digest, entry);
    return digest;
}

/* Databases */

static void add_key(const struct entry *entry, void *whole) {
    struct digest digest = {0};
    chain(&digest, entry_key(entry));
    add_value(&digest, entry);
    toggle(whole, bytes_of(&digest));
}

/* Keys that are past their deadlines count until they are deleted, as they do on a replica. */
struct digest digest_of_all(struct db *db) {
    struct digest whole = {0};
    struct db_policy policy = db_policy(db);
    int selected = db_selected(db);
    db_lock_all(db);
    db_set_policy(db, (struct db_policy){EXPIRY_IGNORE});
    census_vector all = census_take(db);
    for (size_t i = 0; i < all.count; i++) {
        chain_number(&whole, (uint32_t)all.items[i].db_id);
        db_select(db, all.items[i].db_id);
        db_each(db, NO_SLOT, add_key, &whole);
    }
    VECTOR_FREE(&all);
    db_select(db, selected);
    db_set_policy(db, policy);
    return whole;
}
