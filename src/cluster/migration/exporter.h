/* exporter.h: the thread that is the source of atomic migrations, one at a time. See migration.h.
 * Threads: any may call these. */
#pragma once
#include <stddef.h>
#include <stdint.h>

void exporter_prepare(void);
void exporter_start(void);
void exporter_note_new_map(void);

/* Of the snapshot of the migration that is running, or else zeros. */
struct export_progress {
    size_t keys_total, keys_sent;
};
struct export_progress exporter_progress(void);

int64_t handover_timeout_ms(void); /* How long the source holds clients. */
