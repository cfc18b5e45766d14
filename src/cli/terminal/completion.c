#include "cli/terminal/completion.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/terminal/console.h"
#include "cli/terminal/phrase.h"
#include "cli/terminal/text.h"

enum { USUAL_WIDTH = 80, GAP = 2 };

static int by_bytes(const void *a, const void *b) {
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

static void keep_fitting(slice_vector *choices, struct slice typed) {
    struct slice *words = choices->items;
    size_t kept = 0;
    if (choices->count) qsort(words, choices->count, sizeof *words, by_bytes);
    for (size_t i = 0; i < choices->count; i++)
        if (word_starts_with(words[i], typed) && !(kept && word_is(words[i], words[kept - 1])))
            words[kept++] = words[i];
    choices->count = kept;
}

void completion_narrow(slice_vector *choices, struct slice typed, struct buffer *ending) {
    keep_fitting(choices, typed);
    if (!choices->count) return;
    struct slice shared = choices->items[0];
    for (size_t i = 1; i < choices->count; i++)
        while (!word_starts_with(choices->items[i], shared)) shared.size--;
    bool is_lower = typed.size && *typed.data == ascii_lower(*typed.data);
    for (size_t i = typed.size; i < shared.size; i++)
        buffer_append_byte(ending, (char)(is_lower ? ascii_lower(shared.data[i]) : shared.data[i]));
    if (choices->count == 1) buffer_append_byte(ending, ' ');
}

void completion_list(const slice_vector *choices) {
    struct winsize window = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    size_t width = GAP;
    for (size_t i = 0; i < choices->count; i++) width = MAX(width, choices->items[i].size + GAP);
    size_t columns = MAX((window.ws_col ? window.ws_col : USUAL_WIDTH) / width, 1);
    struct buffer out = {0};
    for (size_t i = 0; i < choices->count; i++) {
        if (i % columns == 0) buffer_append_byte(&out, '\n');
        text_line(&out, choices->items[i]);
        buffer_printf(&out, "%*s", (int)(width - choices->items[i].size), "");
    }
    console_print("%s\n", buffer_text(&out));
    buffer_free(&out);
}
