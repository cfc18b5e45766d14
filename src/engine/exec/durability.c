#include "engine/exec/durability.h"

struct commit_log commit_log;
