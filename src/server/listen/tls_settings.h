/* tls_settings.h: the tls-* settings, and loading the files that they name.
 * Threads: call it at start, or while settings may change. */
#pragma once

/* Loads them if anything uses TLS. Returns NULL, or why the old ones stay in force. */
const char *tls_settings_apply(void);
