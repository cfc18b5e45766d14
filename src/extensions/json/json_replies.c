#include "extensions/json/json_replies.h"

#include "extensions/json/text/printer.h"
#include "text/number.h"

enum json_format json_args_format(struct args *args, const char *text_word) {
    if (!args_left(args)) args_reject(args, ERR_ARITY);
    int format = ARGS_PICK(args, text_word, "EXPAND1", "EXPAND");
    if (format < 0) args_fail(args, "ERR wrong reply format");
    return format < 0 ? JSON_AS_TEXT : format;
}

static void reply_as_text(struct reply *reply, struct json_value value) {
    struct buffer text = {0};
    json_append_text(&text, value);
    reply_string(reply, buffer_slice(&text));
    buffer_free(&text);
}

/* RESP's integers are signed. */
static void reply_integer(struct reply *reply, __int128_t integer) {
    if (integer > INT64_MAX)
        reply_decimal(reply, UINT_SLICE((uint64_t)integer));
    else
        reply_int(reply, (int64_t)integer);
}

static void reply_scalar(struct reply *reply, struct json_value value) {
    switch (json_kind_of(value)) {
    case JSON_KIND_BOOLEAN: reply_bool(reply, json_boolean_of(value)); break;
    case JSON_KIND_INTEGER: reply_integer(reply, json_integer_of(value)); break;
    case JSON_KIND_REAL: reply_double(reply, json_number_of(value)); break;
    case JSON_KIND_STRING: reply_string(reply, json_string_of(value)); break;
    default: reply_null(reply);
    }
}

void json_reply_value(struct reply *reply, struct json_value value, enum json_format format) {
    enum json_kind kind = json_kind_of(value);
    if (format == JSON_AS_TEXT || (format == JSON_EXPAND1 && kind >= JSON_KIND_STRING)) {
        reply_as_text(reply, value);
    } else if (!json_kind_is_container(kind)) {
        reply_scalar(reply, value);
    } else {
        (kind == JSON_KIND_OBJECT ? reply_map : reply_array)(reply, json_length_of(value));
        for (struct json_walk walk = json_walk_of(value); json_walk_next(&walk);) {
            if (kind == JSON_KIND_OBJECT) reply_string(reply, walk.name);
            json_reply_value(reply, walk.value, format);
        }
    }
}

void json_reply_resp(struct reply *reply, struct json_value value) {
    enum json_kind kind = json_kind_of(value);
    if (kind == JSON_KIND_BOOLEAN) {
        reply_simple(reply, json_boolean_of(value) ? "true" : "false");
    } else if (!json_kind_is_container(kind)) {
        reply_scalar(reply, value);
    } else {
        bool is_object = kind == JSON_KIND_OBJECT;
        reply_array(reply, 1 + json_length_of(value) * (1 + is_object));
        reply_simple(reply, is_object ? "{" : "[");
        for (struct json_walk walk = json_walk_of(value); json_walk_next(&walk);) {
            if (is_object) reply_string(reply, walk.name);
            json_reply_resp(reply, walk.value);
        }
    }
}
