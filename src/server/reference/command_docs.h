/* command_docs.h: a command as COMMAND DOCS describes it, for people and their tools. */
#pragma once
#include "engine/registry/registry.h"

/* Writes one pair of a map: its name, then its fields. */
void command_reply_docs(struct reply *reply, const struct known_command *command);
