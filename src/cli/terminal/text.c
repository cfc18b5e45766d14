#include "cli/terminal/text.h"

#include <wchar.h>
#include <wctype.h>

enum { NOT_UTF8 = -1, LAST_BASIC = 0xffff, LAST_UNICODE = 0x10ffff };

struct character {
    wchar_t code;
    struct slice bytes;
};

static struct character take_character(struct slice *rest) {
    wchar_t code = (unsigned char)*rest->data;
    size_t size = code < 0x80 ? 1 : mbrtowc(&code, rest->data, rest->size, &(mbstate_t){0});
    if (size > rest->size || code > LAST_UNICODE) code = NOT_UTF8, size = 1;
    struct character character = {code, slice_head(*rest, size)};
    *rest = slice_skip(*rest, size);
    return character;
}

/* Invisible and bidirectional-control characters are escaped: they make different keys look
 * alike. */
static bool is_readable(wchar_t code) {
    bool deceives = code == 0x200b || code == 0x200e || code == 0x200f || code == 0xfeff ||
                    (code >= 0x202a && code <= 0x202e) || (code >= 0x2060 && code <= 0x2069);
    return code != NOT_UTF8 && iswprint((wint_t)code) && !deceives;
}

static bool is_among(wchar_t code, const wchar_t *codes) { return code && wcschr(codes, code); }

static char letter_for(wchar_t code) {
    static const wchar_t codes[] = L"\n\r\t\b\a\"\\";
    return "nrtba\"\\"[wcschr(codes, code) - codes];
}

static void write_escaped(struct buffer *out, struct character character) {
    if (is_among(character.code, L"\n\r\t\b\a\"\\"))
        buffer_printf(out, "\\%c", letter_for(character.code));
    else
        for (size_t i = 0; i < character.bytes.size; i++)
            buffer_printf(out, "\\x%02x", (unsigned char)character.bytes.data[i]);
}

static void write_text(struct buffer *out, struct slice rest, const wchar_t *also_escaped,
                       const wchar_t *also_kept) {
    while (rest.size) {
        struct character next = take_character(&rest);
        if (is_readable(next.code) ? !is_among(next.code, also_escaped)
                                   : is_among(next.code, also_kept))
            buffer_append(out, next.bytes);
        else
            write_escaped(out, next);
    }
}

void text_quote(struct buffer *out, struct slice bytes) {
    buffer_append_byte(out, '"');
    write_text(out, bytes, L"\"\\", L"");
    buffer_append_byte(out, '"');
}

void text_line(struct buffer *out, struct slice bytes) { write_text(out, bytes, L"", L""); }

/* A carriage return on its own could overwrite what has been shown. */
void text_lines(struct buffer *out, struct slice bytes) {
    for (const char *end; (end = memmem(bytes.data, bytes.size, "\r\n", 2));) {
        size_t size = (size_t)(end - bytes.data);
        write_text(out, slice_head(bytes, size), L"", L"\n\t");
        buffer_append(out, S("\r\n"));
        bytes = slice_skip(bytes, size + 2);
    }
    write_text(out, bytes, L"", L"\n\t");
}

void text_json(struct buffer *out, struct slice bytes) {
    buffer_append_byte(out, '"');
    while (bytes.size) {
        struct character next = take_character(&bytes);
        if (next.code == NOT_UTF8)
            buffer_append(out, S("\\ufffd"));
        else if (is_among(next.code, L"\n\r\t\b\"\\"))
            write_escaped(out, next);
        else if (is_readable(next.code) || next.code > LAST_BASIC)
            buffer_append(out, next.bytes);
        else
            buffer_printf(out, "\\u%04x", (unsigned)next.code);
    }
    buffer_append_byte(out, '"');
}

struct slice text_without_bom(struct slice file) {
    const struct slice mark = S("\xef\xbb\xbf");
    return slice_starts_with(file, mark) ? slice_skip(file, mark.size) : file;
}
