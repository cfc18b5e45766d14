#include "text/words.h"

#include <ctype.h>
#include <stdlib.h>

static const char escape_letters[] = "nrtba", escaped_bytes[] = "\n\r\t\b\a";

static bool is_space(char c) { return isspace((unsigned char)c); }
static bool is_hex(char c) { return isxdigit((unsigned char)c); }

static char take(struct slice *rest) {
    rest->size--;
    return *rest->data++;
}

/* Reads what follows a backslash inside double quotes. */
static char take_escape(struct slice *rest) {
    char c = take(rest);
    if (c == 'x' && rest->size >= 2 && is_hex(rest->data[0]) && is_hex(rest->data[1])) {
        char digits[] = {rest->data[0], rest->data[1], '\0'};
        *rest = slice_skip(*rest, 2);
        return (char)strtol(digits, NULL, 16);
    }
    const char *letter = c ? strchr(escape_letters, c) : NULL;
    return (char)(letter ? escaped_bytes[letter - escape_letters] : c);
}

/* The closing quote must end the word. */
static bool take_quoted(struct slice *rest, char quote, struct buffer *out) {
    while (rest->size) {
        char c = take(rest);
        if (c == quote) return rest->size == 0 || is_space(*rest->data);
        if (c == '\\' && rest->size && quote == '"')
            c = take_escape(rest);
        else if (c == '\\' && rest->size && *rest->data == '\'')
            c = take(rest);
        buffer_append_byte(out, c);
    }
    return false;
}

static bool take_word(struct slice *rest, struct buffer *out) {
    while (rest->size && !is_space(*rest->data)) {
        char c = take(rest);
        if (c == '"' || c == '\'') return take_quoted(rest, c, out);
        buffer_append_byte(out, c);
    }
    return true;
}

bool words_split(struct words *words, struct slice line) {
    words->list.count = words->bytes.size = 0;
    buffer_reserve(&words->bytes, line.size + 1); /* So that the bytes never move. */
    for (;;) {
        while (line.size && is_space(*line.data)) take(&line);
        if (line.size == 0) return true;
        size_t start = words->bytes.size;
        if (!take_word(&line, &words->bytes)) return false;
        VECTOR_PUSH(&words->list, slice_skip(buffer_slice(&words->bytes), start));
    }
}

void words_free(struct words *words) {
    VECTOR_FREE(&words->list);
    buffer_free(&words->bytes);
}

void words_quote(struct buffer *out, struct slice word) {
    buffer_append_byte(out, '"');
    for (size_t i = 0; i < word.size; i++) {
        char c = word.data[i];
        const char *special = c ? strchr(escaped_bytes, c) : NULL;
        if (c == '"' || c == '\\')
            buffer_printf(out, "\\%c", c);
        else if (special)
            buffer_printf(out, "\\%c", escape_letters[special - escaped_bytes]);
        else if (c >= ' ' && c <= '~')
            buffer_append_byte(out, c);
        else
            buffer_printf(out, "\\x%02x", (unsigned char)c);
    }
    buffer_append_byte(out, '"');
}

struct slice *words_copy(const struct slice *words, size_t count) {
    return words_copy_to(memory_alloc(words_copy_size(words, count)), words, count);
}

size_t words_copy_size(const struct slice *words, size_t count) {
    size_t size = count * sizeof *words;
    for (size_t i = 0; i < count; i++) size += words[i].size;
    return size;
}

struct slice *words_copy_to(void *block, const struct slice *words, size_t count) {
    struct slice *copies = block;
    char *bytes = (char *)(copies + count);
    for (size_t i = 0; i < count; i++) {
        copies[i] = (struct slice){memcpy(bytes, words[i].data, words[i].size), words[i].size};
        bytes += words[i].size;
    }
    return copies;
}
