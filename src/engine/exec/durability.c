#include "engine/exec/durability.h"

struct durability durability;
