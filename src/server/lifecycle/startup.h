/* startup.h: bringing back the saved data before clients are served. */
#pragma once
#include "net/loop.h"

void startup_prepare(void); /* Before the workers start. May refuse to start. */

/* Loads on a thread of its own, while clients get LOADING. Waits for it only briefly, so that a
 * small dataset is there before the first client is accepted. Bad data ends the process. */
void startup_load(struct loop *loop);
