/* crash.h: says in the log where a fatal signal struck, and then lets it end the process.
 * The report holds no keys or arguments, whatever hide-user-data-from-log says. */
#pragma once

void crash_install_handlers(void); /* Does nothing under a sanitizer, which has its own. */
