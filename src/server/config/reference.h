/* reference.h: the command and settings tables on standard output, for people and for programs.
 * Contract: call these after server_register and before any setting changes. */
#pragma once

void reference_print_settings_help(void);

/* Tab-separated, with a first line that names the columns. Nothing is quoted. */
void reference_list_commands(void);
void reference_list_settings(void);
