/* tdigest.h: a t-digest, which sums up numbers so that their quantiles can be estimated.
 *
 * It holds centroids, and each new observation is one more. When they reach its capacity, they are
 * compressed. Questions go to a summary (tdigest_summary.h), which is a compressed copy.
 * Contract:  the sorted centroids, which are saved, decide all later answers. A zeroed handle is no
 *            digest. Memory grows with use, up to the capacity.
 * Threads:   no locking inside. */
#pragma once
#include "extensions/tdigest/centroids.h"
#include "memory/buffer.h"
#include "types/value.h"

VALUE_HANDLE(tdigest);

extern const struct value_ops tdigest_ops;

enum { TDIGEST_MAX_COMPRESSION = 1 << 28 };

#define TDIGEST_MAX_WEIGHT 0x1p53 /* Up to here, a double holds every whole number. */

struct tdigest_header {
    uint64_t compression;
    double min, max; /* Meaningless while there is no weight. */
    double weight;   /* The number of observations. */
    uint64_t compressions;

    /* Of the centroids that the last compression left. The others are "unmerged". */
    size_t merged_count;
    double merged_weight;
};

static inline size_t tdigest_capacity(uint64_t compression) { return 6 * compression + 10; }

/* Fails if the digest could grow past `max_size` bytes. */
bool tdigest_create(struct tdigest *digest, uint64_t compression, size_t max_size);
void tdigest_free(struct tdigest *digest);
void tdigest_reset(struct tdigest *digest);

const struct tdigest_header *tdigest_header(const struct tdigest *digest);
size_t tdigest_count(const struct tdigest *digest); /* Of centroids. */
size_t tdigest_memory(const struct tdigest *digest);

/* The caller keeps the weight within TDIGEST_MAX_WEIGHT. A merge needs two different digests. */
void tdigest_add(struct tdigest *digest, double value);
void tdigest_merge(struct tdigest *digest, const struct tdigest *source);

/* No two digests ever have the same id, and each change gives a digest a new version. */
struct tdigest_stamp {
    uint64_t id, version;
};

struct tdigest_stamp tdigest_stamp(const struct tdigest *digest);

/* Each fills an empty buffer with the centroids in order, and returns their number. */
size_t tdigest_copy_sorted(const struct tdigest *digest, struct buffer *out); /* Or of a twin. */
size_t tdigest_copy_compressed(const struct tdigest *digest, struct buffer *out);

/* Takes the compression, the extremes and the number of compressions from the header, and counts
 * every centroid as merged. Nothing is trusted. */
bool tdigest_load(struct tdigest *digest, struct tdigest_header header,
                  const struct centroid *centroids, size_t count);
