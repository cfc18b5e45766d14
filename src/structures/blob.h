/* blob.h: a run of bytes that its owner edits in place while others go on reading what it held.
 *
 *   A share keeps the whole blob as it is: the owner's next edit moves the owner to a copy.
 *   A twin is for a reader that takes long: an edit sets aside only the pages that it changes.
 *
 * Contract: bytes that only shares and twins still need are exempt from the memory limit.
 * Threads:  the owner does its own locking. Any thread may read and end a share or a twin. */
#pragma once
#include "base/slice.h"

struct blob;

/* For the owner */

struct blob *blob_create(struct slice bytes);
void blob_free(struct blob *blob); /* Takes NULL, and twins. */
struct slice blob_slice(const struct blob *blob);
size_t blob_memory(const struct blob *blob);
struct blob *blob_compact(struct blob *blob);

/* These two may move the blob. Resizing takes a handle to NULL, leaves new bytes for the caller to
 * fill, and fails, changing nothing, if the memory is not there. Editing returns the blob's first
 * byte, and allows writes to the `size` bytes at `offset`. */
bool blob_resize(struct blob **handle, size_t size);
char *blob_edit(struct blob **handle, size_t offset, size_t size);

/* For other readers */

struct blob *blob_share(struct blob *blob);
void blob_unshare(struct blob *share);
bool blob_is_orphan(const struct blob *share); /* Its owner has freed it or moved on. */

struct blob *blob_twin(struct blob *blob); /* One at a time. It has only a size and pieces. */

enum { BLOB_PIECE_SIZE = 64 * 1024 };

/* Each of these takes a blob or a twin. A piece starts at a multiple of its size, and may be put
 * together in `scratch`. */
size_t blob_size(const struct blob *blob);
struct slice blob_piece(const struct blob *blob, size_t offset, char scratch[BLOB_PIECE_SIZE]);
void blob_pass(const struct blob *blob,
               size_t offset); /* Its pieces so far will not be read again. */
