/* pipeline.h: a client's turn on its worker: read, run in batches, send.
 * Contract: a turn is bounded in time, so one deep pipeline does not starve other clients. */
#pragma once
#include "engine/client/client.h"

void pipeline_on_ready(struct watch *watch, unsigned events);
void pipeline_on_task(struct task *task);
void pipeline_retry_parked(struct worker *worker);
void pipeline_release_held(struct worker *worker); /* Call it before the loop sleeps. */

/* From inside the client's own slow command, with GATE_BUSY closed: gives the other clients of its
 * worker a turn. The command keeps its locks. */
void pipeline_serve_others(struct client *client);
