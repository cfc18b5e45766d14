/* gathering.h: a query that names no key, and so in a cluster needs a part from every master.
 * Its row has a `gathering`, and its handler checks the words and then goes on:
 *
 *     if (gathering_is_needed()) return gathering_send(args, reply);
 *
 * Its client is then blocked, and a thread of the cluster's makes the two calls below. */
#pragma once
#include "base/slot.h"
#include "engine/admission/key_rights.h"
#include "text/words.h"

/* Each gets the command's words afresh, with no caller, and leaves any error in `args`. */
struct gathering {
    /* On each master, with every shard: appends its answer for the keys in some slots. Another
     * release may read it. */
    void (*give_part)(struct db *db, struct args *args, const struct slot_set *slots,
                      struct buffer *part);
    /* On the node that was asked, with nothing held. A key that is moving may be in two parts. */
    void (*reply_with_parts)(struct args *args, const struct key_rights *rights,
                             const slice_vector *parts, struct reply *reply);
};

bool gathering_is_needed(void); /* Whether some slots are other nodes'. */
enum status gathering_send(struct args *args, struct reply *reply);

/* For the cluster, before any worker starts. `send` blocks args->blocker until it has answered. */
void gathering_set_sender(void (*send)(struct args *args));
