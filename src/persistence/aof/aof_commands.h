/* aof_commands.h: turns a snapshot into a base of plain commands, for tools that read the log.
 * Threads: any, with nothing held. It takes memory for one value at a time. */
#pragma once
#include <stdatomic.h>

/* Writes and syncs the new file. Returns 0 or an errno: ECANCELED soon after `*cancelled` is set.
 */
int aof_commands_from_snapshot(const char *snapshot_path, const char *path,
                               const atomic_bool *cancelled);
