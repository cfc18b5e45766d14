/* answers.h: orders, groups and sends what series answered to a query on many. It does not use the
 * store, so the answers may come from anywhere.
 * Ownership: an answer owns its rows, and borrows its key and its labels. */
#pragma once
#include "extensions/timeseries/query/multi_query.h"
#include "extensions/timeseries/query/range.h"
#include "formats/resp/reply.h"

struct series_answer {
    struct slice key;
    const struct labels *labels;
    sample_vector rows; /* For TS.MGET, at most one sample. */
};

typedef VECTOR(struct series_answer) answer_vector;

void answers_free(answer_vector *answers);
void answers_sort(answer_vector *answers); /* By key. */

/* These take sorted answers, and may put them in another order. */
enum status reply_mrange(struct reply *reply, const struct multi_query *query,
                         answer_vector *answers);
enum status reply_mget(struct reply *reply, const struct multi_query *query,
                       answer_vector *answers);
enum status reply_queryindex(struct reply *reply, answer_vector *answers);

enum status reply_labels(struct reply *reply, const struct labels *labels);
