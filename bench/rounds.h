/* rounds.h: makes RESP commands from a template, for little more than the cost of copying them.
 *
 * A template is one round: commands separated by " ; ". Its placeholders have a fixed width.
 *   {r:N} random below N         {k:N} random below N, the same throughout a round
 *   {i:N} round number mod N     {q:N} round number / N, in 8 digits
 *   {v:N} a value of N bytes, whose head varies so that no server can share it between keys */
#pragma once
#include <stdint.h>

#include "memory/buffer.h"

struct rounds *rounds_create(const char *template, uint64_t seed);
int64_t rounds_commands(const struct rounds *rounds); /* In one round. */
void rounds_write(struct rounds *rounds, struct buffer *out, int64_t count);
