/* tls_reload.h: loads renewed certificates unasked, every tls-auto-reload-interval.
 * Threads: the main thread. */
#pragma once

void tls_reload_if_due(void); /* Call it often. It does not wait for the result. */
