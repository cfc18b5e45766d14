/* stream_trimming.h: the options with which XTRIM and XADD remove a stream's oldest entries. */
#pragma once
#include "commands/stream/stream_args.h"

struct trim_options {
    struct stream_trim trim;
    struct policy_option references;
    bool has_threshold, has_limit;
};

bool take_trim_option(struct args *args, struct trim_options *options);
bool finish_trim_options(struct args *args, struct trim_options *options, bool required);

bool may_trim(struct db *db, const struct trim_options *options); /* If not, a script is doomed. */
size_t trim_entries(struct edit *edit, struct stream_trim how);

/* Adds to the last effect. */
void log_exact_trim(struct db *db, const struct stream *stream, const struct stream_trim *trim);
