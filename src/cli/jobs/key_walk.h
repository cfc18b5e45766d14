/* key_walk.h: every key that fits the options' pattern, in batches, by SCAN. */
#pragma once
#include "cli/connection/session.h"
#include "cli/interface/options.h"

/* Takes an array of keys, and says whether to go on. */
typedef bool key_visitor(void *context, const struct answer *keys);

/* Rests for the options' interval after every so many batches. */
bool key_walk(struct session *session, const struct options *options, int batches_per_rest,
              key_visitor *visit, void *context);
