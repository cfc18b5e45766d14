/* privileges.h: who may change protected settings. Only enable-protected-configs grants that.
 * Threads: any. */
#pragma once
#include "engine/client/client.h"

bool client_may_set_protected(const struct client *client);
