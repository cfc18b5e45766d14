#include "persistence/aof/aof_commands.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "commands/common/elements.h"
#include "formats/rdb/rdb.h"
#include "formats/resp/resp.h"
#include "os/files.h"
#include "text/number.h"

enum { ELEMENTS_PER_COMMAND = 64, WRITE_SIZE = 256 * 1024 };

struct writer {
    int fd, failure, selected;
    struct buffer bytes;

    /* The command that is adding a collection's elements. */
    const struct rdb_key *key;
    struct buffer words;
    size_t word_count, element_count;
};

static void flush(struct writer *writer) {
    if (!writer->failure)
        writer->failure = files_write_all(writer->fd, buffer_slice(&writer->bytes));
    writer->bytes.size = 0;
}

static void put_command(struct writer *writer, const struct slice *words, size_t count) {
    resp_write_command(&writer->bytes, words, count);
    if (writer->bytes.size > WRITE_SIZE) flush(writer);
}

#define PUT(writer, ...)                                                                           \
    put_command(writer, (const struct slice[]){__VA_ARGS__},                                       \
                COUNT_OF(((const struct slice[]){__VA_ARGS__})))

/* Collections */

static void add_word(struct writer *writer, struct slice word) {
    resp_write_bulk(&writer->words, word);
    writer->word_count++;
}

static void end_command(struct writer *writer) {
    if (writer->word_count) buffer_printf(&writer->bytes, "*%zu\r\n", writer->word_count);
    buffer_append(&writer->bytes, buffer_slice(&writer->words));
    writer->words.size = writer->word_count = writer->element_count = 0;
    if (writer->bytes.size > WRITE_SIZE) flush(writer);
}

static void add_element(struct collection_element element, void *context) {
    static const char *const commands[] = {
        [TYPE_LIST] = "RPUSH", [TYPE_SET] = "SADD", [TYPE_ZSET] = "ZADD", [TYPE_HASH] = "HMSET"};
    struct writer *writer = context;
    const struct rdb_key *key = writer->key;
    if (writer->element_count++ == 0) {
        add_word(writer, slice_of(commands[key->type]));
        add_word(writer, key->key);
    }
    if (key->type == TYPE_ZSET) add_word(writer, element.value);
    add_word(writer, element.name);
    if (key->type == TYPE_HASH) add_word(writer, element.value);
    if (element.deadline_ms || writer->element_count == ELEMENTS_PER_COMMAND) end_command(writer);
    if (element.deadline_ms)
        PUT(writer, S("HPEXPIREAT"), key->key, INT_SLICE(element.deadline_ms), S("FIELDS"), S("1"),
            element.name);
}

/* Keys */

static void put_as_payload(struct writer *writer, const struct rdb_key *key) {
    struct rdb_out payload = {0};
    rdb_write_payload_value(&payload, key);
    rdb_write_payload_end(&payload);
    PUT(writer, S("RESTORE"), key->key, S("0"), buffer_slice(&payload.bytes));
    buffer_free(&payload.bytes);
}

static void put_key(struct writer *writer, int db_id, const struct rdb_key *key) {
    if (db_id != writer->selected) PUT(writer, S("SELECT"), INT_SLICE(db_id));
    writer->selected = db_id;
    writer->key = key;
    if (key->type == TYPE_STRING)
        PUT(writer, S("SET"), key->key, key->string);
    else if (elements_each(key->type, &key->value, add_element, writer))
        end_command(writer);
    else
        put_as_payload(writer, key);
    if (key->deadline_ms) PUT(writer, S("PEXPIREAT"), key->key, INT_SLICE(key->deadline_ms));
}

static void put_records(struct writer *writer, int from, const atomic_bool *cancelled) {
    struct rdb_reader *reader = rdb_reader_open(from);
    for (struct rdb_record record;
         !writer->failure && rdb_read(reader, &record) != RDB_RECORD_END;) {
        if (record.kind == RDB_RECORD_KEY) {
            put_key(writer, record.db_id, &record.key);
            rdb_key_free(&record.key);
        }
        if (record.kind == RDB_RECORD_FUNCTION) PUT(writer, S("FUNCTION"), S("LOAD"), record.value);
        if (record.kind == RDB_RECORD_ERROR) writer->failure = EBADMSG;
        if (*cancelled) writer->failure = ECANCELED;
    }
    rdb_reader_close(reader);
    flush(writer);
}

int aof_commands_from_snapshot(const char *snapshot_path, const char *path,
                               const atomic_bool *cancelled) {
    int from = open(snapshot_path, O_RDONLY | O_CLOEXEC);
    if (from < 0) return errno;
    struct writer writer = {open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666),
                            .selected = -1};
    if (writer.fd < 0) {
        writer.failure = errno;
    } else {
        put_records(&writer, from, cancelled);
        if (!writer.failure && fsync(writer.fd) != 0) writer.failure = errno;
        close(writer.fd);
    }
    close(from);
    buffer_free(&writer.bytes);
    buffer_free(&writer.words);
    return writer.failure ? writer.failure : files_sync_folder_of(path);
}
