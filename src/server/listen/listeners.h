/* listeners.h: the sockets that clients connect to.
 * Threads: the main loop accepts, and hands each connection to a worker. */
#pragma once
#include "net/loop.h"

void listeners_open(struct loop *loop); /* Or refuses to start. */
void listeners_log_ready(void);         /* The lines that launchers wait for. */
int listeners_port(void);
int listeners_replication_port(void); /* The port, or the TLS port, that replication uses. */
