/* bit_offset.h: what the commands that address single bits and fields share. */
#pragma once
#include "engine/registry/args.h"
#include "types/value.h"

/* An offset within the longest string allowed. Unless `width` is 0, "#n" means n * width. */
uint64_t args_bit_offset(struct args *args, unsigned width);

/* Pads a string with zeros until it has `bit_count` bits. Fails if the memory is not there. */
bool string_reach_bits(struct string *string, uint64_t bit_count, bool *grew);

/* As bitmap_set, within the string's present size. */
void string_set_bits(struct string *string, uint64_t offset, unsigned width, uint64_t value);
