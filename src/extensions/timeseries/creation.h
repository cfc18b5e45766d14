/* creation.h: the options that describe a series in a command, and the making of a new one. */
#pragma once
#include "extensions/timeseries/series_type.h"

struct series_description {
    struct series_options options;
    const struct slice *labels; /* Names and values in turn. NULL without the word LABELS. */
    size_t label_count;
};

/* As in the module, an option may be anywhere among the words that are left, even among the labels,
 * where some clients put them. Other words mean nothing. These consume none, and leave any error in
 * `args`. */
struct series_description args_series_description(struct args *args, struct series_options base);
enum duplicate_policy args_duplicate_override(struct args *args, enum duplicate_policy usual);
size_t args_find_series_option(const struct args *args, const char *name); /* Its place, or 0. */

/* Gives the edit of a missing key an empty series. Logs all of its options, since whoever replays
 * the log may have other defaults. */
void series_begin(struct edit *edit, const struct series_description *description);

/* Gives a series that was just begun the rules of ts-compaction-policy, and makes their
 * destinations. Those are keys that no row names, so a row that may create a series needs this
 * `needs_token_with`. */
void series_add_default_rules(struct edit *edit, const struct series_description *description);
bool default_rules_need_token(const struct slice *words, size_t count);
