/* inbox.h: how other threads send bytes to a client: messages, invalidations and late replies.
 * Threads: any may post. Posting needs the client to be kept alive, by a registry's
 * lock or by client_retain. */
#pragma once
#include "engine/client/client.h"

void inbox_post(struct client *client, struct slice bytes);
void inbox_post_shared(struct client *client, struct mail_span span); /* It needs no copy. */

/* While a sender has more commands to run, those that this thread posts to are woken only when its
 * burst ends, and so get many messages in one send. NULL makes posts wake them at once again.
 * The more receivers a burst has, the longer it may last before it is due. For the sender's worker.
 */
void inbox_post_in_burst(struct client *sender);
bool inbox_burst_is_due(const struct client *sender);
void inbox_end_burst(struct client *sender);

/* Whoever claims a blocked client's wait calls the first, which reserves the reply's place. The
 * second puts the reply there, and marks the wait answered. Mail that was posted in between, such
 * as an invalidation that serving the client caused, thus follows the reply. */
void inbox_expect_answer(struct client *client);
void inbox_post_answer(struct client *client, struct slice reply);

/* For the client's worker. The first moves the mail to its output: never call it mid-reply. */
void inbox_drain(struct client *client);
void inbox_close(struct client *client);
