/* input.h: reads what a client has sent, and runs it in batches for as long as a turn may last.
 * Threads: the client's worker. Nothing here touches the client's reactor, which may be lent. */
#pragma once
#include "engine/client/client.h"

enum { SMALL_LEFTOVER = 4096 };

void input_read_and_run(struct client *client, bool readable);
struct slice input_kept(const struct client *client); /* What it has sent that is yet to run. */
