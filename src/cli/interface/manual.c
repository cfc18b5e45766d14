#include "cli/interface/manual.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/terminal/console.h"
#include "cli/terminal/text.h"

struct page {
    const char *name, *group; /* Such as "CLIENT KILL" and "@connection". */
    const struct answer *fields;
};

static struct answer *docs;
static VECTOR(struct page) pages; /* In order of name. */

/* Loading */

static const char *copy_name(struct slice full_name) {
    char *name = memory_copy_text(full_name);
    for (char *c = name; *c; c++) *c = (char)(*c == '|' ? ' ' : ascii_upper(*c));
    return name;
}

static void add_pages(const struct answer *commands) {
    for (size_t i = 0; i < commands->parts.count; i += 2) {
        const struct answer *fields = answer_at(commands, i + 1);
        struct buffer group = {0};
        buffer_append_byte(&group, '@');
        struct slice module = answer_field(fields, "module")->text;
        text_line(&group, module.size ? module : answer_field(fields, "group")->text);
        struct page page = {copy_name(answer_at(commands, i)->text), buffer_text(&group), fields};
        VECTOR_PUSH(&pages, page);
        add_pages(answer_field(fields, "subcommands"));
    }
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const struct page *)a)->name, ((const struct page *)b)->name);
}

static bool load(const struct session *session) {
    if (docs) return true;
    struct session *aside = session_open(session_endpoint(session));
    if (!aside) return false;
    docs = session_ask(aside, PHRASE(S("COMMAND"), S("DOCS")));
    session_close(aside);
    if (docs) add_pages(docs);
    if (pages.count) qsort(pages.items, pages.count, sizeof *pages.items, by_name);
    return docs != NULL;
}

/* Syntax */

static bool has_flag(const struct answer *argument, const char *flag) {
    const struct answer *flags = answer_field(argument, "flags");
    for (size_t i = 0; i < flags->parts.count; i++)
        if (slice_is(answer_at(flags, i)->text, flag)) return true;
    return false;
}

static void write_arguments(struct buffer *out, const struct answer *owner, const char *separator);

static void write_value(struct buffer *out, const struct answer *argument, bool is_enclosed) {
    struct slice type = answer_field(argument, "type")->text;
    struct slice shown = answer_field(argument, "display_text")->text;
    if (slice_is(type, "oneof")) {
        if (!is_enclosed) buffer_append_byte(out, '<');
        write_arguments(out, argument, " | ");
        if (!is_enclosed) buffer_append_byte(out, '>');
    } else if (slice_is(type, "block")) {
        write_arguments(out, argument, " ");
    } else {
        text_line(out, shown.size ? shown : answer_field(argument, "name")->text);
    }
}

static void write_occurrence(struct buffer *out, const struct answer *argument, bool is_enclosed) {
    struct slice token = answer_field(argument, "token")->text;
    text_line(out, token);
    if (slice_is(answer_field(argument, "type")->text, "pure-token")) return;
    if (token.size) buffer_append_byte(out, ' ');
    write_value(out, argument, is_enclosed && !token.size);
}

static void write_argument(struct buffer *out, const struct answer *argument) {
    bool is_optional = has_flag(argument, "optional"), repeats = has_flag(argument, "multiple");
    if (is_optional) buffer_append_byte(out, '[');
    write_occurrence(out, argument, is_optional && !repeats);
    if (repeats) {
        buffer_append(out, S(" ["));
        (has_flag(argument, "multiple_token") ? write_occurrence : write_value)(out, argument,
                                                                                false);
        buffer_append(out, S(" ...]"));
    }
    if (is_optional) buffer_append_byte(out, ']');
}

static void write_arguments(struct buffer *out, const struct answer *owner, const char *separator) {
    const struct answer *arguments = answer_field(owner, "arguments");
    for (size_t i = 0; i < arguments->parts.count; i++) {
        if (i) buffer_append(out, slice_of(separator));
        write_argument(out, answer_at(arguments, i));
    }
}

/* Help */

static void print_page(const struct page *page) {
    bool is_styled = isatty(STDOUT_FILENO);
    struct buffer out = {0};
    buffer_printf(&out, "\n  %s", is_styled ? "\033[1m" : "");
    text_line(&out, slice_of(page->name));
    if (is_styled) buffer_append(&out, S("\033[0m"));
    if (answer_field(page->fields, "arguments")->parts.count) buffer_append_byte(&out, ' ');
    write_arguments(&out, page->fields, " ");
    buffer_append(&out, S("\n  summary: "));
    text_line(&out, answer_field(page->fields, "summary")->text);
    console_print("%s\n  group: %s\n", buffer_text(&out), page->group + 1);
    buffer_free(&out);
}

/* Whether the page's name starts with these words. `rest` is then the remainder of the name. */
static bool is_under(const struct page *page, struct phrase words, struct slice *rest) {
    *rest = slice_of(page->name);
    for (size_t i = 0; i < words.count; i++) {
        struct slice word = slice_split(rest, ' ');
        if (!word.size || !word_is(word, words.words[i])) return false;
    }
    return true;
}

static const char overview[] = "Type a command, such as: SET greeting \"hello world\"\n"
                               "  help COMMAND   Its arguments, and what it does\n"
                               "  help @GROUP    The same for a group, such as @list\n"
                               "  5 COMMAND      Runs it five times\n"
                               "  Tab            Completes commands, options and help topics\n"
                               "  Up, Ctrl-R     Recall and search the history\n"
                               "  Ctrl-C         Drops the line, or stops waiting for the server\n"
                               "  clear, quit    Clear the screen, and leave\n";

bool manual_print(const struct session *session, struct phrase topic) {
    if (!topic.count) return console_write(slice_of(overview)), true;
    if (!load(session)) return false;
    size_t found = 0;
    for (const struct page *page = pages.items; page < pages.items + pages.count; page++)
        if (slice_is(topic.words[0], page->group) || is_under(page, topic, &(struct slice){0}))
            print_page(page), found++;
    if (!found) return console_complain("The server has no such command or group.");
    console_print("\n");
    return true;
}

/* Completion */

static void suggest_tokens(const struct answer *owner, slice_vector *words) {
    const struct answer *arguments = answer_field(owner, "arguments");
    for (size_t i = 0; i < arguments->parts.count; i++) {
        struct slice token = answer_field(answer_at(arguments, i), "token")->text;
        if (token.size) VECTOR_PUSH(words, token);
        suggest_tokens(answer_at(arguments, i), words);
    }
}

void manual_suggest(const struct session *session, struct phrase start, slice_vector *words) {
    if (!start.count) {
        VECTOR_PUSH(words, S("HELP"));
        VECTOR_PUSH(words, S("CLEAR"));
        VECTOR_PUSH(words, S("EXIT"));
    }
    if (!load(session)) return;
    bool wants_topic = phrase_starts(start, "help");
    if (wants_topic) start = phrase_rest(start);
    for (const struct page *page = pages.items; page < pages.items + pages.count; page++) {
        struct slice rest;
        if (is_under(page, start, &rest) && rest.size) VECTOR_PUSH(words, slice_split(&rest, ' '));
        if (wants_topic && !start.count) VECTOR_PUSH(words, slice_of(page->group));
        if (!wants_topic && phrase_starts(start, page->name)) suggest_tokens(page->fields, words);
    }
}
