/* scripting.h: Lua scripts and functions. */
#pragma once

void scripting_register(void); /* Their commands, settings and INFO fields. */
