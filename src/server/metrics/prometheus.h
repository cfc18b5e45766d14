/* prometheus.h: INFO's text as Prometheus metrics, so that the two can never disagree.
 * Contract: a field that INFO lacks gives no metric, and any bytes in a label stay inside it. */
#pragma once
#include "memory/buffer.h"

void prometheus_translate(struct buffer *out, struct slice info);
