/* placement.h: which worker serves a connection.
 *
 * A new one goes to the worker with the fewest. Workers beyond the number of CPUs can only take
 * turns with the others, at a context switch for nearly every command. So they keep the quiet
 * connections, which they shield from others' slow commands, and pass the busy ones on.
 * Threads: choosing is for any, and the rest for the client's worker. */
#pragma once
#include <stdint.h>

struct client;
struct worker;

struct worker *placement_choose(void);

/* Call it when a client's turn has left it nothing to run or send. It may be another's after. */
void placement_review(struct client *client);
