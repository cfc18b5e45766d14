/* admission.h: the checks that a request must pass before it runs. occasion.h says when.
 * Contract: a refusal is written to the reply and counted. A request that is postponed has changed
 *           nothing. Try it again soon, or if its client is now blocked, when that ends.
 * Threads:  the client's worker, but for ON_WAKING. */
#pragma once
#include "engine/admission/occasion.h"
#include "engine/client/client.h"

/* Only on arrival and on locking can a request be postponed. */
enum admission admit(struct client *client, const struct request *request, enum occasion occasion,
                     struct reply *reply);

/* What the running script changes about the checks. */
struct script_terms {
    bool is_read_only;
    unsigned waived_flags; /* The gates overlook these flags of its commands. */
    int *only_slot;        /* As in routing.h, or NULL if it may cross slots. */
};

enum admission admit_script_call(struct client *client, const struct request *request,
                                 struct script_terms terms, struct reply *reply);
