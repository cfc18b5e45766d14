/* accept_policy.h: which new connections are accepted, by maxclients and protected mode.
 * Threads: the main thread. */
#pragma once
#include <stdbool.h>

bool accept_policy_shuts_out(int fd); /* Whether protected mode refuses this peer. */

/* Makes a client of an accepted socket, or refuses it. */
void accept_policy_consider(int fd, bool is_secure);

/* Closes the socket. Only a peer that does not expect TLS can be told the error line first. */
void accept_policy_refuse(int fd, bool is_secure, const char *error);
