#include "cli/terminal/editor.h"

#include <histedit.h>
#include <signal.h>

#include "cli/terminal/completion.h"
#include "cli/terminal/history_file.h"

static EditLine *editor;
static History *past;
static const char *current_prompt;
static bool is_abandoned;
static editor_suggester *suggester;
static void *suggester_context;

static const char *give_prompt(EditLine *unused) { return current_prompt; }

static unsigned char abandon(EditLine *unused, int key) {
    is_abandoned = true;
    fputs("^C\n", stdout);
    return CC_NEWLINE;
}

static unsigned char suspend(EditLine *unused, int key) {
    el_set(editor, EL_PREP_TERM, 0);
    kill(0, SIGTSTP);
    el_set(editor, EL_PREP_TERM, 1);
    return CC_REDISPLAY;
}

static unsigned char complete(EditLine *unused, int key) {
    const LineInfo *line = el_line(editor);
    const char *word = line->cursor;
    while (word > line->buffer && word[-1] != ' ') word--;
    struct words start = {0};
    slice_vector choices = {0};
    struct buffer ending = {0};
    if (words_split(&start, (struct slice){line->buffer, (size_t)(word - line->buffer)}))
        suggester(suggester_context, (struct phrase){start.list.items, start.list.count}, &choices);
    completion_narrow(&choices, (struct slice){word, (size_t)(line->cursor - word)}, &ending);
    if (ending.size)
        el_insertstr(editor, buffer_text(&ending));
    else if (choices.count)
        completion_list(&choices);
    unsigned char action = ending.size     ? CC_REFRESH
                           : choices.count ? CC_REDISPLAY
                                           : CC_REFRESH_BEEP;
    words_free(&start);
    VECTOR_FREE(&choices);
    buffer_free(&ending);
    return action;
}

void editor_open(editor_suggester *suggest, void *context) {
    suggester = suggest;
    suggester_context = context;
    past = history_init();
    editor = el_init("cinnabar-cli", stdin, stdout, stderr);
    REQUIRE(past && editor);
    history(past, &(HistEvent){0}, H_SETSIZE, HISTORY_LINES);
    history(past, &(HistEvent){0}, H_SETUNIQUE, 1);
    history_file_load(editor_remember);

    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_SIGNAL, 1);
    el_set(editor, EL_PROMPT, give_prompt);
    el_set(editor, EL_HIST, history, past);
    el_set(editor, EL_ADDFN, "complete", "Complete the word", complete);
    el_set(editor, EL_ADDFN, "abandon", "Drop the line", abandon);
    el_set(editor, EL_ADDFN, "suspend", "Return to the shell", suspend);
    el_set(editor, EL_SETTY, "-d", "-isig", NULL); /* While editing, Ctrl-C and Ctrl-Z are keys. */
    static const char *const keys[][2] = {{"^I", "complete"},
                                          {"^C", "abandon"},
                                          {"^Z", "suspend"},
                                          {"^R", "em-inc-search-prev"},
                                          {"^W", "ed-delete-prev-word"},
                                          {"\\e[3~", "ed-delete-next-char"}};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        el_set(editor, EL_BIND, keys[i][0], keys[i][1], NULL);
    el_source(editor, NULL);
}

bool editor_read(const char *prompt, struct slice *line) {
    current_prompt = prompt;
    is_abandoned = false;
    el_set(editor, EL_PREP_TERM, 1); /* Or keys that come right after the prompt are misread. */
    const char *text = el_gets(editor, &(int){0});
    struct slice rest = slice_of(text && !is_abandoned ? text : "");
    *line = slice_split(&rest, '\n');
    return text || is_abandoned;
}

void editor_remember(struct slice line) {
    char *text = memory_copy_text(line);
    history(past, &(HistEvent){0}, H_ENTER, text);
    memory_free(text);
}
