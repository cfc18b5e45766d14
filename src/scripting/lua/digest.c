#include "scripting/lua/digest.h"

#include <openssl/sha.h>

#include "base/macros.h"

struct slice digest_of(struct slice bytes, char out[DIGEST_SIZE]) {
    unsigned char sum[SHA_DIGEST_LENGTH];
    REQUIRE(SHA1((const unsigned char *)bytes.data, bytes.size, sum));
    for (size_t i = 0; i < DIGEST_SIZE; i++)
        out[i] = "0123456789abcdef"[i % 2 ? sum[i / 2] % 16 : sum[i / 2] / 16];
    return (struct slice){out, DIGEST_SIZE};
}
