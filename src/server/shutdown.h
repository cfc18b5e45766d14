/* shutdown.h: ending the server, on SHUTDOWN or a signal. */
#pragma once

void shutdown_on_signal(void); /* From the main thread. */
