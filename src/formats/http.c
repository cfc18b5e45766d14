#include "formats/http.h"

/* Removes a whole line, if there is one, and gives it without its ending. */
static bool take_line(struct slice *rest, struct slice *line) {
    size_t before = rest->size;
    *line = slice_split(rest, '\n');
    if (line->size == before) return false;
    if (line->size && line->data[line->size - 1] == '\r') line->size--;
    return true;
}

static enum http_status parse_first_line(struct slice line, struct http_request *request) {
    struct slice method = slice_split(&line, ' '), target = slice_split(&line, ' ');
    if (!slice_starts_with(target, S("/")) ||
        !(slice_equal(line, S("HTTP/1.1")) || slice_equal(line, S("HTTP/1.0"))))
        return HTTP_BAD_REQUEST;
    request->path = slice_split(&target, '?');
    request->wants_body = !slice_equal(method, S("HEAD"));
    return !request->wants_body || slice_equal(method, S("GET")) ? HTTP_OK : HTTP_BAD_METHOD;
}

enum http_status http_parse(struct slice input, struct http_request *request) {
    *request = (struct http_request){S(""), true};
    struct slice rest = slice_head(input, HTTP_HEAD_LIMIT), line;
    if (take_line(&rest, &line)) {
        enum http_status status = parse_first_line(line, request);
        if (status == HTTP_BAD_REQUEST) return status;
        while (take_line(&rest, &line))
            if (line.size == 0) return status;
    }
    return input.size < HTTP_HEAD_LIMIT ? HTTP_INCOMPLETE : HTTP_HEAD_TOO_LARGE;
}

const char *http_reason(enum http_status status) {
    switch (status) {
    case HTTP_OK: return "OK";
    case HTTP_FORBIDDEN: return "Forbidden";
    case HTTP_NOT_FOUND: return "Not Found";
    case HTTP_BAD_METHOD: return "Method Not Allowed";
    case HTTP_HEAD_TOO_LARGE: return "Request Header Fields Too Large";
    case HTTP_UNAVAILABLE: return "Service Unavailable";
    default: return "Bad Request";
    }
}

void http_respond(struct buffer *out, enum http_status status, struct slice body, bool with_body) {
    buffer_printf(out,
                  "HTTP/1.1 %d %s\r\n"
                  "Content-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
                  "Content-Length: %zu\r\n"
                  "Connection: close\r\n%s\r\n",
                  status, http_reason(status), body.size,
                  status == HTTP_BAD_METHOD ? "Allow: GET, HEAD\r\n" : "");
    if (with_body) buffer_append(out, body);
}
