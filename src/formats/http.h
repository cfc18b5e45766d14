/* http.h: as much HTTP/1 as a scraper or a health check needs: one request, and one response.
 * Contract: parsing allocates nothing, and takes time in proportion to at most HTTP_HEAD_LIMIT. */
#pragma once
#include "memory/buffer.h"

enum { HTTP_HEAD_LIMIT = 8192 };

enum http_status {
    HTTP_INCOMPLETE,
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_BAD_METHOD = 405,
    HTTP_HEAD_TOO_LARGE = 431,
    HTTP_UNAVAILABLE = 503,
};

struct http_request {
    struct slice path; /* In the input, and without the query. */
    bool wants_body;   /* GET does, and HEAD does not. */
};

/* Reads the request that starts the input. Only HTTP_INCOMPLETE can change with more input. */
enum http_status http_parse(struct slice input, struct http_request *request);

/* The body is plain text, in the version that Prometheus reads. */
void http_respond(struct buffer *out, enum http_status status, struct slice body, bool with_body);
const char *http_reason(enum http_status status);
