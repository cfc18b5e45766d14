/* render.h: answers on standard output, laid out as redis-cli lays them out. */
#pragma once
#include "cli/connection/answer.h"

enum layout { LAYOUT_HUMAN, LAYOUT_RAW, LAYOUT_CSV, LAYOUT_JSON, LAYOUT_QUOTED_JSON };

struct style {
    enum layout layout;
    const char *between_parts, *after_answer; /* For the raw layout. */
};

void render(const struct answer *answer, const struct style *style);

/* A line from MONITOR, in which the server has escaped all but ASCII. */
void render_monitored(const struct answer *answer, const struct style *style);
