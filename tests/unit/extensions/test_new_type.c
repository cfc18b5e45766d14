/* Types that nothing in src/ knows of, up to the limit, work from their descriptors alone. */
#include "all_types.h"
#include "check.h"
#include "formats/rdb/rdb_module.h"
#include "store/db.h"
#include "store/entries/record.h"
#include "store/flush.h"
#include "store/locks/locks.h"
#include "types/type.h"

VALUE_HANDLE(tally);

struct tally_body {
    uint64_t count;
};

static union value copy_tally(union value value) {
    return (union value){memory_copy(value.body, sizeof(struct tally_body))};
}
static void free_tally(union value value) { memory_free(value.body); }
static size_t one(union value value) { return 1; }

static void put(struct rdb_out *out, const struct rdb_key *key, const struct slice *name) {
    rdb_put_module_start(out, key, name);
    rdb_put_module_unsigned(out, ((const struct tally *)&key->value)->body->count);
    rdb_put_module_end(out);
}

static void get(struct rdb_in *in, enum rdb_code code, struct rdb_key *key) {
    key->value.body = NEW(struct tally_body, rdb_get_module_unsigned(in));
    rdb_get_module_end(in);
}

static const struct value_ops ops = {"tally----", .free = free_tally, .copy = copy_tally,
                                     .blocks = one};

/* They differ only in the version that their module's id has. */
static struct rdb_codec codecs[MAX_TYPES];
static struct type_descriptor descriptors[MAX_TYPES];

static struct rdb_key dump_and_read(const struct entry *entry) {
    struct rdb_out out = {0};
    struct rdb_key record = record_of(entry), read = {0};
    rdb_write_payload_value(&out, &record);
    rdb_write_payload_end(&out);
    struct rdb_reader *reader = rdb_reader_of_payload(buffer_slice(&out.bytes));
    CHECK(rdb_read_payload_value(reader, &read));
    rdb_reader_close(reader);
    buffer_free(&out.bytes);
    return read;
}

static void check_type(struct db *db, enum value_type id) {
    struct edit edit;
    struct tally *tally = (struct tally *)db_edit_value(db, S("key"), id, &edit);
    tally->body = NEW(struct tally_body, 1000 + id);
    db_commit(&edit, NULL, 1);
    db_set_deadline(db, S("key"), INT64_MAX);
    db_copy(db, S("key"), 0, S("copy"));
    db_rename(db, S("key"), S("renamed"));
    CHECK(db_read_value(db, S("renamed"), id) && !db_read_value(db, S("renamed"), id - 1));

    struct rdb_key read = dump_and_read(db_read(db, S("copy")));
    CHECK(read.type == id && ((struct tally *)&read.value)->body->count == 1000 + id);
    rdb_key_free(&read);
}

static void test_each_keeps_its_identity_in_the_store_and_in_rdb(void **state) {
    struct db *db = db_create();
    db_take_token(db);
    for (enum value_type id = type_count(); id < MAX_TYPES; id++) {
        codecs[id] = (struct rdb_codec){RDB_CODE_BIT(RDB_MODULE), (int)id, put, get};
        descriptors[id] = (struct type_descriptor){NEXT_TYPE, &ops, &codecs[id]};
        type_add(&descriptors[id]);
        CHECK(descriptors[id].id == id);
        check_type(db, id);
    }
    db_flush(db, ALL_DATABASES, FREE_NOW);
    db_unlock(db);
    db_destroy(db);
}

RUN_TESTS(TEST(test_each_keeps_its_identity_in_the_store_and_in_rdb))
