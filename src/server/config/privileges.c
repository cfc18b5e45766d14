#include "server/config/privileges.h"

#include "settings/settings.h"

enum { NOBODY, EVERYBODY, LOCAL_CLIENTS };
static const char *const audiences[] = {"no", "yes", "local", NULL};

static _Atomic int64_t granted_to;

bool client_may_set_protected(const struct client *client) {
    return granted_to == EVERYBODY || (granted_to == LOCAL_CLIENTS && client->address.is_local);
}

// clang-format off
const struct setting privilege_settings[] = {
    {"enable-protected-configs", SETTING_CHOICE, &granted_to, .choices = audiences,
     .flags = SETTING_FIXED, .summary = "Who may change the settings that name files to write."},
    {0},
};
// clang-format on
