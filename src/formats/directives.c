#include "formats/directives.h"

/* A line ends with LF, CR LF or CR. */
static struct slice take_line(struct slice *rest) {
    size_t size = 0;
    while (size < rest->size && rest->data[size] != '\n' && rest->data[size] != '\r') size++;
    struct slice line = slice_head(*rest, size);
    *rest = slice_skip(*rest, size);
    if (slice_starts_with(*rest, S("\r"))) *rest = slice_skip(*rest, 1);
    if (slice_starts_with(*rest, S("\n"))) *rest = slice_skip(*rest, 1);
    return line;
}

static const char *split(struct words *words, struct slice line) {
    const struct slice byte_order_mark = S("\xef\xbb\xbf");
    if (memchr(line.data, '\0', line.size)) return "a NUL byte: save the file as UTF-8 text";
    if (slice_starts_with(line, byte_order_mark)) line = slice_skip(line, byte_order_mark.size);
    while (line.size && strchr(" \t", *line.data)) line = slice_skip(line, 1);
    if (slice_starts_with(line, S("#"))) line.size = 0;
    return words_split(words, line) ? NULL : "unbalanced quotes";
}

bool directives_next_line(struct directive_reader *reader) {
    if (reader->rest.size == 0) return false;
    reader->number++;
    reader->line = take_line(&reader->rest);
    reader->mistake = split(&reader->words, reader->line);
    if (reader->mistake) reader->words.list.count = 0;
    return true;
}

static bool is_flag(const char *argument) { return strncmp(argument, "--", 2) == 0; }

int directives_from_flag(int count, char *const *arguments, struct buffer *line) {
    const char *head = arguments[0] + (is_flag(arguments[0]) ? 2 : 0);
    buffer_append(line, slice_of(head));
    /* A first value may start with "--", unless it came inside the flag, as in "--port 7000". */
    bool is_save = slice_is(slice_of(head), "save");
    bool needs_value = !strchr(head, ' ') && !is_save;
    int taken = 1;
    for (; taken < count && (!is_flag(arguments[taken]) || (taken == 1 && needs_value)); taken++) {
        buffer_append_byte(line, ' ');
        words_quote(line, slice_of(arguments[taken]));
    }
    if (is_save && taken == 1) buffer_append(line, S(" \"\""));
    return taken;
}
