/* redirect.h: -c, which follows a cluster's MOVED and ASK to the node that has the key. */
#pragma once
#include "cli/connection/session.h"
#include "cli/interface/options.h"

/* If the answer is a redirect, moves the session there and returns true: the command has not run,
 * and should be sent again. `earlier` counts the redirects that it has had already. One that cannot
 * be followed gets a complaint. */
bool redirect_follow(struct session *session, const struct answer *answer, int earlier,
                     const struct options *options);
