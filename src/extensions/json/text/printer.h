/* printer.h: writes values as JSON text. Strings keep their UTF-8, and escape only what they must.
 */
#pragma once
#include "extensions/json/tree/value.h"
#include "memory/buffer.h"

struct json_layout {
    struct slice indent, newline, space;
};

struct json_printer {
    struct buffer *out;
    const struct json_layout *layout; /* NULL for none. */

    /* Once `out` is past the limit, `drain` is called to empty it. If there is none, `is_cut` is
     * set, and the text is incomplete. */
    size_t limit;
    void (*drain)(struct json_printer *printer);
    bool is_cut;

    unsigned depth;
    bool is_first; /* Nothing is in the innermost container yet. */
};

void json_print(struct json_printer *printer, struct json_value value);

/* For a container that is in no document. Start each element or member, and then print its value.
 */
void json_print_open(struct json_printer *printer, enum json_kind kind);
void json_print_element(struct json_printer *printer);
void json_print_name(struct json_printer *printer, struct slice name);
void json_print_close(struct json_printer *printer, enum json_kind kind);
void json_print_null(struct json_printer *printer);

void json_append_text(struct buffer *out, struct json_value value); /* With no layout or limit. */
