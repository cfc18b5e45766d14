/* timeline.h: samples in order of time, at most one at each, compressed in chunks.
 *
 *   | sealed chunk | sealed chunk | ... | tail | last |
 *
 * Sealed chunks lie in a tree and never change: an edit replaces one. The tail is a chunk that
 * still grows. The last sample is not compressed until another follows, so it is cheap to replace.
 * Contract:  adding at the end takes O(1). Any other call decodes a chunk or two, which it finds in
 *            O(log n), and deleting also frees the chunks between.
 * Ownership: a twin shares the sealed chunks and their tree.
 * Threads:   no locking inside. Reading changes nothing. */
#pragma once
#include "extensions/timeseries/value/predictor.h"
#include "structures/trees/id_map.h"
#include "types/value.h"

enum { CHUNK_SAMPLES = 512 }; /* At most. */

/* Others may read `count` and `last`, which is zero while there are no samples. */
struct timeline {
    struct bit_stream tail;
    uint32_t tail_count, tail_capacity;
    size_t count;
    struct sample last;
    struct predictor predictor; /* As the tail's samples left it. */
    int64_t oldest_chunk_end;   /* The last time in the first sealed chunk, or INT64_MAX. */
    size_t sealed_bytes;
    struct id_map sealed;
};

struct timeline timeline_create(void);
void timeline_free(struct timeline *timeline);
struct timeline timeline_copy(const struct timeline *timeline);
struct timeline timeline_twin(const struct timeline *timeline);
bool timeline_compact(struct timeline *timeline, struct value_cursor *cursor);
size_t timeline_memory(const struct timeline *timeline); /* Besides the struct itself. */
size_t timeline_chunk_count(const struct timeline *timeline);

static inline bool timeline_ends_before(const struct timeline *timeline, int64_t time) {
    return timeline->last.time < time || timeline->count == 0;
}

/* Writing */

void timeline_append(struct timeline *timeline, struct sample sample); /* It must be the latest. */

/* Is shown the value that is there, and may change the new one. Returns false to refuse it. */
typedef bool duplicate_resolver(double old, double *value, const void *context);

/* Adds a sample at any time. A NULL `resolve` replaces a duplicate. Fails only if it refuses. */
bool timeline_put(struct timeline *timeline, struct sample sample, duplicate_resolver *resolve,
                  const void *context);
size_t timeline_delete(struct timeline *timeline, struct time_span span);  /* Returns how many. */
void timeline_drop_chunks_before(struct timeline *timeline, int64_t time); /* Whole ones only. */

/* Reading:
 *
 *     struct sample_batch batch;
 *     while (timeline_read(timeline, &span, false, &batch))
 *         for (size_t i = 0; i < batch.count; i++) use(batch.samples[i]);
 */
struct sample_batch {
    size_t count;
    size_t chunk_bytes; /* What their whole chunk takes. */
    struct sample samples[CHUNK_SAMPLES + 1];
};

/* Reads the samples of one chunk from the start of the span, or backward from its end, and takes
 * their times off the span. Returns false if the span has no samples. */
bool timeline_read(const struct timeline *timeline, struct time_span *span, bool backward,
                   struct sample_batch *batch);

size_t timeline_count_before(const struct timeline *timeline, int64_t time); /* O(their chunks). */

/* The span's first sample that is not NaN, or its last. */
bool timeline_find_number(const struct timeline *timeline, struct time_span span, bool backward,
                          struct sample *found);
