#include "extensions/json/text/printer.h"

#include <stdlib.h>

#include "extensions/json/text/characters.h"
#include "extensions/json/text/numeral.h"
#include "extensions/json/tree/packed.h"
#include "text/number.h"

enum { STRING_PIECE = 32 * 1024 }; /* The limit is checked after each. */

static bool may_go_on(struct json_printer *printer) {
    if (LIKELY(printer->out->size <= printer->limit)) return true;
    if (printer->drain) printer->drain(printer);
    printer->is_cut = !printer->drain;
    return !printer->is_cut;
}

/* Scalars */

static NOT_INLINE void print_escape(struct buffer *out, char byte) {
    static const char meanings[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    static const char hex[] = "0123456789abcdef";
    const char *meaning = memchr(meanings, byte, sizeof meanings - 1);
    if (meaning)
        buffer_append(out, (struct slice){(char[]){'\\', letters[meaning - meanings]}, 2});
    else
        buffer_append(
            out, (struct slice){(char[]){'\\', 'u', '0', '0', hex[byte >> 4], hex[byte & 15]}, 6});
}

static void print_characters(struct buffer *out, struct slice string) {
    const char *at = string.data, *end = at + string.size;
    for (;;) {
        const char *special = json_skip_plain(at, end, &(bool){false});
        buffer_append(out, (struct slice){at, (size_t)(special - at)});
        if (special == end) return;
        print_escape(out, *special);
        at = special + 1;
    }
}

static void print_string(struct json_printer *printer, struct slice string) {
    buffer_append_byte(printer->out, '"');
    for (; UNLIKELY(string.size > STRING_PIECE); string = slice_skip(string, STRING_PIECE)) {
        print_characters(printer->out, slice_head(string, STRING_PIECE));
        if (!may_go_on(printer)) return;
    }
    print_characters(printer->out, string);
    buffer_append_byte(printer->out, '"');
}

static void print_integer(struct buffer *out, __int128_t integer) {
    char *room = buffer_reserve(out, INT_TEXT_LIMIT);
    out->size += integer < 0 ? number_format_int(room, (int64_t)integer).size
                             : number_format_uint(room, (uint64_t)integer).size;
}

/* A packed decimal has fewer than 16 digits, so they are already the shortest. */
static struct numeral numeral_in(struct json_value real) {
    if (!packed_is_decimal(real.at)) return numeral_of(packed_get_real(real.at));
    struct packed_decimal decimal = packed_get_decimal(real.at);
    return (struct numeral){llabs(decimal.digits), -(int64_t)decimal.scale, decimal.digits < 0};
}

static void print_real(struct buffer *out, struct json_value real) {
    char *room = buffer_reserve(out, NUMERAL_TEXT_LIMIT);
    out->size += numeral_format(room, numeral_in(real));
}

void json_print_null(struct json_printer *printer) { buffer_append(printer->out, S("null")); }

/* Containers */

static void print_layout(struct json_printer *printer, struct slice text) {
    if (text.size && may_go_on(printer)) buffer_append(printer->out, text);
}

static NOT_INLINE void start_line(struct json_printer *printer) {
    print_layout(printer, printer->layout->newline);
    for (unsigned i = 0; i < printer->depth; i++) print_layout(printer, printer->layout->indent);
}

void json_print_open(struct json_printer *printer, enum json_kind kind) {
    buffer_append_byte(printer->out, kind == JSON_KIND_OBJECT ? '{' : '[');
    printer->depth++;
    printer->is_first = true;
}

void json_print_element(struct json_printer *printer) {
    if (!printer->is_first) buffer_append_byte(printer->out, ',');
    printer->is_first = false;
    if (printer->layout) start_line(printer);
}

void json_print_name(struct json_printer *printer, struct slice name) {
    json_print_element(printer);
    print_string(printer, name);
    buffer_append_byte(printer->out, ':');
    if (printer->layout) print_layout(printer, printer->layout->space);
}

void json_print_close(struct json_printer *printer, enum json_kind kind) {
    printer->depth--;
    if (printer->layout && !printer->is_first) start_line(printer);
    printer->is_first = false;
    buffer_append_byte(printer->out, kind == JSON_KIND_OBJECT ? '}' : ']');
}

static void print_container(struct json_printer *printer, struct json_value container,
                            enum json_kind kind) {
    json_print_open(printer, kind);
    for (struct json_walk walk = json_walk_of(container); json_walk_next(&walk);) {
        kind == JSON_KIND_OBJECT ? json_print_name(printer, walk.name)
                                 : json_print_element(printer);
        json_print(printer, walk.value);
        if (printer->is_cut) break;
    }
    json_print_close(printer, kind);
}

void json_print(struct json_printer *printer, struct json_value value) {
    if (!may_go_on(printer)) return;
    enum json_kind kind = json_kind_of(value);
    switch (kind) {
    case JSON_KIND_NULL: json_print_null(printer); break;
    case JSON_KIND_BOOLEAN:
        buffer_append(printer->out, json_boolean_of(value) ? S("true") : S("false"));
        break;
    case JSON_KIND_INTEGER: print_integer(printer->out, packed_get_integer(value.at)); break;
    case JSON_KIND_REAL: print_real(printer->out, value); break;
    case JSON_KIND_STRING: print_string(printer, packed_string(value.at)); break;
    case JSON_KIND_ARRAY:
    case JSON_KIND_OBJECT: print_container(printer, value, kind); break;
    }
}

void json_append_text(struct buffer *out, struct json_value value) {
    json_print(&(struct json_printer){out, .limit = SIZE_MAX}, value);
}
