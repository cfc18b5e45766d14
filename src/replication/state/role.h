/* role.h: whether this server is a master or a replica. role_change.h switches between the two.
 * Threads: any may ask. */
#pragma once
#include <stdbool.h>

bool role_is_replica(void);
bool role_replica_is_read_only(void); /* The replica-read-only setting. */

/* Whether its data may differ from the top master's, because this server has been a writable
 * replica since its last load, or the server that made that snapshot had. */
bool role_may_have_own_data(void);
void role_note_loaded(bool has_own_data);

/* In a cluster or a group, the map decides the role. That is set before the workers start. */
bool role_follows_map(void);
void role_leave_to_map(void);

/* A master that has restarted may have less data than its replicas, and so must not feed them. */
bool role_is_in_doubt(void);
void role_set_in_doubt(bool is_in_doubt);

void role_set(bool replica);
void role_update_gate(void); /* Makes GATE_READ_ONLY agree with the role and that setting. */

/* For ASSERT. The role, the history and the master change only with the token and every shard, or
 * before the workers start. */
bool role_may_change(void);
