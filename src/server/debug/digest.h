/* digest.h: DEBUG DIGEST's fingerprints, which do not depend on encodings or order. For the core
 * types they are Redis's, so that a copy can be compared with its source. */
#pragma once
#include "store/db.h"

struct digest {
    unsigned char bytes[20];
};

struct digest digest_of_value(const struct entry *entry);
struct digest digest_of_all(struct db *db); /* For the token's holder. */
