/* journal.h: takes units of effects from all threads, and gives them to the sinks in one order.
 *
 * A writer gives its unit the next number, and leaves it in a lane of its own thread's. That is
 * done before its shards are unlocked, so the numbers are a valid serial order. Now and then some
 * thread merges the lanes. So a writer waits neither for another nor for a sink.
 * Contract: holding every shard merges everything, and so do changes to the sinks.
 * Threads:  any. */
#pragma once
#include <stdatomic.h>
#include <stdint.h>

#include "memory/buffer.h"

/* The two streams differ only in PUBLISH, and in what a script keeps from one of them. */
enum effect_stream { STREAM_FOR_LOG, STREAM_FOR_REPLICAS };

struct effect_unit {
    unsigned streams;      /* A bit for each that it is in. */
    struct slice commands; /* As RESP, with a SELECT wherever the database changes. */
    size_t count;          /* Without those SELECTs. */
    int first_db_id, last_db_id;
    int64_t time_ms;
    const uint8_t *shards; /* Those that were held for it, which include those of all its keys. */
    size_t shard_count;
};

/* Appends a unit as it is replayed: after a SELECT if `*selected`, which starts as -1, is another
 * database, and inside MULTI and EXEC if it has several commands. */
void effect_unit_write(struct buffer *out, const struct effect_unit *unit, int *selected);

/* A sink gets the units of its stream in order, some at a time, and from one thread at a time. The
 * log's sinks get them first. A unit lasts only for the call. There may be any number of sinks. */
struct effect_sink {
    enum effect_stream stream;
    void (*take)(const struct effect_unit *units, size_t count);

    /* The journal's. They start zeroed. */
    bool is_attached;
    struct effect_sink *next;
};

/* Change a sink only with every shard held, or while nothing writes. It must last for ever. */
void effect_sink_attach(struct effect_sink *sink, bool is_attached);
unsigned journal_streams(void); /* A bit for each that has a sink. */

uint64_t journal_units(void);   /* How many there have been. */
size_t journal_own_bytes(void); /* Roughly how much waits in this thread's lane. */

/* Gives the sinks every unit so far, and returns how many that makes. */
uint64_t journal_merge(void);
bool journal_try_merge(void); /* The same, but it fails if another thread is merging. */

uint64_t journal_add(const struct effect_unit *unit); /* For the store. Returns journal_units. */
