/* prefaulter.h: a thread that brings memory into RAM just ahead of an import. On a virtual machine
 * the first touch of a page can cost more than storing the keys that fill it.
 * Threads: the importer calls it. */
#pragma once
#include <stddef.h>

void prefaulter_start(void);
void prefaulter_note_import(size_t applied_bytes); /* All that it has applied so far. */
