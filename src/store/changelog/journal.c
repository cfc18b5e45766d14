#include "store/changelog/journal.h"

#include <stdalign.h>

#include "formats/resp/resp.h"
#include "memory/memory.h"
#include "sync/latch.h"
#include "sync/mutex.h"
#include "sync/thread_slot.h"
#include "text/number.h"

enum {
    BATCH_UNITS = 64,
    LANE_BYTES = 128 * 1024, /* A writer whose lane is fuller tries to merge. */
    MOST_LANE_BYTES = 8 * LANE_BYTES,
    KEPT_BYTES = 2 * LANE_BYTES,
};

/* In a lane, the unit's shards and then its commands follow this. */
struct record {
    uint64_t number;
    int64_t time_ms;
    uint32_t size, count;
    int first_db_id, last_db_id;
    uint16_t shard_count, streams;
};

/* A number is taken under the lane's latch. So with every latch held, no number is missing. */
static struct lane {
    alignas(CACHE_LINE) struct latch latch;
    bool is_listed;
    struct buffer bytes;
    size_t exempt_bytes;
    atomic_size_t size;
} lanes[THREAD_SLOTS];

static struct { alignas(CACHE_LINE) _Atomic uint64_t count; } numbered, merged;

static _Atomic unsigned attached_streams;

/* One thread merges at a time, and the mutex guards all of this. */
static struct mutex mutex = ADAPTIVE_MUTEX(RANK_JOURNAL);
static struct effect_sink *sinks; /* All that have ever been attached. */
static struct source {
    struct lane *lane;
    struct buffer bytes; /* Taken from the lane. */
    size_t exempt_bytes, done;
} sources[THREAD_SLOTS];
static size_t source_count;

unsigned journal_streams(void) {
    return atomic_load_explicit(&attached_streams, memory_order_relaxed);
}

uint64_t journal_units(void) { return numbered.count; }
size_t journal_own_bytes(void) { return lanes[thread_slot].size; }

/* Merging */

static void give_to_sink(const struct effect_sink *sink, const struct effect_unit *units,
                         size_t count) {
    for (size_t first = 0, end = 0; first < count; first = ++end) {
        while (end < count && units[end].streams >> sink->stream & 1) end++;
        if (end > first) sink->take(units + first, end - first);
    }
}

static void give_to_sinks(const struct effect_unit *units, size_t count) {
    for (enum effect_stream stream = STREAM_FOR_LOG; stream <= STREAM_FOR_REPLICAS; stream++)
        for (const struct effect_sink *sink = sinks; sink; sink = sink->next)
            if (sink->stream == stream && sink->is_attached) give_to_sink(sink, units, count);
}

/* Takes what is in every lane, and returns the number after the last. It takes `more` numbers. */
static uint64_t empty_lanes(uint64_t more) {
    struct source *end = sources + source_count;
    for (struct source *source = sources; source < end; source++) latch_take(&source->lane->latch);
    uint64_t count = more ? atomic_fetch_add(&numbered.count, more) : numbered.count;
    for (struct source *source = sources; source < end; source++) {
        struct lane *lane = source->lane;
        struct source spent = *source;
        *source = (struct source){lane, lane->bytes, lane->exempt_bytes};
        lane->bytes = spent.bytes;
        lane->exempt_bytes = spent.exempt_bytes;
        atomic_store_explicit(&lane->size, 0, memory_order_relaxed);
        latch_release(&lane->latch);
    }
    return count;
}

static bool read_if_next(struct source *source, uint64_t number, struct effect_unit *unit) {
    struct record record;
    if (source->done == source->bytes.size) return false;
    const char *at = source->bytes.data + source->done;
    memcpy(&record, at, sizeof record);
    if (record.number != number) return false;
    at += sizeof record;
    *unit = (struct effect_unit){record.streams,      {at + record.shard_count, record.size},
                                 record.count,        record.first_db_id,
                                 record.last_db_id,   record.time_ms,
                                 (const uint8_t *)at, record.shard_count};
    source->done += sizeof record + record.shard_count + record.size;
    return true;
}

static void recycle(struct source *source) {
    ASSERT(source->done == source->bytes.size);
    source->bytes.size = 0;
    if (source->bytes.capacity > KEPT_BYTES) buffer_free(&source->bytes);
    memory_exempt_share(&source->exempt_bytes, source->bytes.capacity);
}

/* Merges the lanes, and then `last` if there is one. */
static uint64_t merge(const struct effect_unit *last) {
    ASSERT(mutex_is_held(&mutex));
    uint64_t end = empty_lanes(last != NULL);
    struct effect_unit units[BATCH_UNITS];
    size_t at = 0, count = 0;
    for (uint64_t number = merged.count; number < end; number++) {
        while (!read_if_next(&sources[at], number, &units[count])) at = (at + 1) % source_count;
        if (++count < BATCH_UNITS && number + 1 < end) continue;
        give_to_sinks(units, count);
        count = 0;
    }
    if (last) give_to_sinks(last, 1);
    for (size_t i = 0; i < source_count; i++) recycle(&sources[i]);
    end += last != NULL;
    merged.count = end;
    return end;
}

static uint64_t lock_and_merge(const struct effect_unit *last) {
    mutex_lock(&mutex);
    uint64_t count = merge(last);
    mutex_unlock(&mutex);
    return count;
}

uint64_t journal_merge(void) {
    uint64_t count = numbered.count;
    return merged.count >= count ? count : lock_and_merge(NULL);
}

bool journal_try_merge(void) {
    uint64_t count = numbered.count;
    if (LIKELY(merged.count >= count)) return true;
    if (!mutex_try_lock(&mutex)) return false;
    merge(NULL);
    mutex_unlock(&mutex);
    return true;
}

/* Adding */

static NOT_INLINE void list_lane(struct lane *lane) {
    mutex_lock(&mutex);
    sources[source_count++].lane = lane;
    lane->is_listed = true;
    mutex_unlock(&mutex);
}

uint64_t journal_add(const struct effect_unit *unit) {
    if (UNLIKELY(unit->commands.size > LANE_BYTES)) return lock_and_merge(unit); /* No copy. */
    struct lane *lane = &lanes[thread_slot];
    if (UNLIKELY(!lane->is_listed)) list_lane(lane);
    struct record record = {0,
                            unit->time_ms,
                            (uint32_t)unit->commands.size,
                            (uint32_t)unit->count,
                            unit->first_db_id,
                            unit->last_db_id,
                            (uint16_t)unit->shard_count,
                            (uint16_t)unit->streams};
    size_t added = sizeof record + unit->shard_count + unit->commands.size;
    latch_take(&lane->latch);
    record.number = numbered.count++;
    char *at = mempcpy(buffer_reserve(&lane->bytes, added), &record, sizeof record);
    for (size_t i = 0; i < unit->shard_count; i++) *at++ = (char)unit->shards[i];
    memcpy(at, unit->commands.data, unit->commands.size);
    size_t size = lane->bytes.size += added;
    atomic_store_explicit(&lane->size, size, memory_order_relaxed);
    memory_exempt_share(&lane->exempt_bytes, lane->bytes.capacity);
    latch_release(&lane->latch);
    if (UNLIKELY(size > LANE_BYTES) && !journal_try_merge() && size > MOST_LANE_BYTES)
        journal_merge();
    return record.number + 1;
}

/* Sinks */

/* Each lane has two, which a merge swaps. */
static void free_buffers(void) {
    for (int pass = 0; pass < 2; pass++) {
        merge(NULL);
        for (struct source *source = sources; source < sources + source_count; source++) {
            buffer_free(&source->bytes);
            memory_exempt_share(&source->exempt_bytes, 0);
        }
    }
}

void effect_sink_attach(struct effect_sink *sink, bool is_attached) {
    mutex_lock(&mutex);
    merge(NULL);
    const struct effect_sink *listed = sinks;
    while (listed && listed != sink) listed = listed->next;
    if (!listed) sink->next = sinks, sinks = sink;
    sink->is_attached = is_attached;

    unsigned streams = 0;
    for (listed = sinks; listed; listed = listed->next)
        streams |= (unsigned)listed->is_attached << listed->stream;
    attached_streams = streams;
    if (!streams) free_buffers();
    mutex_unlock(&mutex);
}

void effect_unit_write(struct buffer *out, const struct effect_unit *unit, int *selected) {
    if (*selected != unit->first_db_id)
        resp_write_command(out, (struct slice[]){S("SELECT"), INT_SLICE(unit->first_db_id)}, 2);
    *selected = unit->last_db_id;
    if (unit->count > 1) buffer_append(out, S("*1\r\n$5\r\nMULTI\r\n"));
    buffer_append(out, unit->commands);
    if (unit->count > 1) buffer_append(out, S("*1\r\n$4\r\nEXEC\r\n"));
}
