/* listeners.h: the sockets that clients connect to, and who is let in.
 * Threads: the main loop accepts, and hands each connection to a worker. */
#pragma once
#include "net/loop.h"

void listeners_open(struct loop *loop); /* Or refuses to start. */
int listeners_port(void);
