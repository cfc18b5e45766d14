/* sample_text.h: samples in commands and in replies, spelled as RedisTimeSeries spells them. */
#pragma once
#include "engine/registry/args.h"
#include "extensions/timeseries/value/sample.h"
#include "formats/resp/reply.h"
#include "text/number.h"

#define TSDB_ERROR(text) "ERR TSDB: " text

bool sample_parse_time(struct slice text, int64_t *time);  /* As number_parse_int. */
bool sample_parse_value(struct slice text, double *value); /* A number as in JSON, or NaN. */
struct time_span args_time_span(struct args *args);        /* Two times, or - and +. */

/* For RESP2: 1200, 12.5, 1.25E-2, 1E16, NaN or Infinity. `out` has DOUBLE_TEXT_LIMIT bytes. */
struct slice sample_format_value(char *out, double value);

/* For a time that came as this text, which is quicker to repeat than to format. */
enum status reply_time_text(struct reply *reply, struct slice text);

/* A row is `width` samples at one time, and is sent as that time and their values. */
enum status reply_sample_row(struct reply *reply, const struct sample *row, size_t width);
enum status reply_sample_rows(struct reply *reply, const struct sample *rows, size_t count,
                              size_t width);
