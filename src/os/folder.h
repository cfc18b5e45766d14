/* folder.h: the working folder, which may change while the server runs.
 * Threads: any, but no other call may overlap a change. */
#pragma once
#include "os/files.h"

/* The absolute path of a file in it, for work that must end where it began. */
struct path folder_path(const char *name);

/* Locks a file name in it for this process. Fails with EBUSY if another server has that. Claiming a
 * name again is harmless. On a filesystem with no locks it succeeds, and logs that once. */
int folder_claim(const char *name);

/* Returns 0 or an errno. A change ends the claims, but for those in the last folder that kept its.
 */
int folder_change(const char *path);
void folder_keep_claims(void);
