/* blob.h: a byte array with copy-on-write, so that its owner can edit it while others read it.
 *
 *   A share is a reference to the whole blob: the owner's next edit copies all of it.
 *   A twin is for a snapshot: an edit copies only the 1 KB pages that it changes.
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

/* These two may move the blob. blob_resize accepts a NULL `*handle`, leaves new bytes for the
 * caller to fill, and fails, changing nothing, if out of memory. blob_edit returns the blob's first
 * byte, and allows writes to the `size` bytes at `offset`. */
bool blob_resize(struct blob **handle, size_t size);
char *blob_edit(struct blob **handle, size_t offset, size_t size);

/* For other readers */

struct blob *blob_share(struct blob *blob);
void blob_unshare(struct blob *share);
bool blob_is_orphan(const struct blob *share); /* Its owner has freed it or moved on. */

struct blob *blob_twin(struct blob *blob); /* One at a time. Read it with the calls below. */

enum { BLOB_PIECE_SIZE = 64 * 1024 };

/* Each of these takes a blob or a twin. A piece starts at a multiple of BLOB_PIECE_SIZE, and may be
 * put together in `scratch`. */
size_t blob_size(const struct blob *blob);
struct slice blob_piece(const struct blob *blob, size_t offset, char scratch[BLOB_PIECE_SIZE]);
/* Promises that a twin's bytes before `offset` will not be read again, so their copies can go. */
void blob_mark_read(const struct blob *blob, size_t offset);
