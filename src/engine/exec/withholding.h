/* withholding.h: checks replies that tell of data against the fence, just before they leave.
 *
 *      │◄── cleared ──►│◄── next ──►│◄── the rest ──►│     a client's unsent output
 *
 * `next` waits for the replicas to reach one offset, and only then is the rest given a later one.
 * So a client whose pipeline never ends goes on running, and still gets its replies.
 * Threads: the client's worker. */
#pragma once
#include "engine/client/client.h"

void withholding_note_command(struct client *client); /* After each, with its locks still held. */

/* How much of its output may leave now. If its writes may or may not last, neither OK nor an error
 * would be true, so it is disconnected. */
size_t withholding_allowance(struct client *client);
void withholding_note_sent(struct client *client, size_t size);

/* Whether the fence has changed for the reactor's withheld clients. If not, it will wake the loop.
 */
bool withholding_has_news(struct reactor *reactor);
