/* Changes a sequence of commands by words and lines, since few changes to its bytes leave a command
 * that gets past its parser. New lines follow the syntax in the command table. */
#include <ctype.h>

#include "base/rng.h"
#include "engine/registry/registry.h"
#include "text/words.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t max_size, unsigned seed);

static const char edge_words[] =
    "0 1 2 3 -1 -2 64 65535 2147483647 2147483648 -2147483649 4294967296 4611686018427387904 "
    "9223372036854775807 9223372036854775806 -9223372036854775807 -9223372036854775808 "
    "18446744073709551615 2000000000 2000000000000 2000000000001 0.5 -0 1e308 -1e308 5e-324 1e19 "
    "inf -inf nan (1 [a - + * $ > ~ 0-1 1-* 18446744073709551615-18446744073709551615 i64 u63 #1 "
    "\"\" \"\\r\\n\" \"\\x00\" abcdefghijklmnopqrstuvwxyz";

static struct rng rng;

static bool one_in(unsigned odds) { return rng_below(&rng, odds) == 0; }

/* The part between two separators that a random byte lies in. */
static struct slice any_part(struct slice text, int (*separates)(int c)) {
    size_t start = rng_below(&rng, text.size + 1), end = start;
    while (start > 0 && !separates((uint8_t)text.data[start - 1])) start--;
    while (end < text.size && !separates((uint8_t)text.data[end])) end++;
    return (struct slice){text.data + start, end - start};
}

static int is_newline(int c) { return c == '\n'; }

static struct slice any_line(struct slice text) { return any_part(text, is_newline); }

static struct slice any_key(struct slice text) {
    struct slice line = any_line(text);
    slice_split(&line, ' ');
    return line.size ? slice_split(&line, ' ') : S("k");
}

/* Small numbers fit most places, because the seeds use them as members, ids and names too. */
static struct slice any_word(struct slice text) {
    if (one_in(2)) return (struct slice){&"01111223"[rng_below(&rng, 8)], 1};
    if (one_in(4)) return any_part(text, isspace);
    struct slice rest = slice_of(edge_words), chosen = rest;
    for (unsigned seen = 1; rest.size; seen++) {
        struct slice word = slice_split(&rest, ' ');
        if (one_in(seen)) chosen = word;
    }
    return chosen;
}

static void write_word(struct buffer *out, struct slice term, struct slice text) {
    bool is_key =
        slice_is(term, "key") || slice_is(term, "source") || slice_is(term, "destination");
    buffer_append_byte(out, ' ');
    buffer_append(out, isupper(*term.data) ? term : is_key ? any_key(text) : any_word(text));
}

/* Consumes syntax up to the bracket that closes it, and writes one of its alternatives. */
static void expand(struct buffer *out, const char **syntax, struct slice text) {
    size_t start = out->size, chosen_end = start;
    for (unsigned alternatives = 1;;) {
        size_t size = strcspn(*syntax, "[]<>| "), mark = out->size;
        struct slice term = {*syntax, size};
        if (size && !slice_is(term, "...")) write_word(out, term, text);
        *syntax += size;
        char sign = **syntax;
        *syntax += sign != '\0';
        if (sign == '[' || sign == '<') expand(out, syntax, text);
        if (sign == '[' && one_in(2)) out->size = mark;
        if (!strchr("|]>", sign)) continue;
        if (one_in(alternatives++)) {
            memmove(out->data + start, out->data + chosen_end, out->size - chosen_end);
            chosen_end = start + out->size - chosen_end;
        }
        out->size = chosen_end;
        if (sign != '|') return;
    }
}

/* Most often one that suits the keys of some line, since any other would only get WRONGTYPE. */
static const struct known_command *any_command(struct slice text) {
    enum { TRIES = 100, TOO_COMMON = ACL_READ | ACL_WRITE | ACL_FAST | ACL_SLOW | ACL_BLOCKING };
    struct slice line = any_line(text), name = slice_split(&line, ' ');
    const struct known_command *model = registry_find(name), *command;
    uint64_t family = !model || one_in(5) ? ~0ull : one_in(8) ? ACL_KEYSPACE : model->categories;
    int tries = 0;
    do command = registry_at(rng_below(&rng, registry_count()));
    while (!(command->categories & family & ~TOO_COMMON) && ++tries < TRIES);
    return command;
}

static void write_new_line(struct buffer *out, struct slice text) {
    static const char *const for_the_rig[] = {
        "AS 0",    "AS 1",  "AS 2", "LATER 2",          "SWEEP 9000",
        "HELLO 3", "MULTI", "EXEC", "LATER 4000000000", "TIMES 9"};
    if (one_in(12)) {
        buffer_append(out, slice_of(for_the_rig[rng_below(&rng, COUNT_OF(for_the_rig))]));
        return;
    }
    const struct known_command *command = any_command(text);
    if (command->parent) buffer_printf(out, "%s ", command->parent->row.name);
    buffer_append(out, slice_of(command->row.name));
    expand(out, &(const char *){command->row.syntax ? command->row.syntax : ""}, text);
}

/* Writes the text with a part of it replaced, if that fits. Returns the size. */
static size_t splice(char *out, size_t max_size, struct slice text, struct slice part,
                     struct slice replacement) {
    size_t before = (size_t)(part.data - text.data), after = text.size - before - part.size;
    if (before + replacement.size + after > max_size) return 0;
    memmove(out, text.data, before);
    memmove(out + before + replacement.size, part.data + part.size, after);
    memcpy(out + before, replacement.data, replacement.size);
    return before + replacement.size + after;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    rng = rng_create(seed);
    if (one_in(5)) return LLVMFuzzerMutate(data, size, max_size);
    struct slice text = {(char *)data, size}, part = any_line(text);
    struct buffer replacement = {0};
    if (one_in(2)) {
        part = any_part(part, isspace);
        if (one_in(6)) buffer_printf(&replacement, "%.*s ", SLICE_ARGS(part));
        buffer_append(&replacement, one_in(8) ? any_key(text) : any_word(text));
    } else if (!one_in(6)) { /* Or else the line goes. */
        buffer_append(&replacement, part);
        buffer_append_byte(&replacement, '\n');
        if (one_in(4))
            buffer_append(&replacement, any_line(text));
        else
            write_new_line(&replacement, text);
    }
    size_t new_size = splice((char *)data, max_size, text, part, buffer_slice(&replacement));
    buffer_free(&replacement);
    return new_size ? new_size : LLVMFuzzerMutate(data, size, max_size);
}

/* Puts the end of the other sequence in the place of a line. */
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t max_size, unsigned seed) {
    rng = rng_create(seed);
    struct slice text = {(const char *)data, size}, lines = {(const char *)other, other_size};
    lines = slice_skip(lines, (size_t)(any_line(lines).data - lines.data));
    return splice((char *)out, max_size, text, any_line(text), lines);
}
