#include "server/config/config_file.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "formats/directives.h"
#include "os/files.h"
#include "server/process/process.h"

/* A file that is being read, and those that include it. */
struct inclusion {
    char real_path[PATH_MAX];
    const struct inclusion *parent;
};

struct directive {
    const struct slice *words; /* A name and its values. */
    size_t count;
    const char *where;
    const struct inclusion *file; /* NULL for flags and standard input. */
};

static char file_path[PATH_MAX];
static struct provenance *provenances;

/* The error from the last `dir` line. It is reported only at the end, because a stock redis.conf
 * may name a missing folder that a later `dir` overrides. */
static struct buffer folder_mistake;

const char *config_file_path(void) { return file_path; }
const struct provenance *config_provenance(size_t index) { return &provenances[index]; }

size_t config_index_of(const struct setting *setting) {
    size_t index = 0;
    while (settings_at(index) != setting) index++;
    return index;
}

/* One directive */

static _Noreturn void refuse_name(const struct directive *directive) {
    struct slice name = directive->words[0];
    const struct setting *nearest = settings_nearest(name);
    if (!nearest) process_fail("%s: unknown setting '%.*s'", directive->where, SLICE_ARGS(name));
    process_fail("%s: unknown setting '%.*s'; did you mean '%s'?", directive->where,
                 SLICE_ARGS(name), nearest->name);
}

static const char *take_value(const struct provenance *known, const struct directive *directive) {
    const struct setting *setting = known->setting;
    if (directive->count > 2 && !(setting->flags & SETTING_MANY_WORDS))
        process_fail("%s: %s takes one value%s", directive->where, setting->name,
                     slice_starts_with(directive->words[2], S("#"))
                         ? "; a comment needs a line of its own"
                         : "");
    struct buffer value = {0};
    if (setting->flags & SETTING_ADDS_UP && known->is_mentioned && directive->count > 1 &&
        directive->words[1].size)
        setting_format(setting, &value);
    for (size_t i = 1; i < directive->count; i++) {
        if (value.size) buffer_append_byte(&value, ' ');
        buffer_append(&value, directive->words[i]);
    }
    const char *failure = setting_parse(setting, buffer_slice(&value));
    buffer_free(&value);
    return failure;
}

static void load_setting(const struct directive *directive) {
    const struct setting *setting = settings_find(directive->words[0]);
    if (!setting) refuse_name(directive);
    if (directive->count < 2 && !(setting->flags & SETTING_MAY_BE_BARE))
        process_fail("%s: %s takes a value", directive->where, setting->name);
    struct provenance *known = &provenances[config_index_of(setting)];
    const char *failure = setting->kind == SETTING_LINES
                              ? setting->take_line(directive->words + 1, directive->count - 1)
                              : take_value(known, directive);
    known->is_mentioned = true;
    known->is_included |= directive->file && directive->file->parent;
    if (slice_is(directive->words[0], "dir")) {
        buffer_free(&folder_mistake);
        if (failure)
            buffer_printf(&folder_mistake, "%s: bad value for dir: %s", directive->where, failure);
    } else if (failure && setting->flags & SETTING_UNSUPPORTED) {
        process_fail("%s: bad value for %s: %s. %s", directive->where, setting->name, failure,
                     setting->summary);
    } else if (failure) {
        process_fail("%s: bad value for %s: %s", directive->where, setting->name, failure);
    }
}

static void load_file(const char *path, const struct directive *includer);

/* A pattern may match nothing, but a plain name must exist. */
static void load_files(const char *pattern, const struct directive *includer) {
    glob_t found = {0};
    glob(pattern, GLOB_NOMAGIC | GLOB_MARK, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        bool is_folder = *path && path[strlen(path) - 1] == '/';
        if (!is_folder) load_file(path, includer);
    }
    globfree(&found);
}

static void load_included(const struct directive *directive) {
    if (directive->count != 2) process_fail("%s: include takes one path", directive->where);
    char *pattern = memory_copy_text(directive->words[1]);
    load_files(pattern, directive);
    memory_free(pattern);
}

static void load_words(const struct words *words, const char *where, const struct inclusion *file) {
    struct directive directive = {words->list.items, words->list.count, where, file};
    if (directive.count == 0) return;
    if (slice_is(directive.words[0], "include"))
        load_included(&directive);
    else
        load_setting(&directive);
}

/* Sources */

static void load_text(struct slice text, const char *name, const struct inclusion *file) {
    struct directive_reader reader = {text};
    struct buffer where = {0};
    while (directives_next_line(&reader)) {
        where.size = 0;
        buffer_printf(&where, "%s:%u", name, reader.number);
        if (reader.mistake) process_fail("%s: %s", buffer_text(&where), reader.mistake);
        load_words(&reader.words, buffer_text(&where), file);
    }
    words_free(&reader.words);
    buffer_free(&where);
}

static void load_file(const char *path, const struct directive *includer) {
    struct inclusion file = {.parent = includer ? includer->file : NULL};
    struct buffer text = {0};
    if (!files_read(path, &text))
        process_fail("%s%scannot open the config file %s: %s", includer ? includer->where : "",
                     includer ? ": " : "", path, strerror(errno));
    if (!realpath(path, file.real_path)) file.real_path[0] = '\0'; /* A pipe has none. */
    for (const struct inclusion *outer = file.parent; outer; outer = outer->parent)
        if (strcmp(outer->real_path, file.real_path) == 0)
            process_fail("%s: %s includes itself", includer->where, path);
    if (!includer) memcpy(file_path, file.real_path, sizeof file_path);
    load_text(buffer_slice(&text), path, &file);
    buffer_free(&text);
}

/* An empty name, as from an unset variable, is no file. Those that a pattern finds are included. */
static void load_main_file(const char *path) {
    if (access(path, F_OK) != 0 && strpbrk(path, "*?["))
        load_files(path, &(struct directive){.where = path});
    else if (*path)
        load_file(path, NULL);
}

static void load_standard_input(void) {
    struct buffer text = {0};
    if (!files_read_all(STDIN_FILENO, &text))
        process_fail("cannot read settings from standard input: %s", strerror(errno));
    load_text(buffer_slice(&text), "standard input", NULL);
    buffer_free(&text);
}

static int load_flag(int count, char **arguments) {
    struct buffer line = {0};
    struct words words = {0};
    int taken = directives_from_flag(count, arguments, &line);
    char *where = memory_copy_text((struct slice){arguments[0], strcspn(arguments[0], " ")});
    if (!words_split(&words, buffer_slice(&line))) process_fail("%s: unbalanced quotes", where);
    load_words(&words, where, NULL);
    memory_free(where);
    words_free(&words);
    buffer_free(&line);
    return taken;
}

static void note_defaults(void) {
    provenances = memory_alloc_zeroed(settings_count() * sizeof *provenances);
    for (size_t i = 0; i < settings_count(); i++) {
        provenances[i].setting = settings_at(i);
        setting_format(settings_at(i), &provenances[i].default_value);
    }
}

void config_load(int count, char **arguments) {
    note_defaults();
    int at = 0;
    if (count > 0 && arguments[0][0] != '-') load_main_file(arguments[at++]);
    bool dash_is_first = at < count && strcmp(arguments[at], "-") == 0;
    bool dash_is_last = !dash_is_first && at < count && strcmp(arguments[count - 1], "-") == 0;
    if (dash_is_first || dash_is_last) load_standard_input();
    count -= dash_is_last;
    for (at += dash_is_first; at < count;) at += load_flag(count - at, arguments + at);
    if (folder_mistake.size) process_fail("%s", buffer_text(&folder_mistake));
}

/* Settings that have no effect */

static bool is_news(struct provenance *known) {
    bool was_said = known->is_said_to_be_inert;
    known->is_said_to_be_inert = known->setting->flags & SETTING_INERT;
    return known->is_said_to_be_inert && !was_said;
}

static void log_inert(const char *names) {
    log_write(LOG_NOTICE, "A setting that tunes Redis's insides has no effect here: %s", names);
}

/* A stock redis.conf has dozens, so they share lines. */
void config_log_inert(void) {
    struct buffer names = {0};
    for (struct provenance *known = provenances; known < provenances + settings_count(); known++) {
        if (!known->is_mentioned || !is_news(known)) continue;
        buffer_printf(&names, "%s%s", names.size ? ", " : "", known->setting->name);
        if (names.size < LOG_MESSAGE_LIMIT * 3 / 4) continue;
        log_inert(buffer_text(&names));
        names.size = 0;
    }
    if (names.size) log_inert(buffer_text(&names));
    buffer_free(&names);
}

void config_note_if_inert(const struct setting *setting) {
    if (is_news(&provenances[config_index_of(setting)])) log_inert(setting->name);
}
