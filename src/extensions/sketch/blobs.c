#include "extensions/sketch/blobs.h"

struct blob *blob_try_create(struct slice bytes) {
    struct blob *blob = NULL;
    if (!blob_resize(&blob, bytes.size)) return NULL;
    if (bytes.data)
        blob_overwrite(&blob, 0, bytes);
    else
        memset(blob_edit(&blob, 0, bytes.size), 0, bytes.size);
    return blob;
}

void blob_overwrite(struct blob **handle, size_t offset, struct slice bytes) {
    ASSERT(offset + bytes.size <= blob_size(*handle));
    memcpy(blob_edit(handle, offset, bytes.size) + offset, bytes.data, bytes.size);
}

void blob_gather(const struct blob *blob, size_t size, struct buffer *out) {
    char scratch[BLOB_PIECE_SIZE];
    buffer_reserve(out, size);
    for (size_t at = 0; at < size; at += BLOB_PIECE_SIZE) {
        buffer_append(out, slice_head(blob_piece(blob, at, scratch), size - at));
        blob_mark_read(blob, at + BLOB_PIECE_SIZE);
    }
}
