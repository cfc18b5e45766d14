/* client_commands.h: what others need of CLIENT. */
#pragma once
#include <stdint.h>

#include "memory/buffer.h"

/* Appends a client's line of CLIENT LIST, without its end. Any thread may call it. */
void client_describe(uint64_t id, struct buffer *out);
