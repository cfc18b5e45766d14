/* routing.h: in cluster mode, whether a request's keys are served here. If not, the error tells the
 * client where to go or what to do: MOVED, ASK, TRYAGAIN, CROSSSLOT or CLUSTERDOWN.
 * Threads: the client's worker, unless a call says otherwise. */
#pragma once
#include "engine/admission/occasion.h"
#include "engine/client/client.h"
#include "engine/request/request.h"

/* Each appends the error if it refuses. A client that is postponed may now be blocked. */
enum admission routing_admit(struct client *client, const struct request *request,
                             enum occasion occasion, struct buffer *error);

/* `*only_slot`, if there is one, is what the script keeps to. If that is NO_SLOT, this sets it. */
bool routing_admits_script_call(struct client *client, const struct request *request,
                                int *only_slot, struct buffer *error);

/* For a slot that was admitted for less, or earlier. Any thread may ask about a blocked client. */
bool routing_allows(const struct client *client, unsigned slot, bool writes, struct buffer *error);

/* The slot of a request's first key or shard channel, or for EXEC its queue's, or NO_SLOT. */
int routing_slot_of(struct client *client, const struct request *request);

bool routing_allows_reads_when_down(void); /* The setting. */
