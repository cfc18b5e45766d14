/* config_file.h: reads settings at start, from a file and from flags.
 * Contract: a mistake ends the process, with one line that says where it is. */
#pragma once

/* `arguments` are those after the program's name: [file] [--name value ...]... */
void config_load(int count, char **arguments);

const char *config_file_path(void); /* Absolute, or empty if there was no file. */
