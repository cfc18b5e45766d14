/* relay.h: takes what is published here from any thread to the one that has the links.
 * Contract: a publisher waits while that thread is far behind, so memory stays bounded. */
#pragma once
#include "base/slice.h"
#include "net/loop.h"

/* Before the workers start. `send` is called in that loop, with some PUBLISH commands. */
void relay_open(struct loop *loop, void (*send)(struct slice frames, size_t count));
