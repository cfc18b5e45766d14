/* interrupt.h: Ctrl-C as an event that ends a wait, rather than the program. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

void interrupt_catch(void); /* Until this is called, Ctrl-C ends the program as usual. */
void interrupt_forget(void);
bool interrupt_is_pending(void);
int interrupt_fd(void); /* Readable while one is pending. For poll, which ignores it if it is -1. */
bool interrupt_sleep(int64_t duration_us); /* False if it was cut short. */

/* For work that must be wound up in good order. Between `defer` and `resume` the first Ctrl-C ends
 * nothing, not even a wait, and is only noted. A second one ends the program. */
void interrupt_defer(void);
bool interrupt_was_deferred(void);
void interrupt_resume(void);
