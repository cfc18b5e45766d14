/* json_query.h: reads JSON documents from outside this folder, as an index does.
 *
 *     struct json_query *query = json_query_create(S("$.tags[*]"), NULL);
 *     json_query_visit(query, json_document_in(entry), add_tag, index);
 *
 * A visitor reads each match with tree/value.h, and gets its text from json_append_text.
 * Threads: a query never changes, so any number may use it. Hold the key's shard meanwhile. */
#pragma once
#include "extensions/json/text/printer.h"
#include "extensions/json/tree/value.h"

struct entry;
struct json_query;

/* The root of the key's document, or no value if it holds another type. Takes NULL. */
struct json_value json_document_in(const struct entry *entry);

/* Compiles a path of either kind. A bad one gives NULL, and an error line in `problem`, if any. */
struct json_query *json_query_create(struct slice path, struct buffer *problem);
void json_query_free(struct json_query *query); /* Takes NULL. */

bool json_query_is_plain(const struct json_query *query); /* It has one match at most. */

typedef bool json_visitor(struct json_value match, void *context); /* Returns whether to go on. */

/* Visits the matches in order. Fails, perhaps after some, if the path is too costly. */
bool json_query_visit(const struct json_query *query, struct json_value root, json_visitor *visit,
                      void *context);
