/* string.h: a string that is large or is edited in place. Others lie inside their store entry. */
#pragma once
#include "types/value.h"

extern const struct value_ops string_ops;

struct string string_create(struct slice bytes);
void string_free(struct string *string);
struct slice string_slice(const struct string *string);

/* Each returns the string's first byte, and may move the string, which must not be a zeroed handle.
 * The first allows writes to the `size` bytes at `offset`, and the second to any. */
char *string_edit(struct string *string, size_t offset, size_t size);
char *string_bytes(struct string *string);

/* Cuts the string or pads it with zeros. Fails, changing nothing, if the memory is not there. */
bool string_resize(struct string *string, size_t size);

/* Like string_resize, for a caller that will itself fill in every new byte. */
bool string_resize_unfilled(struct string *string, size_t size);
