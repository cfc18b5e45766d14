/* libraries.h: the loaded libraries of functions, as whatever saves and restores them sees them.
 * Contract: nothing here reaches the change log.
 * Threads:  hold the token. */
#pragma once
#include "formats/resp/reply.h"

/* Code from a file or a master has been accepted once, and a stall now must not lose it. */
enum { NEW_LIBRARY_TIME_MS = 500, ACCEPTED_LIBRARY_TIME_MS = 60 * 1000 };

/* Runs a library's code and adds the functions that it registers: all of them, or else none.
 * Writes the library's name or an error, as FUNCTION LOAD does. */
enum status libraries_load(struct slice code, bool replace, int64_t time_limit_ms,
                           struct reply *reply);

/* What becomes of the libraries that were there: all stay, namesakes go, or all go. */
enum restore_policy { RESTORE_APPEND, RESTORE_REPLACE, RESTORE_FLUSH };

/* Adds what `load_all` gives to libraries_load. If that fails, or a library that stays has one of
 * its names, writes the error and changes nothing. */
typedef enum status library_source(void *context, struct reply *reply);
enum status libraries_restore(enum restore_policy policy, library_source *load_all, void *context,
                              struct reply *reply);

bool libraries_delete(struct slice name);
void libraries_flush(void);
void libraries_flush_in_background(void); /* They vanish at once, and their memory later. */

/* The code stays valid until its library is replaced or removed. */
void libraries_each_code(void (*visit)(struct slice code, void *context), void *context);
