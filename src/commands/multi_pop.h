/* multi_pop.h: the arguments that LMPOP, ZMPOP and their blocking forms share:
 *
 *     numkeys key [key ...] <FIRST_SIDE | SECOND_SIDE> [COUNT count] */
#pragma once
#include "engine/args.h"

struct multi_pop {
    const struct slice *keys;
    size_t key_count;
    int side; /* 0 for the first side, 1 for the second. */
    size_t count;
};

/* Reads all the words that are left. Check args_error before using the result. */
struct multi_pop args_multi_pop(struct args *args, const char *first_side, const char *second_side);
