/* pipeline.h: a client's turn on its worker: read, run in batches, send.
 * Contract: a turn is bounded in time, so one deep pipeline does not starve other clients. */
#pragma once
#include "engine/client/client.h"

void pipeline_on_ready(struct watch *watch, unsigned events);
void pipeline_on_task(struct task *task);
void pipeline_retry_parked(struct reactor *reactor);
void pipeline_release_held(struct reactor *reactor); /* Call it before the loop sleeps. */

void pipeline_go_on_without(struct client *slow); /* For a spare that has taken over its reactor. */

/* From inside the client's own slow command, with GATE_BUSY closed: gives the other clients of its
 * reactor a turn, unless a spare is doing that. The command keeps its locks. */
void pipeline_serve_others(struct client *client);
