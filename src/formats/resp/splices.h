/* splices.h: zero-copy replies. A large string is referenced, not copied into the reply buffer.
 *
 *     bytes    | $100000 CRLF | CRLF +OK CRLF $250000 CRLF | CRLF |
 *     splices                 ^ 100,000 bytes              ^ 250,000 bytes
 *
 * Contract: a zeroed list is empty and owns nothing. Offsets count the reply's own bytes alone. */
#pragma once
#include "memory/vector.h"
#include "structures/blob.h"

struct splice {
    size_t offset;
    struct slice unsent;
    struct blob *share;
};

struct splices {
    VECTOR(struct splice) list;
    size_t first;        /* Those before it have been sent. */
    size_t unsent_bytes; /* In them all. */
};

void splices_add(struct splices *splices, size_t offset, struct blob *blob, struct slice part);
void splices_free(struct splices *splices);
size_t splices_orphaned_bytes(const struct splices *splices); /* That no key holds. O(n). */

/* These follow changes to the reply's bytes. */
void splices_cut(struct splices *splices, size_t offset); /* Drops those past the offset. */
void splices_insert(struct splices *splices, size_t offset, size_t size);
void splices_drop_front(struct splices *splices, size_t size); /* Of bytes that have been sent. */

/* Lists what remains to be sent, in order, as at most `room` pieces for a vectored write. The first
 * `sent` of `bytes` have gone already. */
size_t splices_gather(const struct splices *splices, struct slice bytes, size_t sent,
                      struct slice *pieces, size_t room);

/* Notes that `size` more of what was gathered has gone. Returns the new `sent`. */
size_t splices_advance(struct splices *splices, size_t sent, size_t size);
