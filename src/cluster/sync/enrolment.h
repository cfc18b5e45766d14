/* enrolment.h: how a server comes into its group, which it does unasked.
 *
 * The first that is not a replica founds the group. Any other joins as a replica, unless that would
 * wipe out keys of its own. An address stands for one member, so a server that comes back without
 * its files replaces its earlier self.
 * Threads: as in change.h, and one at a time. */
#pragma once
#include "store/db.h"

void enrolment_try(
    struct db *db); /* Unless it is a member. It logs why not, once for each cause. */
