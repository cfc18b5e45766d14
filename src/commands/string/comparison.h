/* comparison.h: a test of a string's present value, on which a write can depend. */
#pragma once
#include "engine/registry/command.h"

#define COMPARISON_SYNTAX "IFEQ value | IFNE value | IFDEQ digest | IFDNE digest"

enum comparison_kind { COMPARE_NOTHING, COMPARE_IFEQ, COMPARE_IFNE, COMPARE_IFDEQ, COMPARE_IFDNE };

struct comparison {
    enum comparison_kind kind;
    struct slice operand;
};

enum comparison_kind comparison_named(struct slice word);

/* Consumes one such option, unless it contradicts an earlier one. */
bool args_take_comparison(struct args *args, struct comparison *comparison);

/* A missing value, whose `data` is NULL, differs from everything. Comparing any other with a digest
 * of the wrong length is an error in `args`. */
bool comparison_holds(struct comparison comparison, struct slice value, struct args *args);
