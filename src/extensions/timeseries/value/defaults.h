/* defaults.h: the settings for time series, which say what a new one is like. */
#pragma once
#include "extensions/timeseries/value/series.h"
#include "settings/settings.h"

extern const struct setting series_settings[];

/* Each ends with NULL, and starts with the name of number 1. */
extern const char *const series_encoding_names[], *const duplicate_policy_names[];

struct series_options series_default_options(void);
bool series_chunk_size_is_valid(int64_t size);

/* ts-compaction-policy: the rules that a series gets when a sample creates it. */
struct default_rule {
    enum aggregator aggregator;
    struct bucketing bucketing;
    int64_t retention; /* Of the destination. */
};

bool series_has_default_rules(void);                          /* On any thread. */
size_t series_default_rules(const struct default_rule **out); /* With the token. */
enum series_encoding series_destination_encoding(void);
