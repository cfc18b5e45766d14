/* series_type.h: time series as a type that keys can hold. */
#pragma once
#include "engine/registry/command.h"
#include "extensions/timeseries/query/sample_text.h"
#include "extensions/timeseries/value/series.h"
#include "types/type.h"

extern struct type_descriptor series_type;
extern const struct command series_write_commands[], series_rule_commands[], series_read_commands[],
    series_label_commands[];

DB_TYPED_CALLS(series, series_type.id)

/* For a key that must hold a series. Each gives NULL and an error if it does not. */
const struct series_body *series_to_read(struct db *db, struct slice key, struct args *args);
struct series_body *series_to_edit(struct db *db, struct slice key, struct edit *edit,
                                   struct args *args);

/* The module puts ERR before the usual error. */
enum status series_reject_type(struct args *args);
