/* answer_parts.h: answers as bytes, so that one node of a cluster can reply for all.
 *
 *   | format: 1 | answer ... |     answer: | key | count | label's name, value ... | rows |
 *
 * A count has 8 bytes, and a text is its count and its bytes. Rows are one text, of a time and a
 * double for each sample. All is little-endian. */
#pragma once
#include "extensions/timeseries/query/answers.h"

void answers_write_part(const answer_vector *answers, struct buffer *part);

/* Adds a part's answers, which point into it but own their labels. Fails if it is malformed. */
bool answers_read_part(struct slice part, size_t row_width, answer_vector *answers);
