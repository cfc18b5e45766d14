/* libcurl.h: libcurl, loaded only by a server that has an etcd to talk to. It brings some thirty
 * other libraries, which would cost every other server megabytes. */
#pragma once
#include <curl/curl.h>

// clang-format off
#define CURL_CALLS(X) \
    X(global_init) X(easy_init) X(easy_cleanup) X(easy_setopt) X(easy_getinfo) X(easy_perform) \
    X(easy_strerror) X(slist_append) X(slist_free_all)
// clang-format on

#define CURL_POINTER(name) __typeof__(curl_##name) *name;
extern struct libcurl { CURL_CALLS(CURL_POINTER) } curl;

const char *libcurl_load(void); /* Once, at start. Returns NULL, or why it failed. */
