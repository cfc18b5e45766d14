/* status.h: INFO, and its fields about the process and the store. */
#pragma once

void status_note_start(void);
void status_sample_memory(void); /* Call it often: the peak is the highest sample. */
