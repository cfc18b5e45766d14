/* stream_args.h: the arguments that stream commands share. */
#pragma once
#include "engine/registry/command.h"
#include "types/stream/stream_group.h"

/* "ms-sequence", or "ms" alone, which takes `missing_sequence`. */
bool id_parse(struct slice text, uint64_t missing_sequence, struct stream_id *id);

enum status args_reject_id(struct args *args);
struct stream_id args_id(struct args *args);
struct stream_id args_id_or_extreme(struct args *args); /* Also takes - and +. */

/* The ends of a range, which includes both. A ( in front leaves the given ID out. */
struct stream_id args_range_start(struct args *args);
struct stream_id args_range_end(struct args *args);

/* Checks that the next `count` words are IDs, and leaves the cursor before them. */
bool args_check_ids(struct args *args, size_t count);

/* KEEPREF, DELREF or ACKED. Once one has been taken, no other is. */
struct policy_option {
    enum reference_policy policy;
    bool given;
};
bool args_take_policy(struct args *args, struct policy_option *option);

/* Each writes an error. */
enum status reply_no_group(struct reply *reply, struct slice key, struct slice group);
enum status reply_no_key_or_group(struct reply *reply, struct slice key, struct slice group,
                                  const char *ending);
