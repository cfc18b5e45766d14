#include <sys/mman.h>
#include <unistd.h>

#include "all_types.h"
#include "base/log.h"
#include "check.h"
#include "extensions/bloom/bloom_type.h"
#include "formats/rdb/rdb_output.h"
#include "formats/rdb/rdb_packed.h"
#include "set_setting.h"
#include "types/hash/hash.h"
#include "types/list/list.h"
#include "types/set/set.h"
#include "types/stream/stream_group.h"
#include "types/type.h"
#include "types/zset/zset.h"

enum { NOISE_SIZE = 3 << 20 };
static char noise[NOISE_SIZE];

static struct rng prepare(void) {
    struct rng rng = seeded_rng();
    for (size_t i = 0; i < NOISE_SIZE; i++) noise[i] = (char)rng_next(&rng);
    log_threshold = LOG_NOTHING;
    return rng;
}

static void test_checksum_matches_its_definition(void **state) {
    struct rng rng = prepare();
    CHECK(crc64_update(0, S("123456789")) == 0xe9c6d914c4b8d9ca);
    uint64_t expected = 0;
    for (size_t size = 0; size < 1000; size++) {
        struct slice all = {noise, size};
        size_t cut = rng_below(&rng, size + 1);
        uint64_t head = crc64_update(0, slice_head(all, cut));
        struct slice tail = slice_skip(all, cut);
        CHECK(crc64_update(head, tail) == expected);
        CHECK(crc64_combine(head, crc64_update(0, tail), tail.size) == expected);
        expected ^= (uint8_t)noise[size];
        for (int bit = 0; bit < 8; bit++)
            expected = expected >> 1 ^ (expected & 1 ? 0x95ac9329ac4bc9b5 : 0);
    }
}

static struct stream sample_stream(int64_t size) {
    struct stream stream = stream_create();
    for (int64_t i = 1; i <= size; i++) {
        struct slice words[] = {S("f"), INT_SLICE(-i * i * i), INT_SLICE(i / 3), S("v")};
        stream_append(&stream, (struct stream_id){i / 2, i}, words, 2);
    }
    struct stream_group *group = stream_add_group(&stream, S("g"), stream_top_id(&stream), size);
    group_deliver(group, (struct stream_pending){stream_first_id(&stream),
                                                 group_add_consumer(group, S("c"), 1000)});
    group_deliver(group, (struct stream_pending){stream_top_id(&stream)});
    producers_add(stream_producers_to_edit(&stream), (struct message_name){S("p"), S("i")},
                  stream_top_id(&stream), 0, (struct message_witness){0});
    return stream;
}

static struct rdb_key sample(enum value_type type, int64_t size) {
    static const char zeros[1000];
    struct rdb_key key = {slice_of(value_ops_of(type)->name), type,
                          .deadline_ms = (int64_t)type * 1000};
    union value *value = &key.value;
    if (type == TYPE_STRING) key.string = (struct slice){zeros, sizeof zeros};
    if (type == TYPE_STREAM) value->stream = sample_stream(size);
    if (type == bloom_type.id)
        bloom_create((struct bloom *)value, (struct bloom_plan){0.1, 2, 2}, SIZE_MAX);
    for (int64_t i = 0; i < size; i++) {
        struct slice word = INT_SLICE(i * i * i * i);
        if (type == TYPE_LIST) list_push(&value->list, BACK, (struct slice){noise, i});
        if (type == TYPE_SET) set_add(&value->set, word);
        if (type == TYPE_ZSET) zset_put(&value->zset, word, (double)i / 3);
        if (type == TYPE_HASH) hash_set(&value->hash, word, S("v"), i % 2 ? 5000 + i : NO_DEADLINE);
        if (type == bloom_type.id) {
            struct bloom_probes probes;
            bloom_hash((struct bloom *)value, &word, 1, &probes);
            bloom_add((struct bloom *)value, probes, SIZE_MAX);
        }
    }
    return key;
}

static void write_samples(struct rdb_out *out, int64_t size) {
    rdb_write_aux(out, "name", S("-12"));
    rdb_write_function(out, S("code"));
    rdb_write_select(out, 300);
    for (enum value_type type = 0; type <= bloom_type.id; type++) {
        if (type >= FIRST_EXTENSION_TYPE && type != bloom_type.id) continue;
        struct rdb_key key = sample(type, size);
        rdb_write_key(out, &key);
        rdb_key_free(&key);
    }
}

/* Consumes the records. */
static struct buffer file_of(struct rdb_out *out) {
    struct buffer file = {0};
    rdb_write_header(&file, out->version);
    buffer_append(&file, buffer_slice(&out->bytes));
    buffer_append_byte(&file, (char)RDB_END);
    uint64_t crc = crc64_update(0, buffer_slice(&file));
    little_endian_store(buffer_reserve(&file, RDB_CHECKSUM_SIZE), RDB_CHECKSUM_SIZE, crc);
    file.size += RDB_CHECKSUM_SIZE;
    buffer_free(&out->bytes);
    return file;
}

static void check_value(const struct rdb_key *key) {
    CHECK(key->type != TYPE_LIST || list_is_valid(&key->value.list));
    CHECK(key->type != TYPE_ZSET || zset_is_valid(&key->value.zset));
    CHECK(key->type != TYPE_STREAM || stream_is_valid(&key->value.stream));
}

/* Writes out again all that the reader gives, and closes it. Returns whether it reached the end. */
static bool copy_records(struct rdb_reader *reader, struct rdb_out *out) {
    struct rdb_record record;
    for (int db_id = 0; rdb_read(reader, &record) < RDB_RECORD_END;) {
        if (record.kind == RDB_RECORD_FUNCTION) rdb_write_function(out, record.value);
        if (record.kind == RDB_RECORD_AUX && slice_equal(record.name, S("name")))
            rdb_write_aux(out, "name", record.value);
        if (record.kind != RDB_RECORD_KEY) continue;
        if (record.db_id != db_id) rdb_write_select(out, db_id = record.db_id);
        check_value(&record.key);
        rdb_write_key(out, &record.key);
        rdb_key_free(&record.key);
    }
    enum rdb_kind last = record.kind;
    CHECK(rdb_read(reader, &record) == last);
    rdb_reader_close(reader);
    return last == RDB_RECORD_END;
}

static int descriptor_of(struct slice bytes) {
    int fd = memfd_create("rdb", 0);
    CHECK(pwrite(fd, bytes.data, bytes.size, 0) == (ssize_t)bytes.size);
    return fd;
}

static void test_a_file_reads_back_from_a_descriptor(void **state) {
    prepare();
    set_setting(rdb_settings, "rdbcompression",
                false); /* LZF's choices depend on what its table last held. */
    struct rdb_out out = {0}, again = {0};
    write_samples(&out, 120);
    for (size_t size = 1; size < NOISE_SIZE; size *= 3)
        rdb_write_key(&out, &(struct rdb_key){{noise, size}, .string = {noise + 1, size}});
    struct buffer file = file_of(&out);
    int fd = descriptor_of(buffer_slice(&file));
    CHECK(copy_records(rdb_reader_open(fd), &again));
    struct buffer copy = file_of(&again);
    CHECK(slice_equal(buffer_slice(&file), buffer_slice(&copy)));
    close(fd);
    buffer_free(&file);
    buffer_free(&copy);
    set_setting(rdb_settings, "rdbcompression", true);
}

static size_t drained;

static void drain(struct rdb_out *out) {
    CHECK(out->bytes.size <= 2 * (size_t)RDB_DRAIN_SIZE);
    drained += out->bytes.size;
    out->bytes.size = 0;
}

static void test_huge_values_are_drained_in_pieces(void **state) {
    prepare();
    struct rdb_out out = {.drain = drain};
    struct rdb_key list = sample(TYPE_LIST, 2000);
    rdb_write_key(&out, &list);
    rdb_write_key(&out, &(struct rdb_key){S("k"), .string = {noise, NOISE_SIZE}});
    CHECK(drained > NOISE_SIZE + 1000000);
    rdb_key_free(&list);
    buffer_free(&out.bytes);
}

static void test_prefixes_apply_to_one_key(void **state) {
    /* A slot's sizes, a database's, an empty list with a deadline, and then two strings. */
    struct slice file = S("REDIS0004\xf4\1\1\0\xfb\1\0\xfd\1\0\0\0\1\1e\0"
                          "\xf9\7\0\1k\1v\xfd\2\0\0\0\xf8\5\0\1l\xc1\xff\xff\xff*1");
    struct rdb_reader *reader = rdb_reader_of(file);
    struct rdb_record record;
    CHECK(rdb_read(reader, &record) == RDB_RECORD_KEY && record.key.deadline_ms == NO_DEADLINE);
    CHECK(record.key.usage.kind == USAGE_FREQUENCY && record.key.usage.amount == 7);
    CHECK(rdb_read(reader, &record) == RDB_RECORD_KEY && record.key.deadline_ms == 2000);
    CHECK(record.key.usage.kind == USAGE_IDLE_SECONDS && record.key.usage.amount == 5);
    CHECK_SLICE(record.key.string, "-1");
    CHECK(rdb_read(reader, &record) == RDB_RECORD_END);
    CHECK(rdb_reader_offset(reader) == file.size - 2);
    rdb_reader_close(reader);
}

static void check_error(struct slice file, const char *message) {
    struct rdb_reader *reader = rdb_reader_of(file);
    struct rdb_record record;
    CHECK(rdb_read(reader, &record) == RDB_RECORD_ERROR);
    assert_string_equal(record.error, message);
    rdb_reader_close(reader);
}

static void test_errors_say_what_and_where(void **state) {
    check_error(S("*1\r\n$4\r\nPING"), "this is not an RDB file at offset 9");
    check_error(S("REDIS0015"), "RDB version 15 is not supported at offset 9");
    check_error(S("VALKEY080\xff\1\0\0\0\0\0\0\0"), "the checksum is wrong at offset 18");
    check_error(S("REDIS0014\x3c\2k\n"),
                "RDB type 60 is not supported at offset 13, in key \"k\\n\"");
    check_error(S("REDIS0009\2\1k\2\1m\1m"),
                "a member appears twice at offset 17, in key \"k\" of RDB type 2 (set)");
}

static void test_reading_goes_on_after_foreign_records(void **state) {
    /* A later cuckoo filter with a deadline and a field of each kind, and then a string. */
    struct rdb_reader *reader =
        rdb_reader_of(S("REDIS0004\xfd\1\0\0\0\7\1k\x81\x30\x16\xe5\xa2\x89\x82\x14\x05"
                        "\1\1\2\2\3four\4eight...\5\1s\0"
                        "\0\1s\1v\xff"));
    struct rdb_record record;
    CHECK(rdb_read(reader, &record) == RDB_RECORD_FOREIGN);
    assert_string_equal(record.error, "module type MBbloomCF version 5 (cuckoo filters) is not "
                                      "supported at offset 48, in key \"k\"");
    CHECK(rdb_read(reader, &record) == RDB_RECORD_KEY && record.key.deadline_ms == NO_DEADLINE);
    CHECK(rdb_read(reader, &record) == RDB_RECORD_END);
    rdb_reader_close(reader);
}

/* The packed forms, which the writer never uses. */
static void write_packed_samples(struct rdb_out *out) {
    struct listpack listpack = {0};
    listpack_start(&listpack);
    for (int64_t i = 1; i <= 6; i++) listpack_add_integer(&listpack, i << (i * 6));
    struct slice packed = listpack_finish(&listpack);
    struct slice ziplist = S("\x12\0\0\0\x0d\0\0\0\2\0\0\1a\3\xc0\1\1\xff");
    const struct {
        enum rdb_code code;
        struct slice before, string;
    } forms[] = {
        {RDB_SET_LISTPACK, S(""), packed},
        {RDB_ZSET_LISTPACK, S(""), packed},
        {RDB_HASH_LISTPACK_DEADLINES, S("\1\0\0\0\0\0\0\0"), packed},
        {RDB_LIST_OF_LISTPACKS, S("\1\2"), packed},
        {RDB_LIST_OF_ZIPLISTS, S("\1"), ziplist},
        {RDB_HASH_ZIPLIST, S(""), ziplist},
        {RDB_HASH_ZIPMAP, S(""), S("\1\1k\1\1v?\xff")},
        {RDB_SET_INTSET, S(""), S("\2\0\0\0\2\0\0\0\1\0\2\0")},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        rdb_put_byte(out, forms[i].code);
        rdb_put_string(out, S("k"));
        rdb_put_bytes(out, forms[i].before);
        rdb_put_string(out, forms[i].string);
    }
    buffer_free(&listpack.bytes);
}

/* Whatever is accepted, even before an error, must be sound, and must read back once written. */
static bool survives(struct slice bytes, bool by_descriptor) {
    char *exact = memory_alloc(MAX(bytes.size, 1)); /* So that a sanitizer sees any overrun. */
    bytes.data = memcpy(exact, bytes.data, bytes.size);
    int fd = by_descriptor ? descriptor_of(bytes) : -1;
    struct rdb_out out = {0};
    bool ended = copy_records(by_descriptor ? rdb_reader_open(fd) : rdb_reader_of(bytes), &out);
    struct buffer file = file_of(&out);
    CHECK(copy_records(rdb_reader_of(buffer_slice(&file)), &out));
    if (by_descriptor) close(fd);
    buffer_free(&out.bytes);
    buffer_free(&file);
    memory_free(exact);
    return ended;
}

static void test_damaged_files_are_survived(void **state) {
    static const uint8_t edges[] = {0, 1, 0x3f, 0x40, 0x7f, 0x80, 0x81, 0xc3, 0xf0, 0xfe, 0xff};
    struct rng rng = prepare();
    struct rdb_out out = {0};
    write_packed_samples(&out);
    write_samples(&out, 5);
    struct buffer file = file_of(&out), mutant = {0};
    CHECK(survives(buffer_slice(&file), false));
    for (size_t size = 0; size < file.size; size++)
        CHECK(!survives((struct slice){file.data, size}, size % 2));
    for (int round = 0; round < 8000; round++) {
        mutant.size = 0;
        buffer_append(&mutant, buffer_slice(&file));
        for (uint64_t left = 1 + rng_below(&rng, 2); left > 0; left--) {
            char *byte =
                &mutant.data[RDB_HEADER_SIZE + rng_below(&rng, mutant.size - RDB_HEADER_SIZE)];
            uint64_t roll = rng_next(&rng);
            *byte =
                (char)(roll % 2 ? edges[roll / 2 % COUNT_OF(edges)] : *byte ^ 1 << roll / 2 % 8);
        }
        bool intact = slice_equal(buffer_slice(&mutant), buffer_slice(&file));
        CHECK(survives(buffer_slice(&mutant), round % 16 == 0) == intact);
    }
    buffer_free(&file);
    buffer_free(&mutant);
}

RUN_TESTS(TEST(test_checksum_matches_its_definition),
          TEST(test_a_file_reads_back_from_a_descriptor),
          TEST(test_huge_values_are_drained_in_pieces), TEST(test_prefixes_apply_to_one_key),
          TEST(test_errors_say_what_and_where), TEST(test_reading_goes_on_after_foreign_records),
          TEST(test_damaged_files_are_survived))
