/* command_info.h: a command as COMMAND INFO describes it, for clients to route by. */
#pragma once
#include "engine/registry/registry.h"

void command_reply_info(struct reply *reply, const struct known_command *command);
void command_reply_key_use(struct reply *reply, unsigned use); /* As a set of key-spec flags. */
