/* stream_producers.h: the messages that each producer has lately added to a stream with XADD's
 * IDMP, by which one that is sent again is recognised.
 * Contract:  a message lapses some time after its entry was added, or goes when its producer has
 *            too many later ones. One that has lapsed is neither found nor counted, but keeps its
 *            memory until producers_sweep. Finding, adding and dropping take O(log n).
 * Ownership: names are copied. A handle owns nothing until its first change. A zeroed one is only
 *            to be read.
 * Threads:   no locking inside. A twin is made in O(1), and may be used by another thread. */
#pragma once
#include "structures/trees/stream_id.h"

enum { MOST_PRODUCER_SECONDS = 24 * 60 * 60, MOST_PRODUCER_MESSAGES = 10000 };

struct producer_limits {
    int64_t seconds;  /* IDMP-DURATION */
    int64_t messages; /* IDMP-MAXSIZE, for each producer. */
};

#define USUAL_PRODUCER_LIMITS ((struct producer_limits){100, 100}) /* Redis's defaults. */

static inline bool producer_limits_equal(struct producer_limits a, struct producer_limits b) {
    return a.seconds == b.seconds && a.messages == b.messages;
}

/* Since the stream began. */
struct producer_totals {
    uint64_t added, duplicates;
};

/* Most streams have no producers, so this one word holds just the limits until there is more. */
struct producers {
    union {
        struct producers_body *body;
        uintptr_t packed_limits; /* It is odd, which no address is. */
    };
};

struct producers producers_create(struct producer_limits limits);
struct producers producers_copy(const struct producers *producers);
struct producers producers_twin(const struct producers *producers);
void producers_free(struct producers *producers);

/* Whether it has no more to it than the limits that it was created with. */
bool producers_are_unused(const struct producers *producers);

struct producer_limits producers_limits(const struct producers *producers);
void producers_set_limits(struct producers *producers,
                          struct producer_limits limits); /* Empties. */
struct producer_totals producers_totals(const struct producers *producers);
void producers_set_totals(struct producers *producers, struct producer_totals totals);

/* Messages */

struct message_name {
    struct slice producer, iid;
};

struct message {
    struct message_name name;
    struct stream_id entry;
    int64_t lapse_ms;
    uint64_t turn; /* A later message has a higher one. */
};

/* It is shown each message that is about to go. */
struct message_witness {
    void (*before_drop)(const struct message *message, void *context); /* Or NULL. */
    void *context;
};

bool producers_find(const struct producers *producers, struct message_name name, int64_t now_ms,
                    struct stream_id *entry);
/* Takes the place of any message with that name. It is not counted in the totals. */
void producers_add(struct producers *producers, struct message_name name, struct stream_id entry,
                   int64_t now_ms, struct message_witness witness);
/* Adds a producer with all the messages that `next` gives. Fails if its name is taken. */
bool producers_load(struct producers *producers, struct slice name,
                    bool (*next)(void *context, struct slice *iid, struct stream_id *entry),
                    void *context);
/* Drops a bounded number of those that have lapsed. */
void producers_sweep(struct producers *producers, int64_t now_ms, struct message_witness witness);

/* These undo an addition, and a drop that a witness saw. */
void producers_take_back(struct producers *producers, struct message_name name);
void producers_put_back(struct producers *producers, const struct message *message);

struct producer_census {
    size_t producers, messages;
};

/* It may visit each message that has lapsed. At time 0 none has. */
struct producer_census producers_census(const struct producers *producers, int64_t now_ms);

/* Walks every message, one producer after another, the oldest first. Start with only `producers`.
 */
struct message_walk {
    const struct producers *producers;
    size_t producer_size; /* How many messages the latest one's producer has. */
    struct stream_id position;
};

bool producers_next(struct message_walk *walk, struct message *message);

size_t producers_memory(const struct producers *producers);
size_t producers_blocks(const struct producers *producers);
bool producers_are_valid(const struct producers *producers);
