/* tdigest_recent.h: each thread's latest summaries, so that repeated reads do not compress again.
 * Redis compresses a digest in place as it reads it. Here readers share a digest, and a replica
 * must not depend on who has read what, so it stays as it is.
 * Contract: a thread keeps at most 1 MB of them, besides the latest. */
#pragma once
#include "extensions/tdigest/tdigest_summary.h"

/* NULL if the digest has no observations. It lasts until the thread's next call. */
const struct summary *tdigest_summary(const struct tdigest *digest);
