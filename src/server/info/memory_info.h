/* memory_info.h: where the memory goes, for INFO and MEMORY.
 * Threads: a report needs the token. */
#pragma once
#include <stddef.h>

void memory_info_note_start(void);
void memory_info_sample(void); /* Call it often: the peak is the highest sample. */

struct memory_report {
    size_t used, peak, startup, resident;
    size_t of_clients, of_replicas, of_backlog, of_log, of_scripts, of_functions, of_tables;
    size_t overhead, dataset; /* The start's and those seven; and the rest of what is used. */
};

struct memory_report memory_report(size_t table_bytes);

static inline double ratio(size_t part, size_t whole) {
    return (double)part / (double)(whole ? whole : 1);
}
