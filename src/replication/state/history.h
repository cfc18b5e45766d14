/* history.h: which stream of writes this server's data comes from, and who adds to that stream.
 *
 * A replication id and an offset name one exact state of the data. A master adds its own writes,
 * and a replica its master's bytes, each before the command's shards are unlocked.
 * Threads: the ids are read with the token. They and the source change with every shard too. */
#pragma once
#include "formats/rdb/rdb.h"
#include "persistence/snapshot/loader.h"

enum { HISTORY_ID_DIGITS = 40 };

/* An offset from outside must have room to grow. */
#define HISTORY_OFFSET_LIMIT (INT64_MAX / 2)

struct history_id {
    char text[HISTORY_ID_DIGITS + 1];
};

struct history {
    struct history_id id;
    struct history_id previous_id; /* The two histories are the same as far as `previous_end`. */
    int64_t previous_end;          /* Negative if there is no previous id. */
};

const struct history *history_ids(void); /* For the token's holder. */

/* For any thread. While the history is not valid, its id and offset say nothing about the data. */
bool history_is_valid(void);
void history_invalidate(void);
uint64_t history_adoptions(void); /* It grows whenever the history is replaced or discarded. */

bool history_parse_id(struct slice text, struct history_id *id);

/* Both empty the backlog and freeze the history. Adopting makes it valid, with `db_id` as the
 * database that the stream has selected. Discarding leaves it invalid, under a random id. */
void history_adopt(struct history_id id, int64_t offset, int db_id);
void history_discard(void);
void history_erase(
    void); /* The same, but back to offset 0, so that Sentinel sees that the data is gone. */

void history_shift_id(struct history_id id); /* Goes on under `id`; the old id becomes previous. */
void history_change_id(void);                /* Goes on under a random id, with no previous one. */

/* These choose the source of new bytes. Recording our own writes always takes a new id: it shifts
 * to that if the history is valid, and otherwise starts a history. */
void history_record_own_writes(void);
void history_record_master(void);
void history_freeze(void); /* No source. */

/* For any thread. Ignored unless the master is the source. */
void history_relay(struct slice bytes, int db_id);

/* For any thread. Ignored unless our own writes are the source. */
void history_ping(void);
void history_ask_for_acks(void); /* Unless nothing has been added since the last time. */
void history_reselect(void);     /* The next write will start with a SELECT. */

int history_selected_db(void);

/* The aux fields by which a snapshot records its id and offset. Reading returns false if it has
 * none, but always sets `*db_id`. */
void history_write_aux(struct rdb_out *out);
bool history_read_aux(const struct load *load, struct history_id *id, int64_t *offset, int *db_id);
bool history_has_own_data(const struct load *load); /* It comes from a writable replica. */
