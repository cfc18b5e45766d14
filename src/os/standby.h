/* standby.h: a thread that is made early and sleeps until it is needed, by when the system might
 * have refused to make it.
 * Threads: any may call a standby, any number of times. */
#pragma once

/* Lasts as long as the process. `name` is as for thread_start. */
struct standby *standby_create(const char *name, void (*run)(void));

void standby_call(struct standby *standby); /* The first call lets it run. */
