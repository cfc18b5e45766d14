/* readiness.h: whether this server can serve its role, and so should be sent clients.
 * Threads: any. It waits for neither the token nor a shard. */
#pragma once

const char *unreadiness(void); /* Why it cannot, or NULL. */
