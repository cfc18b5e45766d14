/* alias.h: the name that the program was started by, which may be a link such as redis-server. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* Call it after the settings are registered, and before they are read. It refuses the names of
 * Redis's other programs, which are links to its server too. */
void alias_adopt(const char *program_path);

void alias_print_version(void);   /* In the form that launchers expect of that name. */
const char *alias_pid_path(void); /* Where a daemon's pid file goes by default. */
uint64_t alias_build_id(void);    /* The same in --version and in INFO. */
bool alias_is_valkey(void);
