/* title.h: what ps shows for the server, which is never a password.
 * Threads: call these at start, or while settings may change. */
#pragma once

/* Takes the secrets out of the arguments that ps shows, and leaves `argv` whole. Call it once the
 * settings are registered. */
void title_hide_secrets(int argc, char **argv);

/* Shows proc-title-template, if set-proc-title allows. The path is kept, and may be empty. */
void title_start(const char *config_file_path);
void title_refresh(void); /* After a port or an address has changed. */
