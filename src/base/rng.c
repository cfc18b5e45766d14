#include "base/rng.h"

#include <sys/random.h>

#include "base/macros.h"

struct rng *rng_of_thread(void) {
    static _Thread_local struct rng rng;
    if (UNLIKELY(rng.state == 0)) rng_secure_bytes(&rng.state, sizeof rng.state);
    return &rng;
}

void rng_secure_bytes(void *bytes, size_t size) {
    REQUIRE(getrandom(bytes, size, 0) == (ssize_t)size);
}

void rng_secure_hex(char *text, size_t digits) {
    rng_secure_bytes(text, digits);
    for (size_t i = 0; i < digits; i++) text[i] = "0123456789abcdef"[text[i] & 0xf];
    text[digits] = '\0';
}
