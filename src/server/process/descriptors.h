/* descriptors.h: shares the limit on open files among the workers, the clients and the data files.
 * Threads: the main thread. */
#pragma once
#include <stdbool.h>

void descriptors_raise_limit(void); /* As far as this process may. */

/* Call it once all else is open, just before the workers start. Returns how many to start: `most`,
 * or as few as `least` if they would cost clients that Redis serves. It lowers maxclients to fit,
 * or returns 0 if not even one client would. */
unsigned descriptors_share_out(unsigned least, unsigned most);

/* Whether a connection may keep the descriptor that it was accepted with. */
bool descriptors_can_spare(int fd);
