#include "server/config/privileges.h"

#include "settings/settings.h"

enum { NOBODY, EVERYBODY, LOCAL_CLIENTS };
static const char *const audiences[] = {"no", "yes", "local", NULL};

static _Atomic int64_t granted_to[PRIVILEGES];

bool client_has_privilege(const struct client *client, enum privilege privilege) {
    int64_t audience = granted_to[privilege];
    return audience == EVERYBODY || (audience == LOCAL_CLIENTS && client->address.is_local);
}

enum status reply_unprivileged(struct reply *reply, const char *command, const char *setting) {
    return reply_error(
        reply,
        "ERR %s command not allowed. If the %s option is set to \"local\", you can run "
        "it from a local connection, otherwise you need to set this option in the "
        "configuration file, and then restart the server.",
        command, setting);
}

// clang-format off
const struct setting privilege_settings[] = {
    {"enable-protected-configs", SETTING_CHOICE, &granted_to[TO_SET_PROTECTED],
     .choices = audiences,
     .flags = SETTING_FIXED, .summary = "Who may change the settings that name files to write."},
    {"enable-debug-command", SETTING_CHOICE, &granted_to[TO_DEBUG], .choices = audiences,
     .flags = SETTING_FIXED, .summary = "Who may use DEBUG."},
    {"enable-module-command", SETTING_CHOICE, &granted_to[TO_LOAD_MODULES], .choices = audiences,
     .flags = SETTING_FIXED, .summary = "Who may use MODULE LOAD, LOADEX and UNLOAD."},
    {0},
};
// clang-format on
