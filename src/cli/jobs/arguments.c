/* The command or script that the command line names. */
#include <errno.h>
#include <stdio.h>

#include "cli/interface/manual.h"
#include "cli/interface/perform.h"
#include "cli/jobs/jobs.h"
#include "cli/terminal/console.h"
#include "cli/terminal/text.h"
#include "text/number.h"
#include "text/words.h"

enum { READ_SIZE = 64 * 1024 };

static bool read_all(FILE *file, const char *name, struct buffer *out) {
    while (file && !feof(file) && !ferror(file)) {
        char *room = buffer_reserve(out, READ_SIZE);
        out->size += fread(room, 1, READ_SIZE, file);
    }
    return (file && !ferror(file)) || console_complain("Cannot read %s: %s", name, strerror(errno));
}

static bool read_script(const char *path, struct buffer *out) {
    FILE *file = fopen(path, "r");
    bool is_read = read_all(file, path, out);
    if (file) fclose(file);
    return is_read;
}

/* The keys and the other arguments have a lone comma between them. */
static bool perform_script(struct session *session, struct phrase arguments,
                           const struct options *options) {
    struct buffer script = {0};
    slice_vector words = {0};
    bool is_good = read_script(options->script_path, &script);
    size_t keys = phrase_find(arguments, ",");
    VECTOR_PUSH(&words, S("EVAL"));
    VECTOR_PUSH(&words, text_without_bom(buffer_slice(&script)));
    VECTOR_PUSH(&words, UINT_SLICE(keys));
    for (size_t i = 0; i < arguments.count; i++)
        if (i != keys) VECTOR_PUSH(&words, arguments.words[i]);
    is_good = is_good && perform(session, (struct phrase){words.items, words.count}, options);
    VECTOR_FREE(&words);
    buffer_free(&script);
    return is_good;
}

static bool perform_words(struct session *session, struct phrase words,
                          const struct options *options) {
    if (options->script_path) return perform_script(session, words, options);
    if (phrase_starts(words, "help")) return manual_print(session, phrase_rest(words));
    return perform(session, words, options);
}

bool job_arguments(struct session *session, const struct options *options) {
    struct buffer input = {0};
    slice_vector words = {0};
    for (char **word = options->words; *word; word++) VECTOR_PUSH(&words, slice_of(*word));
    bool is_good = !options->reads_last_word || read_all(stdin, "standard input", &input);
    if (options->reads_last_word) VECTOR_PUSH(&words, buffer_slice(&input));
    is_good = is_good && perform_words(session, (struct phrase){words.items, words.count}, options);
    VECTOR_FREE(&words);
    buffer_free(&input);
    return is_good;
}
