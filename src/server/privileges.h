/* privileges.h: powers that no password grants, only a setting given at start.
 * Threads: any. */
#pragma once
#include "engine/client.h"

enum privilege { SET_PROTECTED, USE_DEBUG, PRIVILEGE_COUNT };

bool client_may(const struct client *client, enum privilege privilege);
