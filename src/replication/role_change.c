#include "replication/role_change.h"

#include "base/log.h"
#include "engine/admission/gates.h"
#include "engine/client/client_list.h"
#include "engine/client/client_wait.h"
#include "persistence/snapshot/saver.h"
#include "replication/master/replicas.h"
#include "replication/state/local_log.h"
#include "replication/state/role.h"
#include "store/changelog/effects.h"

static const char demotion_error[] =
    "UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)";

static const struct arbiter *_Atomic arbiter;

void role_set_arbiter(const struct arbiter *chosen) { arbiter = chosen; }
const struct arbiter *role_arbiter(void) { return arbiter; }

void role_update_all_gates(void) {
    role_update_gate();
    upstream_update_gate();
    replicas_update_gate();
}

/* A gate's text is never freed, so each master's is kept, once. */
static void redirect_to(struct endpoint master) {
    static VECTOR(char *) texts;
    struct buffer text = {0};
    buffer_printf(&text, "REDIRECT %s:%d", master.host, master.port);
    size_t at = 0;
    while (at < texts.count && strcmp(texts.items[at], buffer_text(&text)) != 0) at++;
    if (at == texts.count) VECTOR_PUSH(&texts, memory_copy_text(buffer_slice(&text)));
    gate_close(GATE_REDIRECT, texts.items[at]);
    buffer_free(&text);
}

static void take_role(bool replica) {
    if (replica)
        redirect_to(upstream_status().master);
    else
        gate_open(GATE_REDIRECT);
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

void role_unblock_demoted(struct client *client) { wait_dismiss(client, demotion_error); }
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
    if (saver_lacks_data()) local_log_start_over(); /* A sync dropped it, and then failed. */
    saver_note_data_missing(false);
    take_role(false);
    log_write(LOG_NOTICE, "Now a master");
}
