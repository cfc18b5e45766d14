/* libraries.h: loading, listing and deleting function libraries, for FUNCTION and for snapshots.
 * Contract: nothing here reaches the change log.
 * Threads:  exclude scripts. The token is enough for libraries_each_code. */
#pragma once
#include "formats/resp/reply.h"

/* Time limits on running a library's code. Code from a file or a master was accepted once, so it
 * gets longer: a slow machine must not lose it. */
enum { NEW_LIBRARY_TIME_MS = 500, ACCEPTED_LIBRARY_TIME_MS = 60 * 1000 };

/* Runs a library's code and adds the functions that it registers: all of them, or else none.
 * Writes the library's name or an error, as FUNCTION LOAD does. */
enum status libraries_load(struct slice code, bool replace, int64_t time_limit_ms,
                           struct reply *reply);

/* FUNCTION RESTORE's policies: keep all the libraries, replace those of the same name, or drop
 * all. */
enum restore_policy { RESTORE_APPEND, RESTORE_REPLACE, RESTORE_FLUSH };

/* Calls `load_all`, which calls libraries_load for each new library. If that fails, or a name
 * clashes with a library that stays, writes the error and changes nothing. */
typedef enum status library_source(void *context, struct reply *reply);
enum status libraries_restore(enum restore_policy policy, library_source *load_all, void *context,
                              struct reply *reply);

bool libraries_delete(struct slice name);
void libraries_flush(void);
void libraries_flush_in_background(void); /* They vanish at once, and their memory later. */

/* The code stays valid until its library is replaced or removed. */
void libraries_each_code(void (*visit)(struct slice code, void *context), void *context);
