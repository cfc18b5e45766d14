/* config_file.h: reads settings at start, from a file, from standard input and from flags.
 * Contract: a mistake ends the process, with one line that says where it is. */
#pragma once
#include "settings/settings.h"

/* `arguments` are those after the program's name: [file] [--name value ...]... [-] */
void config_load(int count, char **arguments);

/* Each setting that has no effect is logged once: those that were read, and those set later. */
void config_log_inert(void);
void config_note_if_inert(const struct setting *setting); /* With the token. */

const char *config_file_path(void); /* Absolute, or empty if there was no file. */

/* Where a setting's value came from. */
struct provenance {
    const struct setting *setting;
    struct buffer default_value;
    bool is_mentioned, is_included; /* Named anywhere, and named in an included file. */
    bool is_said_to_be_inert;
};

const struct provenance *config_provenance(size_t index); /* As for settings_at. */
size_t config_index_of(const struct setting *setting);
