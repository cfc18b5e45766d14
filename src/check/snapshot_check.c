#include "check/snapshot_check.h"

#include "base/little_endian.h"
#include "check/needs.h"
#include "formats/rdb/rdb.h"
#include "types/type.h"

struct census {
    size_t keys, libraries, by_type[MAX_TYPES];
    struct needs needs;
};

static void count_key(struct census *census, int db_id) {
    census->keys++;
    needs_add_database(&census->needs, "key", db_id);
}

/* A library starts with a line such as "#!lua name=mine". */
static void count_library(struct census *census, struct slice code) {
    census->libraries++;
    size_t size = 0;
    while (size < code.size && (unsigned char)code.data[size] > ' ') size++;
    struct slice engine = slice_head(code, size);
    if (!slice_is(engine, "#!lua"))
        needs_add_named(&census->needs, "record", "the function engine", engine);
}

static void count(struct census *census, struct rdb_record *record) {
    switch (record->kind) {
    case RDB_RECORD_KEY:
        count_key(census, record->db_id);
        census->by_type[record->key.type]++;
        rdb_key_free(&record->key);
        break;
    case RDB_RECORD_FOREIGN:
        if (record->key.key.data) count_key(census, record->db_id);
        needs_add(&census->needs, record->key.key.data ? "key" : "record", record->lacked);
        break;
    case RDB_RECORD_FUNCTION: count_library(census, record->value); break;
    default: break;
    }
}

static void report_census(const char *path, const struct census *census) {
    struct buffer types = {0};
    for (enum value_type type = 0; type < type_count(); type++)
        if (census->by_type[type])
            buffer_printf(&types, ", %zu %s", census->by_type[type], value_ops_of(type)->name);
    report(path, "%s snapshot, with %zu function libraries and %zu keys%s",
           needs_adjective(&census->needs), census->libraries, census->keys, buffer_text(&types));
    buffer_free(&types);
}

/* Finds the end without reading records: the RDB_END that the right checksum follows. Or gives 0.
 */
static size_t end_by_checksum(struct slice file) {
    uint64_t checksum = 0;
    for (struct slice rest = file; rest.size;) {
        struct slice piece = rest;
        slice_split(&rest, (char)RDB_END);
        checksum = crc64_update(checksum, slice_head(piece, piece.size - rest.size));
        if (rest.size >= RDB_CHECKSUM_SIZE &&
            little_endian_load(rest.data, RDB_CHECKSUM_SIZE) == checksum)
            return file.size - rest.size + RDB_CHECKSUM_SIZE;
    }
    return 0;
}

enum health check_snapshot(const struct aof_file *file, size_t *end) {
    const char *path = file->path.text;
    struct rdb_reader *reader = rdb_reader_of(file->bytes);
    struct census census = {0};
    struct rdb_record record;
    while (rdb_read(reader, &record) < RDB_RECORD_END) count(&census, &record);

    enum health health = HEALTH_BAD;
    if (record.kind == RDB_RECORD_END) {
        *end = rdb_reader_offset(reader);
        report_census(path, &census);
        health = needs_health(&census.needs);
    } else if (!record.is_unknown_form) {
        report(path, "bad snapshot, which cannot be repaired: %s", record.error);
    } else if ((*end = end_by_checksum(file->bytes))) {
        report(path, "sound snapshot by its checksum, but Cinnabar cannot read on: %s",
               record.error);
        health = HEALTH_FOREIGN;
    } else {
        report(path, "bad snapshot, or a newer one without a checksum: %s", record.error);
    }
    needs_report(&census.needs, path);
    rdb_reader_close(reader);
    return health;
}
