/* manager.h: --cluster, which creates, checks and changes a cluster as redis-cli's does. */
#pragma once
#include "cli/interface/options.h"

bool manager_run(const struct options *options);
