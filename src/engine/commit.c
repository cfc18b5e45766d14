#include "engine/commit.h"

struct commit_log commit_log;
