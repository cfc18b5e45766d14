/* handlers.h: what the handlers of the sketches' commands share. */
#pragma once
#include "commands/common/replay.h"
#include "engine/client/limits.h"
#include "engine/registry/command.h"

enum { CMD_GROWS = CMD_WRITE | CMD_DENY_OOM };

/* A filter hashes and prefetches this many of a command's items before it looks at the first. */
enum { ITEMS_AHEAD = 16 };

/* A sketch may take as many bytes as the longest string. */
static inline size_t sketch_max_size(const struct args *args) {
    return (size_t)limits_bulk_size(args->caller);
}

static inline const struct slice *args_rest(const struct args *args) {
    return args->words + args->next;
}

/* Any integer. `message` is for a word that is none. */
static inline int64_t args_any_int(struct args *args, const char *message) {
    return args_int_in(args, INT64_MIN, INT64_MAX, message);
}

double args_any_double(struct args *args, const char *message);

/* Takes the next word if it starts with these letters, in any case. */
bool args_take_abbreviated(struct args *args, const char *letters);

/* One pair of the map that describes a sketch. Its label is a simple string. */
void reply_figure(struct reply *reply, const char *label, uint64_t value);

/* A chunk whose `data` is NULL is a null. */
enum status reply_chunk(struct reply *reply, int64_t cursor, struct slice chunk);
