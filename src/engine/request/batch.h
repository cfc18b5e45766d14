/* batch.h: the next few commands of a pipeline, parsed in place and prefetched together. */
#pragma once
#include "engine/request/plan.h"
#include "formats/resp/resp.h"

enum { BATCH_LIMIT = 32 };

/* Starts zeroed, and is reused. */
struct batch {
    bool is_logged; /* Set it before parsing: the commands come from a log or a master. */
    size_t count;
    struct request requests[BATCH_LIMIT]; /* One with no words is an empty line. */
    const char *ends[BATCH_LIMIT];        /* Where each one's frame ends in the input. */
    slice_vector words;
    struct words unquoted;
};

/* Fills the batch from the start of the input. The result says why it is empty, if it is. */
enum resp_result batch_parse(struct batch *batch, struct resp_parser *parser, struct slice input);

/* Completes a batch that was filled by hand with `words` and the `count` of each request. */
void batch_resolve(struct batch *batch);

/* Prefetches every key of the first few requests, as many as the cache will keep until they run,
 * and returns how many requests that is. Call it with nothing locked. It overwrites `plan`. See
 * db_prefetch for `alone`. */
size_t requests_prefetch(struct request *requests, size_t count, struct plan *plan, struct db *db,
                         bool alone);

void batch_trim(struct batch *batch); /* Lets go of memory that a huge command needed. */
