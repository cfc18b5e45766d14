/* Commands that come as lines of text, from a file or from someone at the prompt. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/interface/manual.h"
#include "cli/interface/perform.h"
#include "cli/jobs/jobs.h"
#include "cli/terminal/console.h"
#include "cli/terminal/editor.h"
#include "cli/terminal/history_file.h"
#include "cli/terminal/interrupt.h"
#include "cli/terminal/text.h"
#include "text/number.h"

static const char leaves[] = "quit|exit",
                  bad_quotes[] = "a quote is not closed, or not followed by a space";

/* A number before a command repeats it. */
static struct phrase command_in(struct phrase words, int64_t *repeats) {
    int64_t count;
    if (!number_parse_int(phrase_at(words, 0), &count) || count < 1) return words;
    *repeats = count;
    return phrase_rest(words);
}

struct line {
    struct words words;
    struct phrase command;
    struct options options;
};

static bool parse(struct line *line, struct slice text, const struct options *options) {
    bool is_valid = words_split(&line->words, text);
    struct phrase words = {line->words.list.items, is_valid ? line->words.list.count : 0};
    line->options = *options;
    line->options.repeats = 1;
    line->command = words.count > 1 ? command_in(words, &line->options.repeats) : words;
    return is_valid;
}

static bool obey(struct session *session, const struct line *line, bool may_reconnect) {
    if (phrase_starts(line->command, "help|?"))
        return manual_print(session, phrase_rest(line->command));
    if (phrase_starts(line->command, "clear")) return console_write(S("\033[H\033[2J")), true;
    if (may_reconnect && !session_revive(session)) return false;
    return perform(session, line->command, &line->options);
}

/* From a file */

bool job_lines(struct session *session, const struct options *options) {
    struct line line = {0};
    char *text = NULL;
    size_t capacity = 0, number = 0;
    bool is_good = true;
    for (ssize_t size; (size = getline(&text, &capacity, stdin)) >= 0;) {
        struct slice bytes = {text, (size_t)size};
        if (!parse(&line, number++ ? bytes : text_without_bom(bytes), options))
            is_good = console_complain("Line %zu: %s", number, bad_quotes);
        if (phrase_starts(line.command, leaves)) break;
        bool was_connected = !channel_failure(session_channel(session));
        if (line.command.count)
            is_good &= was_connected ? obey(session, &line, false) : session_complain(session);
        if (!is_good && (options->stops_at_error || channel_failure(session_channel(session))))
            break;
    }
    if (ferror(stdin))
        is_good = console_complain("Cannot read standard input: %s", strerror(errno));
    free(text);
    words_free(&line.words);
    return is_good;
}

/* From the prompt */

static void suggest(void *session, struct phrase start, slice_vector *words) {
    manual_suggest(session, command_in(start, &(int64_t){0}), words);
}

static bool prompt_for(const struct session *session, struct slice *text) {
    const struct endpoint *endpoint = session_endpoint(session);
    struct buffer prompt = {0};
    endpoint_describe(endpoint, &prompt);
    if (endpoint->database) buffer_printf(&prompt, "[%" PRId64 "]", endpoint->database);
    buffer_printf(&prompt, "%s> ", session_is_in_transaction(session) ? "(TX)" : "");
    if (interrupt_is_pending()) console_print("\n"); /* The terminal has echoed ^C. */
    interrupt_forget();
    console_flush();
    bool has_line = editor_read(buffer_text(&prompt), text);
    if (!has_line) console_print("\n");
    buffer_free(&prompt);
    return has_line;
}

static bool may_hold_secret(const struct line *line) {
    struct phrase words = {line->words.list.items, line->words.list.count};
    return phrase_may_hold_secret(command_in(words, &(int64_t){0}));
}

/* A line that failed may be a mistyped AUTH, so it can be recalled, but is not saved. */
bool job_prompt(struct session *session, const struct options *options) {
    struct line line = {0};
    interrupt_catch();
    editor_open(suggest, session);
    for (struct slice text; prompt_for(session, &text);) {
        if (!parse(&line, text, options)) console_complain("Invalid line: %s", bad_quotes);
        if (phrase_starts(line.command, leaves)) break;
        if (!line.words.list.count) continue;
        bool is_secret = may_hold_secret(&line);
        if (!is_secret) editor_remember(text);
        if (line.command.count && obey(session, &line, true) && !is_secret)
            history_file_append(text);
    }
    words_free(&line.words);
    return true;
}
