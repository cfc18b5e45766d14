/* report.h: what a cluster holds, and what is wrong with it. Scripts search these lines, so they
 * have redis-cli's form. */
#pragma once
#include "cli/cluster/roster.h"

bool report_totals(struct roster *roster); /* Each master's keys, slots and replicas. */
void report_members(const struct roster *roster);

/* Each says whether all is well. */
bool report_health(const struct roster *roster); /* Agreement, open slots and coverage. */
bool report_stray_keys(struct roster *roster);   /* Keys on a master that lacks their slot. */
