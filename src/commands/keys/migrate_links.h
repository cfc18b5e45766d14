/* migrate_links.h: MIGRATE's connections, kept for a while. A reshard moves ten keys at a time,
 * and a new connection for each would use up the system's ports.
 * Threads: any. A connection that has been taken is its taker's alone. */
#pragma once
#include "net/exchange.h"

/* A name stands for the host, the port and whoever has signed in there. NULL if none is kept. */
struct exchange *migrate_links_take(struct slice name);
void migrate_links_keep(struct slice name, struct exchange *exchange);

void migrate_links_close_idle(void); /* Call it now and then. */
size_t migrate_links_count(void);
