/* log_check.h: verifies and summarises the commands in one file of an append-only log. */
#pragma once
#include <stdint.h>

#include "check/report.h"

struct finding {
    enum health health; /* If it is to be cut: of what would be kept. */
    enum { CUT_NOTHING, CUT_FAULT, CUT_LATER_WRITES } cut;
    size_t kept_size;
};

/* The commands begin at `start`. Those under a later timestamp than `last_second` are to be cut. */
struct finding check_log(const struct aof_file *file, size_t start, int64_t last_second);
