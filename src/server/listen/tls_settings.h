/* tls_settings.h: the tls-* settings, and loading the files that they name.
 * Threads: call these at start, or with the token. */
#pragma once
#include <stdbool.h>

/* Loads them if anything uses TLS. Returns NULL, or why the old ones stay in force. */
const char *tls_settings_apply(void);
bool tls_settings_are_stale(void); /* Whether a file has changed since it was loaded. */
