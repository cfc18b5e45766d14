/* accept_policy.h: which new connections are accepted, by maxclients and protected mode.
 * Threads: the main thread. */
#pragma once
#include <stdbool.h>

bool accept_policy_shuts_out(int fd); /* Whether protected mode refuses this peer. */

/* Makes a client of an accepted socket, or refuses it. */
void accept_policy_consider(int fd, bool is_secure);

/* Closes a socket whose descriptor cannot be spared. Only a peer that does not expect TLS can be
 * told why. */
void accept_policy_refuse_for_room(int fd, bool is_secure);
