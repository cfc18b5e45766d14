/* text.h: bytes from anywhere, made safe to show. Readable UTF-8 stays as it is.
 * Contract: the locale's character type must be UTF-8. */
#pragma once
#include "memory/buffer.h"

void text_quote(struct buffer *out, struct slice bytes); /* words_split reads it back. */
void text_line(struct buffer *out, struct slice bytes);  /* With no quotes. */
void text_lines(struct buffer *out, struct slice bytes); /* Also keeps line ends and tabs. */
void text_json(struct buffer *out, struct slice bytes);  /* What is not UTF-8 becomes U+FFFD. */

/* Skips the byte order mark with which some editors start a file. */
struct slice text_without_bom(struct slice file);
