/* rename-command */
#include "engine/registry/absent.h"
#include "engine/registry/registry.h"
#include "settings/settings.h"

static const char *rename_command(const struct slice *words, size_t count) {
    if (count != 2) return "it takes a command and its new name";
    if (!registry_find(words[0]) && name_is_absent(words[0])) return NULL;
    return registry_rename(words[0], words[1]);
}

const struct setting renaming_settings[] = {
    {"rename-command", SETTING_LINES, .take_line = rename_command, .flags = SETTING_SECRET,
     .summary = "Makes clients call a command by another name, or with \"\" not at all."},
    {0},
};
