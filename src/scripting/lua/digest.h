/* digest.h: SHA-1 in hexadecimal, by which scripts are named. */
#pragma once
#include "base/slice.h"

enum { DIGEST_SIZE = 40 };

struct slice digest_of(struct slice bytes, char out[DIGEST_SIZE]);
