/* repair.h: cuts a log short, after copying each file that changes. */
#pragma once
#include "os/files.h"

/* Keeps `size` bytes of the first file, and nothing of those after it. Reports what it does. */
bool repair_cut(const struct path *paths, size_t count, size_t size);
