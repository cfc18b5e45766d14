/* dump_file.h: the server's own snapshot, dump.rdb: when it is saved, and loading it at start.
 * Threads: its state is guarded by the token. */
#pragma once
#include "persistence/snapshot/loader.h"

void dump_file_prepare(void); /* At start. */

const char *dump_file_name(void); /* Read it with the token, or before the workers start. */

/* Reads the file, if there is one, into `load`. Returns false with a message in its `error`. */
bool dump_file_read(struct load *load);
void dump_file_note_loaded(void); /* What is in memory now counts as saved. */

/* Ask about ten times a second, from any thread. If a save is due, take the token to start it. */
bool dump_file_is_due(void);
void dump_file_save_if_due(struct db *db);

bool dump_file_has_rules(void);

/* With the token: saves on this thread, with the world stopped. Returns 0 or an errno, which it
 * logs. */
int dump_file_save_here(struct db *db);
