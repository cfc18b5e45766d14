/* config_rewrite.h: writes the settings in force back to the config file.
 * Contract: comments and order are kept, and a crash leaves the old file or the new one, whole.
 * Threads:  hold the token. */
#pragma once

int config_rewrite(const char *path); /* Returns 0 or an errno. */
