/* reload.h: DEBUG RELOAD and DEBUG LOADAOF, which put the data through its files without a restart.
 */
#pragma once
#include "engine/registry/command.h"

client_handler debug_reload, debug_load_log;
