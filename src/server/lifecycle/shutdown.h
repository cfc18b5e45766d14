/* shutdown.h: ending the server, on SHUTDOWN or a signal, without losing data. */
#pragma once
#include "store/db.h"

/* For the main thread. While a shutdown is wanted, by a signal or by a command that waits for
 * replicas, call shutdown_advance often: with the token if it can be had, and without while a
 * script is busy. It returns only if the server must go on. */
void shutdown_note_signal(unsigned number);
bool shutdown_is_wanted(void);
void shutdown_advance(struct db *db);
