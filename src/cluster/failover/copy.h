/* copy.h: whether this node's data is good enough for it to be the master.
 *
 * A replica's copy is *intact* once it has reached an offset that its master gave to this very
 * process, and until a restart, a resync or a halt replaces it. Being eligible in the map says no
 * such thing, since the map may not have heard of that yet. */
#pragma once
#include "cluster/failover/members.h"

bool copy_is_intact(void);
bool copy_is_linked(void); /* To the master's stream, at present. */

/* Whether the master went on for too long without feeding it, by the validity factor. */
bool copy_is_stale(void);
bool copy_may_be_of_any_age(void);

void copy_take_ping(struct report report); /* From the master. */
void copy_note_intact(bool is_intact);     /* As its master steps down, or it changes groups. */
