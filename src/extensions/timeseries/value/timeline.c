#include "extensions/timeseries/value/timeline.h"

#include "memory/refcount.h"

enum { SAMPLE_ROOM = LONGEST_PREDICTED_SAMPLE + BIT_STREAM_PADDING, CHUNKS_PER_COMPACTION = 32 };

struct sealed_chunk {
    struct refcount refcount;
    uint16_t count, size;
    unsigned char bytes[];
};

/* Its ID is its last time and then its first, so the first ID from a time on leads to that time. */
struct chunk_record {
    struct stream_id id;
    struct sealed_chunk *chunk;
};

static struct time_span span_of(const struct chunk_record *record) {
    return (struct time_span){(int64_t)record->id.sequence, (int64_t)record->id.ms};
}

/* The first sealed chunk that does not end before a time, or NULL. */
static const struct chunk_record *chunk_reaching(const struct timeline *timeline, int64_t time) {
    return id_map_at_least(&timeline->sealed, (struct stream_id){(uint64_t)time, 0});
}

/* Sealed chunks */

static void share_chunk(const void *record) {
    refcount_add(&((const struct chunk_record *)record)->chunk->refcount);
}

static void release_chunk(const void *record) {
    struct sealed_chunk *chunk = ((const struct chunk_record *)record)->chunk;
    if (refcount_drop(&chunk->refcount, chunk)) stranded_free(chunk);
}

static const struct id_map_traits chunk_traits = {share_chunk, release_chunk};

static void add_chunk(struct timeline *timeline, struct time_span span, size_t count,
                      const unsigned char *bytes, size_t size) {
    struct sealed_chunk *chunk = memory_alloc(sizeof *chunk + size + BIT_STREAM_PADDING);
    *chunk = (struct sealed_chunk){.count = (uint16_t)count, .size = (uint16_t)size};
    memcpy(chunk->bytes, bytes, size);
    memset(chunk->bytes + size, 0, BIT_STREAM_PADDING);
    struct chunk_record record = {{(uint64_t)span.to, (uint64_t)span.from}, chunk};
    id_map_add(&timeline->sealed, &record, sizeof record);
    timeline->sealed_bytes += memory_size(chunk);
    timeline->oldest_chunk_end = MIN(timeline->oldest_chunk_end, span.to);
}

static void seal_samples(struct timeline *timeline, const struct sample *samples, size_t count) {
    if (count == 0) return;
    unsigned char bytes[CHUNK_SAMPLES * LONGEST_PREDICTED_SAMPLE + BIT_STREAM_PADDING];
    bytes[0] = 0;
    struct bit_stream out = {bytes};
    struct predictor predictor = FRESH_PREDICTOR;
    for (size_t i = 0; i < count; i++) predictor_write(&predictor, &out, samples[i]);
    struct time_span span = {samples[0].time, samples[count - 1].time};
    add_chunk(timeline, span, count, bytes, bit_stream_size(&out));
    timeline->count += count;
}

static void remove_chunk(struct timeline *timeline, const struct chunk_record *record) {
    timeline->count -= record->chunk->count;
    timeline->sealed_bytes -= memory_size(record->chunk);
    id_map_remove(&timeline->sealed, record->id);
    const struct chunk_record *oldest = id_map_first(&timeline->sealed);
    timeline->oldest_chunk_end = oldest ? span_of(oldest).to : INT64_MAX;
}

/* The tail. It keeps its room when it is emptied, since it will most likely fill again. */

static void empty_tail(struct timeline *timeline) {
    if (timeline->tail.bytes) timeline->tail.bytes[0] = 0;
    timeline->tail.position = timeline->tail_count = 0;
    timeline->predictor = FRESH_PREDICTOR;
}

static int64_t tail_start(const struct timeline *timeline) {
    struct sample first = timeline->last;
    if (timeline->tail_count) predictor_read(timeline->tail.bytes, 1, 0, &first);
    return first.time;
}

static NOT_INLINE void seal_tail(struct timeline *timeline) {
    struct time_span span = {tail_start(timeline), (int64_t)timeline->predictor.time};
    add_chunk(timeline, span, timeline->tail_count, timeline->tail.bytes,
              bit_stream_size(&timeline->tail));
    empty_tail(timeline);
}

static NOT_INLINE void grow_tail(struct timeline *timeline) {
    size_t size = bit_stream_size(&timeline->tail);
    timeline->tail.bytes = memory_resize(timeline->tail.bytes, size + size / 2 + 16 + SAMPLE_ROOM);
    timeline->tail_capacity = (uint32_t)memory_size(timeline->tail.bytes);
    if (size == 0) empty_tail(timeline);
}

void timeline_append(struct timeline *timeline, struct sample sample) {
    ASSERT(sample.time >= 0 && timeline_ends_before(timeline, sample.time));
    if (LIKELY(timeline->count)) {
        if (UNLIKELY(bit_stream_size(&timeline->tail) + SAMPLE_ROOM > timeline->tail_capacity))
            grow_tail(timeline);
        predictor_write(&timeline->predictor, &timeline->tail, timeline->last);
        if (UNLIKELY(++timeline->tail_count == CHUNK_SAMPLES)) seal_tail(timeline);
    }
    timeline->last = sample;
    timeline->count++;
}

/* Whole chunks, as batches. A NULL record stands for the tail with the last sample. */

static void decode(const struct timeline *timeline, const struct chunk_record *record,
                   int64_t until, struct sample_batch *batch) {
    if (record) {
        const struct sealed_chunk *chunk = record->chunk;
        batch->count = predictor_read(chunk->bytes, chunk->count, until, batch->samples);
        batch->chunk_bytes = chunk->size;
    } else {
        batch->count =
            predictor_read(timeline->tail.bytes, timeline->tail_count, until, batch->samples);
        batch->samples[batch->count++] = timeline->last;
        batch->chunk_bytes = bit_stream_size(&timeline->tail) + sizeof timeline->last;
    }
}

static void replace_tail(struct timeline *timeline, const struct sample_batch *batch) {
    timeline->count -= timeline->tail_count + 1;
    empty_tail(timeline);
    timeline->last = batch->count ? batch->samples[0] : (struct sample){0};
    timeline->count += batch->count > 0;
    for (size_t i = 1; i < batch->count; i++) timeline_append(timeline, batch->samples[i]);
}

static void replace(struct timeline *timeline, const struct chunk_record *record,
                    struct sample_batch *batch) {
    if (record) {
        remove_chunk(timeline, record);
        size_t split = batch->count > CHUNK_SAMPLES ? batch->count / 2 : 0;
        seal_samples(timeline, batch->samples, split);
        seal_samples(timeline, batch->samples + split, batch->count - split);
        return;
    }
    /* There is always a last sample, so a tail that goes makes the chunk before it the tail. */
    if (batch->count == 0 && (record = id_map_last(&timeline->sealed))) {
        decode(timeline, record, INT64_MAX, batch);
        remove_chunk(timeline, record);
    }
    replace_tail(timeline, batch);
}

/* How many of a batch's samples are earlier than a time. */
static size_t rank_of(const struct sample_batch *batch, int64_t time) {
    size_t low = 0;
    for (size_t high = batch->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (batch->samples[middle].time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t rank_after(const struct sample_batch *batch, int64_t time) {
    return time == INT64_MAX ? batch->count : rank_of(batch, time + 1);
}

/* Moves the samples from `rank` on, so that they start at `to`. */
static void shift(struct sample_batch *batch, size_t rank, size_t to) {
    size_t moved = batch->count - rank;
    memmove(batch->samples + to, batch->samples + rank, moved * sizeof *batch->samples);
    batch->count = to + moved;
}

/* Editing */

static NOT_INLINE bool put_inside(struct timeline *timeline, struct sample sample,
                                  duplicate_resolver *resolve, const void *context) {
    const struct chunk_record *record = chunk_reaching(timeline, sample.time);
    struct sample_batch batch;
    decode(timeline, record, INT64_MAX, &batch);
    size_t rank = rank_of(&batch, sample.time);
    if (batch.samples[rank].time != sample.time)
        shift(&batch, rank, rank + 1);
    else if (resolve && !resolve(batch.samples[rank].value, &sample.value, context))
        return false;
    batch.samples[rank] = sample;
    replace(timeline, record, &batch);
    return true;
}

bool timeline_put(struct timeline *timeline, struct sample sample, duplicate_resolver *resolve,
                  const void *context) {
    if (timeline_ends_before(timeline, sample.time)) {
        timeline_append(timeline, sample);
        return true;
    }
    if (sample.time < timeline->last.time) return put_inside(timeline, sample, resolve, context);
    if (resolve && !resolve(timeline->last.value, &sample.value, context)) return false;
    timeline->last = sample;
    return true;
}

static void delete_inside(struct timeline *timeline, const struct chunk_record *record,
                          struct time_span span) {
    struct sample_batch batch;
    decode(timeline, record, INT64_MAX, &batch);
    size_t first = rank_of(&batch, span.from), end = rank_after(&batch, span.to);
    if (first == end) return;
    shift(&batch, end, first);
    replace(timeline, record, &batch);
}

size_t timeline_delete(struct timeline *timeline, struct time_span span) {
    if (time_span_is_empty(span) || timeline_ends_before(timeline, span.from)) return 0;
    size_t old_count = timeline->count;
    const struct chunk_record *record = chunk_reaching(timeline, span.from);
    while (record && span_of(record).from <= span.to) {
        struct time_span held = span_of(record);
        if (span.from <= held.from && held.to <= span.to)
            remove_chunk(timeline, record);
        else
            delete_inside(timeline, record, span);
        record = chunk_reaching(timeline, held.to + 1);
    }
    if (tail_start(timeline) <= span.to) delete_inside(timeline, NULL, span);
    return old_count - timeline->count;
}

void timeline_drop_chunks_before(struct timeline *timeline, int64_t time) {
    while (UNLIKELY(timeline->oldest_chunk_end < time))
        remove_chunk(timeline, id_map_first(&timeline->sealed));
}

/* Reading */

/* The last chunk that does not start after a time. Fails if there is none. */
static bool find_chunk_back(const struct timeline *timeline, int64_t time,
                            const struct chunk_record **record) {
    *record = chunk_reaching(timeline, time);
    if ((*record ? span_of(*record).from : tail_start(timeline)) <= time) return true;
    *record = id_map_at_most(&timeline->sealed, (struct stream_id){(uint64_t)time, 0});
    return *record;
}

static void reverse(struct sample_batch *batch) {
    for (struct sample *low = batch->samples, *high = low + batch->count - 1; low < high;) {
        struct sample swapped = *low;
        *low++ = *high;
        *high-- = swapped;
    }
}

bool timeline_read(const struct timeline *timeline, struct time_span *span, bool backward,
                   struct sample_batch *batch) {
    if (time_span_is_empty(*span) || timeline_ends_before(timeline, span->from)) return false;
    const struct chunk_record *record;
    if (!backward)
        record = chunk_reaching(timeline, span->from);
    else if (!find_chunk_back(timeline, span->to, &record))
        return false;

    decode(timeline, record, span->to, batch);
    batch->count = rank_after(batch, span->to);
    shift(batch, rank_of(batch, span->from), 0);
    if (batch->count == 0) return false;
    if (backward) reverse(batch);
    *span = time_span_past(*span, batch->samples[batch->count - 1].time, backward);
    return true;
}

size_t timeline_count_before(const struct timeline *timeline, int64_t time) {
    size_t count = 0;
    struct sample_batch batch;
    for (struct time_span span = {0, time - 1}; timeline_read(timeline, &span, false, &batch);)
        count += batch.count;
    return count;
}

bool timeline_find_number(const struct timeline *timeline, struct time_span span, bool backward,
                          struct sample *found) {
    struct sample_batch batch;
    while (timeline_read(timeline, &span, backward, &batch))
        for (size_t i = 0; i < batch.count; i++) {
            if (isnan(batch.samples[i].value)) continue;
            *found = batch.samples[i];
            return true;
        }
    return false;
}

/* Whole timelines */

struct timeline timeline_create(void) {
    return (struct timeline){.predictor = FRESH_PREDICTOR,
                             .oldest_chunk_end = INT64_MAX,
                             .sealed.traits = &chunk_traits};
}

void timeline_free(struct timeline *timeline) {
    id_map_clear(&timeline->sealed);
    memory_free(timeline->tail.bytes);
}

static struct timeline with_own_tail(struct timeline timeline) {
    if (timeline.tail.bytes)
        timeline.tail.bytes = memory_copy(timeline.tail.bytes, timeline.tail_capacity);
    return timeline;
}

struct timeline timeline_copy(const struct timeline *timeline) {
    struct timeline copy = with_own_tail(*timeline);
    copy.sealed = (struct id_map){.traits = &chunk_traits};
    copy.sealed_bytes = 0;
    ID_MAP_EACH (const struct chunk_record, record, &timeline->sealed) {
        const struct sealed_chunk *chunk = record->chunk;
        add_chunk(&copy, span_of(record), chunk->count, chunk->bytes, chunk->size);
    }
    return copy;
}

struct timeline timeline_twin(const struct timeline *timeline) {
    struct timeline twin = with_own_tail(*timeline);
    twin.sealed = id_map_twin(&timeline->sealed);
    return twin;
}

bool timeline_compact(struct timeline *timeline, struct value_cursor *cursor) {
    timeline->tail.bytes = memory_compact(timeline->tail.bytes);
    struct stream_id id = {cursor->major, 0};
    const struct chunk_record *record = id_map_at_least(&timeline->sealed, id);
    for (int i = 0; record && i < CHUNKS_PER_COMPACTION; i++) {
        id = record->id;
        if (memory_should_move(record->chunk)) {
            struct chunk_record *edited = id_map_edit(&timeline->sealed, id);
            edited->chunk = memory_compact(edited->chunk);
        }
        record = id_map_after(&timeline->sealed, id);
    }
    if (record) cursor->major = record->id.ms;
    return record;
}

size_t timeline_memory(const struct timeline *timeline) {
    return timeline->tail_capacity + timeline->sealed_bytes + timeline->sealed.bytes;
}

size_t timeline_chunk_count(const struct timeline *timeline) { return timeline->sealed.count + 1; }
