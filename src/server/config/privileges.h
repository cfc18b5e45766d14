/* privileges.h: who may change protected settings. No password grants that, only a setting.
 * Threads: any. */
#pragma once
#include "engine/client/client.h"

bool client_may_set_protected(const struct client *client);
