#include "persistence/aof/aof_format.h"

#include "base/hashing.h"

#define SEAL_TAG S("#SUM:")

enum { HASH_DIGITS = 16 };

struct seal {
    char text[sizeof "#SUM::\r\n" + INT_TEXT_LIMIT + HASH_DIGITS];
    size_t size;
};

/* The part of a seal that depends only on how much it covers. */
static struct seal seal_opening(size_t covered_size) {
    struct seal seal = {.size = SEAL_TAG.size};
    memcpy(seal.text, SEAL_TAG.data, seal.size);
    seal.size += number_format_uint(seal.text + seal.size, covered_size).size;
    seal.text[seal.size++] = ':';
    return seal;
}

static struct seal seal_of(struct slice covered) {
    struct seal seal = seal_opening(covered.size);
    uint64_t hash = hash_unseeded(covered);
    for (int digit = HASH_DIGITS; digit-- > 0;)
        seal.text[seal.size++] = "0123456789abcdef"[hash >> digit * 4 & 15];
    seal.text[seal.size++] = '\r';
    seal.text[seal.size++] = '\n';
    return seal;
}

static struct slice seal_slice(const struct seal *seal) {
    return (struct slice){seal->text, seal->size};
}

void aof_seal(struct buffer *block) {
    struct seal seal = seal_of(buffer_slice(block));
    buffer_append(block, seal_slice(&seal));
}

static enum resp_result take_command(struct slice *rest, slice_vector *words) {
    if (*rest->data != '*') return RESP_MALFORMED;
    return resp_parse(&(struct resp_parser){.max_bulk_size = INT64_MAX}, rest, words, NULL);
}

bool aof_next_command(struct slice *rest, slice_vector *words) {
    while (rest->size && *rest->data == '#') slice_split(rest, '\n');
    return rest->size && take_command(rest, words) == RESP_COMPLETE;
}

/* Verifying */

struct scan {
    struct slice file, rest;
    bool (*is_known)(const struct slice *words, size_t count);
    slice_vector words;
    bool in_transaction;
    /* The verdict if the file were to end: here, outside any transaction, and at the last seal. */
    struct aof_verdict here, settled, sealed;
};

static size_t offset_of(const struct scan *scan) { return scan->file.size - scan->rest.size; }

/* A seal with one wrong byte in its tag must count as damage, and not be skipped as a comment. */
static bool resembles_seal(struct slice line) {
    size_t matches = 0;
    for (size_t i = 0; i < MIN(line.size, SEAL_TAG.size); i++)
        matches += line.data[i] == SEAL_TAG.data[i];
    return matches >= SEAL_TAG.size - 1;
}

static enum resp_result scan_seal(struct scan *scan) {
    size_t start = scan->sealed.good_size;
    struct seal seal = seal_of((struct slice){scan->file.data + start, offset_of(scan) - start});
    if (!slice_starts_with(scan->rest, seal_slice(&seal)))
        return slice_starts_with(seal_slice(&seal), scan->rest) ? RESP_INCOMPLETE : RESP_MALFORMED;
    if (scan->in_transaction) return RESP_MALFORMED;
    scan->rest = slice_skip(scan->rest, seal.size);
    scan->here.good_size = scan->here.sealed_size = offset_of(scan);
    scan->sealed = scan->here;
    return RESP_COMPLETE;
}

static enum resp_result scan_comment(struct scan *scan) {
    if (!memchr(scan->rest.data, '\n', scan->rest.size)) return RESP_INCOMPLETE;
    slice_split(&scan->rest, '\n');
    return RESP_COMPLETE;
}

static bool ends_its_line(struct slice word) {
    return memcmp(word.data + word.size, "\r\n", 2) == 0;
}

static enum resp_result scan_command(struct scan *scan) {
    size_t offset = offset_of(scan);
    scan->words.count = 0;
    enum resp_result result = take_command(&scan->rest, &scan->words);
    if (result != RESP_COMPLETE) return result;
    const struct slice *words = scan->words.items;
    size_t count = scan->words.count;
    if (count == 0 || !ends_its_line(words[count - 1])) return RESP_MALFORMED;
    if (slice_is(words[0], scan->in_transaction ? "multi" : "exec")) return RESP_MALFORMED;
    scan->in_transaction ^= slice_is(words[0], scan->in_transaction ? "exec" : "multi");
    scan->here.commands++;
    if (!scan->here.unknown.data && !scan->is_known(words, count)) {
        scan->here.unknown = words[0];
        scan->here.unknown_offset = offset;
    }
    return RESP_COMPLETE;
}

static enum resp_result scan_all(struct scan *scan) {
    while (scan->rest.size) {
        enum resp_result result = *scan->rest.data != '#'      ? scan_command(scan)
                                  : resembles_seal(scan->rest) ? scan_seal(scan)
                                                               : scan_comment(scan);
        if (result != RESP_COMPLETE) return result;
        scan->here.good_size = offset_of(scan);
        if (!scan->in_transaction) scan->settled = scan->here;
    }
    return scan->in_transaction ? RESP_INCOMPLETE : RESP_COMPLETE;
}

static struct slice from_next_tag(struct slice bytes) {
    const char *tag = memmem(bytes.data, bytes.size, SEAL_TAG.data, SEAL_TAG.size);
    return slice_skip(bytes, tag ? (size_t)(tag - bytes.data) : bytes.size);
}

/* A damaged bulk length can make the next seal parse as part of a value, and the commands still
 * look whole. So search the unsealed end for a seal whose byte count fits where it lies. */
static bool hides_its_seal(struct slice unsealed) {
    for (struct slice rest = unsealed; (rest = from_next_tag(rest)).size;
         rest = slice_skip(rest, 1)) {
        struct seal opening = seal_opening(unsealed.size - rest.size);
        if (slice_starts_with(rest, seal_slice(&opening)) &&
            rest.size >= opening.size + HASH_DIGITS + 2)
            return true;
    }
    return false;
}

static struct aof_verdict with_fault(struct aof_verdict verdict, enum aof_condition condition,
                                     const char *fault) {
    verdict.condition = condition;
    verdict.fault = fault;
    return verdict;
}

struct aof_verdict aof_verify(struct slice file, size_t start,
                              bool (*is_known)(const struct slice *words, size_t count)) {
    /* After a power cut a file may have its new size without its new bytes. */
    struct slice written = file;
    while (written.size > start && written.data[written.size - 1] == '\0') written.size--;

    struct scan scan = {written, slice_skip(written, start), is_known};
    scan.here = scan.settled = scan.sealed = (struct aof_verdict){.good_size = start};
    enum resp_result result = scan_all(&scan);
    VECTOR_FREE(&scan.words);

    /* Nothing was written after a torn write, so a seal further on means damage. */
    bool is_malformed = result == RESP_MALFORMED;
    bool has_later_seal = scan.rest.size && from_next_tag(slice_skip(scan.rest, 1)).size;
    if (has_later_seal || (is_malformed && resembles_seal(scan.rest)) ||
        hides_its_seal(slice_skip(written, scan.sealed.good_size)))
        return with_fault(scan.sealed, AOF_DAMAGED, "a write that does not match its checksum");
    if (is_malformed) return with_fault(scan.settled, AOF_DAMAGED, "a malformed command");
    if (scan.settled.good_size == file.size) return scan.settled;
    return with_fault(scan.settled, AOF_TORN,
                      scan.in_transaction ? "an unfinished transaction" : "an unfinished write");
}
