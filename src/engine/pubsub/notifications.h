/* notifications.h: keyspace events as pub/sub messages, as notify-keyspace-events chooses. */
#pragma once
#include "store/changelog/events.h"

void notifications_publish(struct db *db, enum event_class class, const char *event,
                           struct slice key);
void notifications_note_field(struct slice name); /* For this thread's next event about a hash. */
