/* history.h: which stream of writes this server's data comes from, and who adds to that stream.
 *
 * An id and an offset name one exact state of the data. A master adds its own writes, and a replica
 * its master's bytes, each before the command's shards are unlocked.
 * Threads: the ids change, and are read, with the token. Calls that change them need every shard.
 */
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

bool history_parse_id(struct slice text, struct history_id *id);

/* Each starts again with an empty backlog. `db_id` is the database that the stream has selected. */
void history_adopt(struct history_id id, int64_t offset, int db_id);
void history_discard(void);

void history_shift_id(struct history_id id); /* It goes on under a new id. */

/* Who adds to it. Leading starts a history if there is none, and otherwise renames it. */
void history_record_own_writes(void);
void history_record_master(void);
void history_freeze(void); /* Nobody does. */

/* For any thread. The first is ignored unless this server follows, the others unless it leads. */
void history_relay(struct slice bytes, int db_id);
void history_ping(void);
void history_ask_for_acks(void); /* Unless nothing has been added since the last time. */

int64_t history_latest_write(void); /* Where the last thing but those two ends. */
int history_selected_db(void);
void history_reselect(void); /* The next write of our own will select its database. */

/* A snapshot's fields. Reading returns false if it has no position, but always sets `*db_id`. */
void history_write_aux(struct rdb_out *out);
bool history_read_aux(const struct load *load, struct history_id *id, int64_t *offset, int *db_id);
