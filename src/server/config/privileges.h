/* privileges.h: what no client may do, whatever its user, unless the config file allows it. */
#pragma once
#include "engine/client/client.h"

enum privilege { TO_SET_PROTECTED, TO_DEBUG, TO_LOAD_MODULES, PRIVILEGES };

bool client_has_privilege(const struct client *client, enum privilege privilege);

/* Refuses a command for want of the privilege that `setting` grants. */
enum status reply_unprivileged(struct reply *reply, const char *command, const char *setting);
