#include "server/privileges.h"

#include "engine/settings.h"

enum { NOBODY, EVERYBODY, LOCAL_CLIENTS };
static const char *const audiences[] = {"no", "yes", "local", NULL};

static _Atomic int64_t granted_to[PRIVILEGE_COUNT];

bool client_may(const struct client *client, enum privilege privilege) {
    return granted_to[privilege] == EVERYBODY ||
           (granted_to[privilege] == LOCAL_CLIENTS && client->address.is_local);
}

// clang-format off
const struct setting privilege_settings[] = {
    {"enable-protected-configs", SETTING_CHOICE, &granted_to[SET_PROTECTED], .choices = audiences,
     .flags = SETTING_FIXED, .summary = "Who may change the settings that name files to write."},
    {"enable-debug-command", SETTING_CHOICE, &granted_to[USE_DEBUG], .choices = audiences,
     .flags = SETTING_FIXED, .summary = "Who may call DEBUG."},
    {0},
};
// clang-format on
