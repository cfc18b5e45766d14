/* aof_format.h: the bytes of an append-only file, and how to tell good ones from torn or damaged.
 *
 * A file is RESP commands, with lines between them that start with # and that Redis skips. Each of
 * our writes ends with one such line, a seal over everything since the seal before:
 *
 *     #SUM:<bytes covered>:<their XXH3, as 16 hex digits>\r\n
 *
 * Commands after the last seal, such as all that Redis wrote, are checked for their form alone.
 * Contract: no I/O and no state. Any bytes may be given, and take time in proportion to their size.
 */
#pragma once
#include "formats/resp/resp.h"
#include "memory/buffer.h"

void aof_seal(struct buffer *block); /* Appends the seal over all that it holds. */

enum aof_condition {
    AOF_WHOLE,
    AOF_TORN, /* It ends in the middle of a write or a transaction, as after a crash. */
    AOF_DAMAGED,
};

/* Offsets count from the start of the file. */
struct aof_verdict {
    enum aof_condition condition;
    const char *fault;  /* Unless it is whole: what follows the good part. */
    size_t good_size;   /* This much may be replayed. It never ends inside a transaction. */
    size_t sealed_size; /* This much has checksums. */
    size_t commands;    /* In the good part. */

    size_t unknown_offset; /* Of the good part's first command that `is_known` refused. */
    struct slice unknown;  /* Its name, whose data is NULL if there is none. */
};

/* The commands begin at `start`, after any RDB preamble. */
struct aof_verdict aof_verify(struct slice file, size_t start,
                              bool (*is_known)(const struct slice *words, size_t count));

/* Consumes the next command of a good part and appends its words. Returns false at the end. */
bool aof_next_command(struct slice *rest, slice_vector *words);
