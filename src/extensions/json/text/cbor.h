/* cbor.h: reads JSON values from CBOR (RFC 8949), as Redis 8.8 saves them.
 * An array of numbers of one type may be a tag and then their bytes, as in RFC 8746. */
#pragma once
#include "extensions/json/tree/builder.h"

/* Adds the bytes' one value to the builder. After a failure the builder is only to be freed. */
bool json_read_cbor(struct json_builder *builder, struct slice bytes);
