/* json_replies.h: the forms in which a JSON value is sent. */
#pragma once
#include "engine/registry/args.h"
#include "extensions/json/tree/value.h"
#include "formats/resp/reply.h"

enum json_format {
    JSON_AS_TEXT,
    JSON_EXPAND1, /* Null, booleans and numbers take RESP3's types. The others are text. */
    JSON_EXPAND,  /* All take RESP3's types. */
};

/* Reads the word after FORMAT, which commands spell differently for JSON_AS_TEXT. */
enum json_format json_args_format(struct args *args, const char *text_word);

#define JSON_FORMAT_NEEDS_RESP3 "ERR FORMAT argument is not supported on RESP2"

void json_reply_value(struct reply *reply, struct json_value value, enum json_format format);
void json_reply_resp(struct reply *reply, struct json_value value); /* In JSON.RESP's form. */
