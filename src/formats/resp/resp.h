/* resp.h: commands to and from bytes, as RESP arrays or inline text.
 * Contract: parsing takes time in proportion to the bytes, however they are split, and allocates
 *           nothing for a length that is only declared. */
#pragma once
#include <stdint.h>

#include "text/number.h"
#include "text/words.h"

enum { RESP_HEADER_LIMIT = INT_TEXT_LIMIT + 3 };

enum resp_result { RESP_COMPLETE, RESP_INCOMPLETE, RESP_MALFORMED };

struct resp_parser {
    int64_t max_bulk_size;
    bool small_frames; /* Apply the tight limits for clients that have not authenticated. */
    char error[48];    /* Why the frame is malformed. */

    /* How far an incomplete frame has been checked. */
    size_t checked_size;
    int64_t words_left;
};

/* Parses the frame at the start of `*input`. If it is complete, consumes it and appends its words,
 * which may be none, to `words`. They point into the input, or for an inline command into
 * `unquoted`. After RESP_INCOMPLETE, pass the same frame again with more bytes, or reset. */
enum resp_result resp_parse(struct resp_parser *parser, struct slice *input, slice_vector *words,
                            struct words *unquoted);

static inline void resp_parser_reset(struct resp_parser *parser) { parser->checked_size = 0; }

void resp_write_header(struct buffer *out, char kind, int64_t number);
void resp_write_bulk(struct buffer *out, struct slice bytes);
void resp_write_command(struct buffer *out, const struct slice *words, size_t count);
size_t resp_command_size(const struct slice *words, size_t count); /* What that would write. */
