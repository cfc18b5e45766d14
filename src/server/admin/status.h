/* status.h: INFO, and its fields about the process and the store. */
#pragma once
#include <stddef.h>

void status_note_start(void);
void status_sample_clients(void); /* From one thread, at least once a second. */
void status_sample_memory(void);  /* Call it often: the peak is the highest sample. */
size_t status_peak_memory(void);
size_t status_startup_memory(void);
