#include "cluster/etcd/libcurl.h"

#include <dlfcn.h>

struct libcurl curl;

const char *libcurl_load(void) {
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
    if (!library) return dlerror();
#define FIND(name) curl.name = dlsym(library, "curl_" #name);
    CURL_CALLS(FIND)
    CURLcode code = curl.global_init(CURL_GLOBAL_DEFAULT);
    return code ? curl.easy_strerror(code) : NULL;
}
