/* notifications.h: keyspace events as pub/sub messages, as notify-keyspace-events chooses. */
#pragma once
#include "store/db.h"

void notifications_publish(struct db *db, const char *event, struct slice key);
