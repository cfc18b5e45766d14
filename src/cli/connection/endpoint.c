#include "cli/connection/endpoint.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "cli/terminal/console.h"
#include "text/number.h"

/* It never quotes the URI, which may hold a password. */
static bool reject(const char *fault) { return console_complain("Bad URI: %s", fault); }

/* Ends `text` at a separator that was found in it, and returns what followed. */
static char *cut_at(char *separator) {
    if (!separator) return NULL;
    *separator = '\0';
    return separator + 1;
}

static bool decode(char *text, struct slice *decoded) {
    size_t size = 0;
    for (const char *next = text; *next; next++) {
        char byte = *next;
        if (byte == '%') {
            if (!isxdigit((unsigned char)next[1]) || !isxdigit((unsigned char)next[2]))
                return reject("a % must be followed by two hexadecimal digits");
            byte = (char)strtol((char[]){next[1], next[2], '\0'}, NULL, 16);
            next += 2;
        }
        text[size++] = byte;
    }
    if (size) *decoded = (struct slice){text, size};
    return true;
}

static bool read_credentials(struct endpoint *endpoint, char *text) {
    char *password = cut_at(strchr(text, ':'));
    if (!password) return decode(text, &endpoint->password);
    return decode(text, &endpoint->user) && decode(password, &endpoint->password);
}

static bool read_number(const char *text, int64_t least, int64_t most, int64_t *number) {
    return !text || !*text ||
           (number_parse_int(slice_of(text), number) && *number >= least && *number <= most);
}

static bool read_address(struct endpoint *endpoint, char *host) {
    char *after_host = *host == '[' ? cut_at(strchr(++host, ']')) : host;
    if (!after_host) return reject("an IPv6 address lacks its ]");
    const char *port = cut_at(strchr(after_host, ':'));
    if (*host) endpoint->host = host;
    return read_number(port, 1, UINT16_MAX, &endpoint->port) ||
           reject("the port must be a number from 1 to 65535");
}

bool endpoint_read_uri(struct endpoint *endpoint, char *uri) {
    char *rest = strstr(uri, "://");
    struct slice scheme = {uri, rest ? (size_t)(rest - uri) : 0};
    bool is_secure = slice_is(scheme, "rediss") || slice_is(scheme, "valkeys");
    if (!is_secure && !slice_is(scheme, "redis") && !slice_is(scheme, "valkey"))
        return reject("it must start with redis:// or rediss://");
    endpoint->tls.is_wanted |= is_secure;
    rest += strlen("://");

    char *address = cut_at(strrchr(rest, '@'));
    if (address && !read_credentials(endpoint, rest)) return false;
    if (!address) address = rest;
    if (!read_number(cut_at(strchr(address, '/')), 0, INT32_MAX, &endpoint->database))
        return reject("only a database's number may follow the host");
    return read_address(endpoint, address);
}

bool endpoint_split_address(struct slice address, struct slice *host, int64_t *port) {
    const char *colon = memrchr(address.data, ':', address.size);
    if (!colon) return false;
    *host = slice_head(address, (size_t)(colon - address.data));
    struct slice digits = slice_skip(address, host->size + 1);
    if (slice_starts_with(*host, S("[")) && colon[-1] == ']')
        *host = (struct slice){host->data + 1, host->size - 2};
    return number_parse_int(digits, port) && *port >= 1 && *port <= UINT16_MAX;
}

void endpoint_describe(const struct endpoint *endpoint, struct buffer *out) {
    if (endpoint->socket_path)
        buffer_printf(out, "%s", endpoint->socket_path);
    else if (strchr(endpoint->host, ':'))
        buffer_printf(out, "[%s]:%" PRId64, endpoint->host, endpoint->port);
    else
        buffer_printf(out, "%s:%" PRId64, endpoint->host, endpoint->port);
}
