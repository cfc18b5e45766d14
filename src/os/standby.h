/* standby.h: a thread that is created at start and sleeps until it is first needed, because
 * creating it then could fail.
 * Threads: any may call a standby, any number of times. */
#pragma once

/* Lasts as long as the process. `name` is as for thread_start. */
struct standby *standby_create(const char *name, void (*run)(void));

void standby_call(struct standby *standby); /* The first call lets it run. */
