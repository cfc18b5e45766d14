/* admission.h: who is let in.
 * Threads: the main thread. */
#pragma once
#include <stdbool.h>

bool admission_shuts_out(int fd); /* Whether protected mode refuses this peer. */

/* Makes a client of an accepted socket, or refuses it. */
void admission_consider(int fd, bool is_secure);

/* Closes the socket. Only a peer that does not expect TLS can be told the error line first. */
void admission_refuse(int fd, bool is_secure, const char *error);
