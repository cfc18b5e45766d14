#include "replication/state/role.h"

#include "base/log.h"
#include "engine/admission/gates.h"
#include "engine/client/worker.h"
#include "settings/settings.h"
#include "store/keyspace/lock_rules.h"
#include "store/keyspace/policy.h"

static atomic_bool is_replica, has_been_writable, follows_map, has_doubt;
static _Atomic int64_t is_read_only = true;

bool role_is_replica(void) { return is_replica; }
bool role_replica_is_read_only(void) { return is_read_only; }
bool role_may_have_own_data(void) { return has_been_writable; }
void role_note_loaded(bool has_own_data) {
    has_been_writable = has_own_data || (is_replica && !is_read_only);
}
bool role_may_change(void) { return thread_holds_all() || workers_count() == 0; }

bool role_follows_map(void) { return follows_map; }
void role_leave_to_map(void) { follows_map = true; }
bool role_is_in_doubt(void) { return has_doubt; }
void role_set_in_doubt(bool is_in_doubt) { has_doubt = is_in_doubt; }

void role_set(bool replica) {
    ASSERT(role_may_change());
    is_replica = replica;
    log_set_role(replica ? 'S' : 'M');
    expiry_hold(HOLD_REPLICA, replica);
}

void role_update_gate(void) {
    ASSERT(role_may_change());
    if (is_replica && !is_read_only) has_been_writable = true;
    if (is_replica && is_read_only)
        gate_close(GATE_READ_ONLY, "READONLY You can't write against a read only replica.");
    else
        gate_open(GATE_READ_ONLY);
}

static const char *apply_gate(void) {
    role_update_gate();
    return NULL;
}

// clang-format off
const struct setting role_settings[] = {
    {"replica-read-only", SETTING_BOOL, &is_read_only, .alias = "slave-read-only",
     .apply = apply_gate, .summary = "Whether a replica refuses its own clients' writes."},
    {0},
};
// clang-format on
