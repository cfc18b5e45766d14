#include "replication/role_change.h"

#include "base/log.h"
#include "engine/client/client_list.h"
#include "engine/client/client_wait.h"
#include "replication/master/replicas.h"
#include "replication/state/role.h"
#include "store/changelog/effects.h"

static const char demotion_error[] =
    "UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)";

void role_update_all_gates(void) {
    role_update_gate();
    upstream_update_gate();
    replicas_update_gate();
}

static void take_role(bool replica) {
    role_set(replica);
    role_update_all_gates();
}

void role_choose_at_start(const struct endpoint *master) {
    if (master)
        upstream_follow(*master, false);
    else
        upstream_stop();
    take_role(master != NULL);
}

void role_unblock_demoted(struct client *client) { wait_give_up(client, demotion_error); }
static void unblock(struct client *client, void *context) { role_unblock_demoted(client); }

/* REPLICAOF may be inside a transaction, whose writes so far must be logged under the old role. */
static void stop_the_world(struct db *db) {
    db_lock_all(db);
    db_end_unit(db);
}

void role_follow(struct db *db, struct endpoint master, bool hands_over) {
    ASSERT(!hands_over || !role_is_replica());
    stop_the_world(db);
    bool was_master = !role_is_replica();
    history_freeze();
    upstream_follow(master, hands_over);
    take_role(true);
    log_write(LOG_NOTICE, "Now a replica of %s:%d", master.host, master.port);
    if (was_master) client_list_each(unblock, NULL);
}

void role_promote(struct db *db) {
    stop_the_world(db);
    upstream_stop();
    replicas_drop_all("it must learn of the new replication id");
    if (history_is_valid()) history_record_own_writes();
    take_role(false);
    log_write(LOG_NOTICE, "Now a master");
}
