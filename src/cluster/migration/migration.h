/* migration.h: this node's part in each atomic migration, now and lately.
 *
 *            source                               target
 *   WAITING  the map has the move                 the map has the move: its slots are hidden
 *   COPYING  sends a snapshot of the slots    ->  applies and logs it
 *   STREAMING sends the writes since          ->  likewise, and syncs its log and its replicas
 *   HANDING_OVER notes the slots as sealed in nodes.conf,
 *            holds their clients, sends the rest,
 *            and says SEAL                    ->  syncs again, and commits the change of owner
 *   COMPLETED sees that map: MOVED, and trims     sees that map: serves
 *
 *  1. A move ends when a change to the map removes it, which happens once: by the target's commit,
 *     or by anyone giving it up. Both ends learn the outcome from the map alone.
 *  2. The target keeps what it has been sent while the map has the move, even across a restart.
 *  3. Once it may have said SEAL, the source serves those slots no more until it knows the outcome,
 *     even across a restart.
 *
 * Threads: any. */
#pragma once
#include "cluster/map/cluster_map.h"
#include "store/db.h"

enum migration_state { WAITING, COPYING, STREAMING, HANDING_OVER, COMPLETED, GIVEN_UP, CANCELED };

#define CANCELED_BY_USER "Cancelled due to user request"

struct migration_report {
    struct move move;
    bool is_import;
    enum migration_state state;
    char error[NAME_SIZE];
    int64_t created_unix_ms, started_unix_ms, updated_unix_ms, ended_unix_ms, pause_ms;
};

static inline bool migration_has_ended(const struct migration_report *report) {
    return report->state >= COMPLETED;
}

typedef VECTOR(struct migration_report) migration_list;
migration_list migrations_list(void); /* The latest first, for the caller to free. */

void migrations_prepare(void);
void migrations_review(const struct cluster_map *map); /* With each new one. */

/* For the thread that does the work. A claim is NULL if there is no such waiting migration. */
struct migration;
struct migration *migration_claim_export(void);
struct migration *migration_claim_import(struct id move);
void migration_release(struct migration *migration);

const struct move *migration_move(const struct migration *migration);
const atomic_bool *migration_is_over(const struct migration *migration);
void migration_enter(struct migration *migration, enum migration_state state);

/* Fails if one of its slots is marked here, since some of its keys may then be elsewhere,
 * or if this master is in doubt of its own data. */
bool migration_may_begin(const struct migration *migration, struct buffer *error);

/* Fails if it is over, or if the data has been flushed or replaced under it. */
bool migration_may_go_on(const struct migration *migration, struct buffer *error);

/* One try at ending it, unless it is over. Returns whether it now is. */
bool migration_give_up(struct migration *migration, struct db *db, const char *reason);
