#include "scripting/run/flags.h"

const char *const script_flag_names[] = {
    "no-writes", "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys", NULL};

unsigned script_flag_named(struct slice name) {
    for (unsigned bit = 0; script_flag_names[bit]; bit++)
        if (slice_equal(name, slice_of(script_flag_names[bit]))) return 1U << bit;
    return 0;
}

enum shebang shebang_take(struct slice *code, struct words *words) {
    if (!slice_starts_with(*code, S("#!"))) return SHEBANG_MISSING;
    const char *end = memchr(code->data, '\n', code->size);
    if (!end) return SHEBANG_UNENDED;
    struct slice line = slice_head(*code, (size_t)(end - code->data));
    *code = slice_skip(*code, line.size);
    return words_split(words, line) ? SHEBANG_FOUND : SHEBANG_BADLY_QUOTED;
}
