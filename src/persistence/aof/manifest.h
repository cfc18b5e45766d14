/* manifest.h: the list of files that make up an append-only log, to and from Redis's text.
 *
 *     file appendonly.aof.2.base.rdb seq 2 type b
 *     file appendonly.aof.2.incr.aof seq 2 type i
 *     #SUM:88:...
 *
 * Contract: no I/O. The last line is a seal as in aof_format.h, and text without one is accepted.
 */
#pragma once
#include <stdint.h>

#include "memory/buffer.h"
#include "memory/vector.h"

enum part_kind { PART_BASE, PART_INCREMENT };

struct log_part {
    char *name;
    int64_t sequence;
    enum part_kind kind;
};

/* In the order of replay: at most one base, and then the increments. Starts zeroed. */
struct manifest {
    VECTOR(struct log_part) parts;
};

/* Replaces the contents and returns NULL, or leaves them and returns what is wrong. */
const char *manifest_parse(struct manifest *manifest, struct slice text);
void manifest_format(const struct manifest *manifest, struct buffer *out); /* `out` starts empty. */

void manifest_add(struct manifest *manifest, enum part_kind kind, struct slice name,
                  int64_t sequence);
bool manifest_lists(const struct manifest *manifest, struct slice name);
int64_t manifest_next_sequence(const struct manifest *manifest, enum part_kind kind);
void manifest_clear(struct manifest *manifest);
