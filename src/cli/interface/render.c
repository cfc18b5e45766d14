#include "cli/interface/render.h"

#include <math.h>

#include "cli/terminal/console.h"
#include "cli/terminal/text.h"
#include "text/number.h"
#include "text/words.h"

static bool ends_line(struct slice text) { return text.size && text.data[text.size - 1] == '\n'; }

static bool is_map_value(const struct answer *whole, size_t index) {
    return whole->kind == ANSWER_MAP && index % 2;
}

/* For people */

static void write_human(struct buffer *out, const struct answer *answer, int indent);

static bool takes_many_lines(const struct answer *answer) {
    size_t per_line = answer->kind == ANSWER_MAP ? 2 : 1, count = answer->parts.count;
    return count > per_line || (count && takes_many_lines(answer_at(answer, count - 1)));
}

static void write_numbered(struct buffer *out, const struct answer *whole, int indent) {
    bool is_map = whole->kind == ANSWER_MAP;
    size_t step = is_map ? 2 : 1, count = whole->parts.count / step;
    const char *mark = is_map ? "#" : whole->kind == ANSWER_SET ? "~" : ")";
    int width = (int)UINT_SLICE(count).size, inner = indent + width + 2;
    if (!count) buffer_printf(out, "(empty %s)", is_map ? "hash" : *mark == '~' ? "set" : "array");
    for (size_t i = 0; i < count; i++) {
        if (i) buffer_printf(out, "\n%*s", indent, "");
        buffer_printf(out, "%*zu%s ", width, i + 1, mark);
        write_human(out, answer_at(whole, i * step), inner);
        if (!is_map) continue;
        const struct answer *value = answer_at(whole, i * step + 1);
        buffer_append(out, S(" => "));
        if (takes_many_lines(value)) buffer_printf(out, "\n%*s", inner, "");
        write_human(out, value, inner);
    }
}

static void write_labelled(struct buffer *out, const char *label, struct slice text) {
    buffer_printf(out, "(%s) ", label);
    text_line(out, text);
}

static void write_human(struct buffer *out, const struct answer *answer, int indent) {
    switch (answer->kind) {
    case ANSWER_NULL: buffer_append(out, S("(nil)")); break;
    case ANSWER_STATUS: text_line(out, answer->text); break;
    case ANSWER_STRING: text_quote(out, answer->text); break;
    case ANSWER_PROSE: text_lines(out, answer->text); break;
    case ANSWER_ERROR: write_labelled(out, "error", answer->text); break;
    case ANSWER_INTEGER: write_labelled(out, "integer", answer->text); break;
    case ANSWER_BIG_NUMBER: write_labelled(out, "big number", answer->text); break;
    case ANSWER_DOUBLE: write_labelled(out, "double", answer->text); break;
    case ANSWER_BOOLEAN: buffer_printf(out, "(%.*s)", SLICE_ARGS(answer->text)); break;
    default: write_numbered(out, answer, indent);
    }
}

/* For programs */

static void write_raw(struct buffer *out, const struct answer *answer, const char *separator) {
    if (answer->kind == ANSWER_BOOLEAN)
        write_human(out, answer, 0);
    else
        buffer_append(out, answer->text);
    if (answer->kind == ANSWER_ERROR) buffer_append_byte(out, '\n');
    for (size_t i = 0; i < answer->parts.count; i++) {
        if (i) buffer_append(out, slice_of(is_map_value(answer, i) ? " " : separator));
        write_raw(out, answer_at(answer, i), separator);
    }
}

static bool is_quoted(const struct answer *answer) {
    return answer->kind >= ANSWER_STATUS && answer->kind <= ANSWER_PROSE;
}

static void write_csv(struct buffer *out, const struct answer *answer) {
    if (answer->kind == ANSWER_NULL) buffer_append(out, S("NULL"));
    if (answer->kind == ANSWER_ERROR) buffer_append(out, S("ERROR,"));
    (is_quoted(answer) ? words_quote : text_line)(out, answer->text);
    for (size_t i = 0; i < answer->parts.count; i++) {
        if (i) buffer_append_byte(out, ',');
        write_csv(out, answer_at(answer, i));
    }
}

typedef void string_writer(struct buffer *out, struct slice bytes);

/* A JSON string of the ASCII that words_quote gives, so that no byte is lost. */
static void write_quoted_json_string(struct buffer *out, struct slice bytes) {
    struct buffer quoted = {0};
    words_quote(&quoted, bytes);
    buffer_append_byte(out, '"');
    for (size_t i = 1; i + 1 < quoted.size; i++) {
        if (quoted.data[i] == '"' || quoted.data[i] == '\\') buffer_append_byte(out, '\\');
        buffer_append_byte(out, quoted.data[i]);
    }
    buffer_append_byte(out, '"');
    buffer_free(&quoted);
}

static bool is_json_literal(const struct answer *answer) {
    double value;
    if (answer->kind != ANSWER_DOUBLE) return !is_quoted(answer);
    return number_parse_double(answer->text, &value) && isfinite(value);
}

static void write_json(struct buffer *out, const struct answer *answer, string_writer *string);

static void write_json_key(struct buffer *out, const struct answer *key, string_writer *string) {
    struct buffer text = {0};
    write_json(&text, key, string);
    (*text.data == '"' ? buffer_append : text_json)(out, buffer_slice(&text));
    buffer_free(&text);
}

static void write_json(struct buffer *out, const struct answer *answer, string_writer *string) {
    bool is_map = answer->kind == ANSWER_MAP;
    if (answer_has_parts(answer)) {
        buffer_append_byte(out, is_map ? '{' : '[');
        for (size_t i = 0; i < answer->parts.count; i++) {
            if (i) buffer_append_byte(out, is_map_value(answer, i) ? ':' : ',');
            (is_map && i % 2 == 0 ? write_json_key : write_json)(out, answer_at(answer, i), string);
        }
        buffer_append_byte(out, is_map ? '}' : ']');
    } else if (answer->kind == ANSWER_ERROR) {
        buffer_append(out, S("{\"error\":"));
        string(out, answer->text);
        buffer_append_byte(out, '}');
    } else if (answer->kind == ANSWER_NULL) {
        buffer_append(out, S("null"));
    } else {
        (is_json_literal(answer) ? text_line : string)(out, answer->text);
    }
}

void render(const struct answer *answer, const struct style *style) {
    struct buffer out = {0};
    switch (style->layout) {
    case LAYOUT_HUMAN: write_human(&out, answer, 0); break;
    case LAYOUT_RAW: write_raw(&out, answer, style->between_parts); break;
    case LAYOUT_CSV: write_csv(&out, answer); break;
    case LAYOUT_JSON: write_json(&out, answer, text_json); break;
    case LAYOUT_QUOTED_JSON: write_json(&out, answer, write_quoted_json_string); break;
    }
    if (answer->kind != ANSWER_PROSE || !ends_line(buffer_slice(&out)))
        buffer_append(&out, slice_of(style->layout == LAYOUT_RAW ? style->after_answer : "\n"));
    console_write(buffer_slice(&out));
    buffer_free(&out);
}

void render_monitored(const struct answer *answer, const struct style *style) {
    struct slice line = answer->text;
    const char *command = memmem(line.data, line.size, " \"", 2);
    struct slice origin = slice_head(line, command ? (size_t)(command - line.data) : 0);
    struct words words = {0};
    struct buffer readable = {0};
    if (style->layout == LAYOUT_HUMAN && command &&
        words_split(&words, slice_skip(line, origin.size))) {
        buffer_append(&readable, origin);
        for (size_t i = 0; i < words.list.count; i++) {
            buffer_append_byte(&readable, ' ');
            text_quote(&readable, words.list.items[i]);
        }
        line = buffer_slice(&readable);
    }
    struct answer shown = *answer;
    shown.text = line;
    render(&shown, style);
    words_free(&words);
    buffer_free(&readable);
}
