/* rig.h: the server in the fuzzer's own thread, with clients that have no sockets.
 * Contract: runs repeat, because the date, the hash seed and chance are fixed. Size limits are low,
 *           so that short inputs meet every encoding, and a slow script is stopped. Commands that
 *           reach outside the process are refused, whoever calls them. */
#pragma once
#include "memory/buffer.h"
#include "store/db.h"

enum { RIG_CLIENTS = 3 };

void rig_start(void);
void rig_reset(void); /* Back to no clients, keys, scripts or users, at the first instant. */
void rig_flush(void); /* Drops only the clients, the keys and the functions. */

/* Runs a command as one of the clients, ending its wait first if it is blocked. Checks the form of
 * all that any client is then sent. Returns whether the answer was anything but an error. */
bool rig_run(unsigned client, const struct slice *words, size_t count);
void rig_run_lines(struct slice text); /* Inline commands, as the first client. */

void rig_pass_time(int64_t ms, bool sweeps);

struct db *rig_lock(void); /* Takes the token. End with db_unlock. */

/* Checks every value as values.h does, and returns a fingerprint of all that have not expired. */
uint64_t rig_check_data(void);
