/* probation.h: connections past `maxclients`, in cluster mode. Other nodes call on the data
 * port, and must get through when it is full. So a few are kept for a moment, to see whether
 * they are nodes.
 * Threads: any. */
#pragma once
#include "net/connection.h"

#define TOO_MANY_CLIENTS "-ERR max number of clients reached\r\n"

bool probation_has_room(void);
void probation_adopt(struct connection connection);
size_t probation_count(void); /* They are listed as clients meanwhile. */
