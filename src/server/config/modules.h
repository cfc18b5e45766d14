/* modules.h: the Redis modules whose types are built in. */
#pragma once
#include "formats/resp/reply.h"

enum status modules_reply_list(struct reply *reply); /* As MODULE LIST and HELLO give them. */
