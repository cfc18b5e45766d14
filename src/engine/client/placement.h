/* placement.h: which reactor serves a connection.
 *
 * Only the first few reactors are in use, and a quiet server uses one. So it runs commands in the
 * order in which they came, and wakes one thread for them all. workers/overseer.h decides how many
 * are in use, and which are to shed load. A connection moves only between its turns. Threads: any,
 * unless a call says otherwise. */
#pragma once
#include "engine/client/client.h"

void placement_start(void); /* Once the reactors exist. */
bool placement_follows_load(void);

struct reactor *placement_choose(void); /* For a new connection. */

/* For one thread. The first gathers the clients of the reactors that it leaves out. */
void placement_use(unsigned reactor_count);
/* Has a reactor pass on a percentage of its busy clients, to some of the reactors with these bits.
 */
void placement_shed(struct reactor *reactor, unsigned percent, uint64_t takers);

/* For its worker, at the end of a turn that leaves it neither parked nor held. It may be another's
 * after. */
void placement_review(struct client *client);
