/* libraries.h: the loaded libraries of functions, as whatever saves and restores them sees them.
 * Contract: nothing here reaches the change log.
 * Threads:  hold the roaming token. */
#pragma once
#include "formats/reply.h"

/* Runs a library's code and adds the functions that it registers: all of them, or else none.
 * Writes the library's name or an error, as FUNCTION LOAD does. */
enum status libraries_load(struct slice code, bool replace, struct reply *reply);

bool libraries_delete(struct slice name);
void libraries_flush(void);

/* The code stays valid until its library is replaced or removed. */
void libraries_each_code(void (*visit)(struct slice code, void *context), void *context);
