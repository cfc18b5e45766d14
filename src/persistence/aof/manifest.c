#include "persistence/aof/manifest.h"

#include <inttypes.h>
#include <limits.h>

#include "persistence/aof/aof_format.h"
#include "structures/tables/map.h"

void manifest_add(struct manifest *manifest, enum part_kind kind, struct slice name,
                  int64_t sequence) {
    ASSERT(kind != PART_BASE || manifest_next_sequence(manifest, PART_BASE) == 1);
    struct log_part part = {memory_copy_text(name), sequence, kind};
    VECTOR_PUSH(&manifest->parts, part);
    if (kind == PART_INCREMENT) return;
    struct log_part *parts = manifest->parts.items;
    memmove(parts + 1, parts, (manifest->parts.count - 1) * sizeof part);
    parts[0] = part;
}

bool manifest_lists(const struct manifest *manifest, struct slice name) {
    for (size_t i = 0; i < manifest->parts.count; i++)
        if (slice_equal(slice_of(manifest->parts.items[i].name), name)) return true;
    return false;
}

int64_t manifest_next_sequence(const struct manifest *manifest, enum part_kind kind) {
    if (manifest->parts.count == 0) return 1;
    const struct log_part *part =
        &manifest->parts.items[kind == PART_BASE ? 0 : manifest->parts.count - 1];
    return part->kind == kind ? part->sequence + 1 : 1;
}

void manifest_clear(struct manifest *manifest) {
    for (size_t i = 0; i < manifest->parts.count; i++) memory_free(manifest->parts.items[i].name);
    VECTOR_FREE(&manifest->parts);
}

/* Reading */

static struct slice field_of(const slice_vector *words, const char *name) {
    for (size_t i = 0; i + 1 < words->count; i += 2)
        if (slice_is(words->items[i], name)) return words->items[i + 1];
    return S("");
}

static bool is_file_name(struct slice name) {
    return name.size > 0 && name.size <= NAME_MAX && !memchr(name.data, '/', name.size) &&
           !memchr(name.data, '\0', name.size);
}

static const char *add_line(struct manifest *manifest, const slice_vector *words,
                            struct map *names) {
    struct slice name = field_of(words, "file"), type = field_of(words, "type");
    int64_t sequence;
    if (words->count % 2 || !number_parse_int(field_of(words, "seq"), &sequence) || sequence < 1 ||
        sequence > INT64_MAX / 2)
        return "a line is malformed";
    if (!is_file_name(name)) return "a line has no plain file name";
    if (slice_equal(type, S("h"))) return NULL; /* History, which only waits to be deleted. */
    if (map_get(names, name)) return "a file is listed twice";
    map_add(names, name, 1);

    bool is_base = slice_equal(type, S("b"));
    if (!is_base && !slice_equal(type, S("i"))) return "a file has an unknown type";
    enum part_kind kind = is_base ? PART_BASE : PART_INCREMENT;
    int64_t next = manifest_next_sequence(manifest, kind);
    if (is_base && next > 1) return "there are two base files";
    if (sequence < next) return "the files are out of order";
    manifest_add(manifest, kind, name, sequence);
    return NULL;
}

static bool breaks_its_seal(struct slice text) {
    const char *newline = memmem(text.data, text.size, "\n#SUM:", strlen("\n#SUM:"));
    if (!newline) return false;
    struct buffer sealed = {0};
    buffer_append(&sealed, slice_head(text, (size_t)(newline + 1 - text.data)));
    aof_seal(&sealed);
    bool matches = slice_equal(buffer_slice(&sealed), text);
    buffer_free(&sealed);
    return !matches;
}

const char *manifest_parse(struct manifest *manifest, struct slice text) {
    if (breaks_its_seal(text))
        return "it does not match its checksum; if its lines are right, delete the #SUM line";
    if (text.size && text.data[text.size - 1] != '\n') return "its last line is unfinished";
    struct manifest parsed = {0};
    struct words words = {0};
    struct map names = {0};
    const char *fault = NULL;
    while (text.size && !fault) {
        struct slice line = slice_split(&text, '\n');
        if (slice_starts_with(line, S("#"))) continue;
        if (!words_split(&words, line))
            fault = "a line has unbalanced quotes";
        else if (words.list.count)
            fault = add_line(&parsed, &words.list, &names);
    }
    words_free(&words);
    map_clear(&names, NULL);
    if (!fault && parsed.parts.count == 0) fault = "it lists no files";
    manifest_clear(fault ? &parsed : manifest);
    if (!fault) *manifest = parsed;
    return fault;
}

/* Writing */

static bool needs_quotes(const char *name) {
    for (; *name; name++)
        if (*name <= ' ' || *name > '~' || strchr("\"'\\", *name)) return true;
    return false;
}

void manifest_format(const struct manifest *manifest, struct buffer *out) {
    ASSERT(out->size == 0);
    for (size_t i = 0; i < manifest->parts.count; i++) {
        const struct log_part *part = &manifest->parts.items[i];
        buffer_append(out, S("file "));
        (needs_quotes(part->name) ? words_quote : buffer_append)(out, slice_of(part->name));
        buffer_printf(out, " seq %" PRId64 " type %c\n", part->sequence,
                      part->kind == PART_BASE ? 'b' : 'i');
    }
    aof_seal(out);
}
