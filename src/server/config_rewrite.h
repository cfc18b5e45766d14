/* config_rewrite.h: writes the settings in force back to the config file.
 * Contract: comments and order are kept, and a crash leaves the old file or the new one, whole.
 * Threads:  hold the token. */
#pragma once
#include "base/slice.h"

bool config_rewrite(const char *path); /* On failure errno says why. */

/* Atomically, keeping its owner and permissions. On failure errno says why. */
bool config_replace_file(const char *path, struct slice text);
