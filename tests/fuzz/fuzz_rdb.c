/* RDB files and RESTORE payloads. An input that starts as a file does is one, and any other is a
 * version and a payload. Each is given a checksum that passes, and what loads is then used. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/little_endian.h"
#include "fuzz.h"
#include "os/files.h"
#include "persistence/snapshot/loader.h"
#include "rig.h"
#include "store/locks/locks.h"
#include "values.h"

/* Commands for the key k, by its type. All extensions share the last, and refuse each other's. */
static const char *const uses[] = {
    [TYPE_STRING] = "INCR k\nINCRBYFLOAT k 0.5\nPFCOUNT k\nAPPEND k x",
    [TYPE_LIST] = "LRANGE k 0 -1\nLINSERT k BEFORE 1 x\nLREM k -1 a\nLSET k -1 y\nSORT k\nLPOP k",
    [TYPE_SET] = "SRANDMEMBER k -3\nSINTERSTORE j k k\nSADD k 70000 x\nSREM k 1\nSPOP k 2",
    [TYPE_ZSET] =
        "ZRANGE k 0 -1 WITHSCORES\nZRANGE k - + BYLEX\nZUNIONSTORE j 2 k k\n"
        "GEOSEARCH k FROMLONLAT 0 0 BYRADIUS 30000 km WITHCOORD\nZINCRBY k 1 a\nZPOPMIN k",
    [TYPE_HASH] = "HGETALL k\nHRANDFIELD k -2\nHPTTL k FIELDS 1 a\nHEXPIRETIME k FIELDS 1 c\n"
                  "HINCRBY k a 1\nHEXPIRE k 1 FIELDS 1 b\nHPERSIST k FIELDS 1 c\nHDEL k a",
    [TYPE_STREAM] = "XINFO STREAM k FULL\nXINFO GROUPS k\nXINFO CONSUMERS k g\nXREVRANGE k + -\n"
                    "XPENDING k g\nXPENDING k g - + 9\nXREADGROUP GROUP g c STREAMS k 0\n"
                    "XAUTOCLAIM k g d 0 0\nXADD k * f v\nXREADGROUP GROUP g c STREAMS k >\n"
                    "XINFO GROUPS k\nXTRIM k MAXLEN 1 ACKED\nXGROUP DELCONSUMER k g c",
    [FIRST_EXTENSION_TYPE] =
        "BF.INFO k\nBF.MADD k a b c\nBF.EXISTS k d\nBF.SCANDUMP k 0\nBF.SCANDUMP k 1",
};

static void append_number(struct buffer *out, size_t size, uint64_t number) {
    little_endian_store(buffer_reserve(out, size), size, number);
    out->size += size;
}

/* Payloads */

static void use_value(void) {
    struct db *db = rig_lock();
    db_select(db, 0);
    const struct entry *entry = db_inspect(db, S("k"));
    enum value_type type = entry ? entry_type(entry) : TYPE_HASH; /* Its fields had all expired. */
    db_unlock(db);
    rig_check_data();
    rig_run_lines(slice_of(uses[MIN(type, FIRST_EXTENSION_TYPE)]));
    rig_run_lines(S("MEMORY USAGE k\nOBJECT ENCODING k"));
    if (type == TYPE_HASH) rig_pass_time(2000, true);
    rig_check_data();
}

static void test_payload(struct slice input) {
    uint8_t version = take_byte(&input);
    struct buffer bytes = {0};
    buffer_append(&bytes, input);
    append_number(&bytes, 2, version);
    append_number(&bytes, RDB_CHECKSUM_SIZE, crc64_update(0, buffer_slice(&bytes)));
    struct slice payload = {memory_copy(bytes.data, bytes.size), bytes.size}; /* With no slack. */
    buffer_free(&bytes);

    bool is_value = rig_run(0, (struct slice[]){S("RESTORE"), S("k"), S("0"), payload}, 4);
    if (is_value) use_value();
    if (is_value || rig_run(0, (struct slice[]){S("FUNCTION"), S("RESTORE"), payload}, 3))
        rig_reset();
    memory_free((void *)payload.data);
}

/* Files */

struct reading {
    enum rdb_kind end;
    uint64_t fingerprint;
};

static struct reading read_all(struct rdb_reader *reader) {
    struct reading reading = {0};
    struct rdb_record record;
    while ((reading.end = rdb_read(reader, &record)) < RDB_RECORD_END) {
        if (record.kind != RDB_RECORD_KEY) continue;
        reading.fingerprint += key_fingerprint(&record.key, 0);
        rdb_key_free(&record.key);
    }
    for (const char *at = record.error; reading.end == RDB_RECORD_ERROR && *at; at++)
        REQUIRE(*at >= ' ' && *at <= '~');
    rdb_reader_close(reader);
    return reading;
}

static void install(struct slice file) {
    struct load load = {0};
    struct rdb_reader *reader = rdb_reader_of(file);
    if (load_read(&load, reader)) {
        struct db *db = rig_lock();
        load_install(&load, db);
        db_unlock(db);
        rig_check_data();
        rig_run_lines(S("INFO keyspace keysizes\nFUNCTION LIST"));
        rig_pass_time(1, true);
        rig_reset();
    }
    rdb_reader_close(reader);
    load_free(&load);
}

static void test_file(struct slice input) {
    struct buffer file = {0};
    buffer_append(&file, input);
    append_number(&file, RDB_CHECKSUM_SIZE, 0); /* It means that there is none. */
    int fd = memfd_create("rdb", MFD_CLOEXEC);
    REQUIRE(files_write_all(fd, buffer_slice(&file)) == 0 && lseek(fd, 0, SEEK_SET) == 0);

    struct reading from_memory = read_all(rdb_reader_of(buffer_slice(&file)));
    struct reading from_file = read_all(rdb_reader_open(fd));
    REQUIRE(from_memory.end == from_file.end && from_memory.fingerprint == from_file.fingerprint);
    install(buffer_slice(&file));
    close(fd);
    buffer_free(&file);
}

static void test(struct slice input) {
    bool is_file = slice_starts_with(input, S("REDIS")) || slice_starts_with(input, S("VALKEY"));
    (is_file ? test_file : test_payload)(input);
}

FUZZ(rig_start, test)
