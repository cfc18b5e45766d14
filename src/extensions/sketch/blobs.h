/* blobs.h: sketches keep their arrays in blobs, whose twins share pages. These are the few calls
 * that they need besides those of blob.h. */
#pragma once
#include "memory/buffer.h"
#include "structures/blob.h"

/* Each returns NULL if memory is short. Bytes whose `data` is NULL stand for that many zeros. */
struct blob *blob_try_create(struct slice bytes);
static inline struct blob *blob_try_zeros(size_t size) {
    return blob_try_create((struct slice){NULL, size});
}

static inline struct blob *blob_copy(const struct blob *blob) {
    return blob_create(blob_slice(blob));
}

void blob_overwrite(struct blob **handle, size_t offset, struct slice bytes);

/* Appends the first `size` bytes of a blob, or of a twin that is not read again. */
void blob_gather(const struct blob *blob, size_t size, struct buffer *out);

/* For `blocks` in value_ops: a large array takes as long to free as many small ones. */
static inline size_t blocks_in_bytes(size_t size) { return size / BLOB_PIECE_SIZE; }
