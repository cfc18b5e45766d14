/* ranges.h: some of a cluster's slots, as ranges. A zeroed one is empty. VECTOR_FREE frees it. */
#pragma once
#include "base/slot.h"
#include "memory/vector.h"

struct range {
    int first, last;
};

typedef VECTOR(struct range) range_vector;

void ranges_add(range_vector *ranges,
                struct range range); /* Joins it to the last, if they touch. */
int ranges_count_slots(const range_vector *ranges);
bool ranges_equal(const range_vector *a, const range_vector *b);
void ranges_print(const range_vector *ranges); /* As "[0-99],[300]". */
