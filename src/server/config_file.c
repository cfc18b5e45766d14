#include "server/config_file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/words.h"
#include "engine/settings.h"
#include "server/process.h"

static char file_path[PATH_MAX];

const char *config_file_path(void) { return file_path; }

/* Whether this is the first time that the file or flags have named the setting. */
static bool is_first_mention(const struct setting *setting) {
    static VECTOR(const struct setting *) mentioned;
    for (size_t i = 0; i < mentioned.count; i++)
        if (mentioned.items[i] == setting) return false;
    VECTOR_PUSH(&mentioned, setting);
    return true;
}

/* `words` are a name and its values, and `where` says where they were found. */
static void load_directive(const struct slice *words, size_t count, const char *where) {
    const struct setting *setting = settings_find(words[0]);
    if (!setting) process_fail("%s: unknown setting '%.*s'", where, SLICE_ARGS(words[0]));
    if (count < 2 || (count > 2 && !(setting->flags & SETTING_MANY_WORDS)))
        process_fail("%s: %s takes %s", where, setting->name, count < 2 ? "a value" : "one value");

    struct buffer value = {0};
    if (setting->flags & SETTING_ADDS_UP && !is_first_mention(setting) && words[1].size)
        setting_format(setting, &value);
    for (size_t i = 1; i < count; i++) {
        if (value.size) buffer_append_byte(&value, ' ');
        buffer_append(&value, words[i]);
    }
    const char *failure = setting_parse(setting, buffer_slice(&value));
    if (failure) process_fail("%s: bad value for %s: %s", where, setting->name, failure);
    buffer_free(&value);
}

static void load_line(struct slice line, const char *where) {
    while (line.size && strchr(" \t", *line.data)) line = slice_skip(line, 1);
    if (slice_starts_with(line, S("#"))) return;
    struct words words = {0};
    if (!words_split(&words, line)) process_fail("%s: unbalanced quotes", where);
    if (words.list.count) load_directive(words.list.items, words.list.count, where);
    words_free(&words);
}

static void load_file(const char *path) {
    static const struct slice byte_order_mark = {"\xef\xbb\xbf", 3};
    FILE *file = fopen(path, "re");
    if (!file || !realpath(path, file_path))
        process_fail("cannot open the config file %s: %s", path, strerror(errno));
    char *text = NULL, where[PATH_MAX + 32];
    size_t capacity = 0;
    ssize_t size;
    for (unsigned number = 1; (size = getline(&text, &capacity, file)) >= 0; number++) {
        struct slice line = {text, (size_t)size};
        if (slice_starts_with(line, byte_order_mark)) line = slice_skip(line, byte_order_mark.size);
        snprintf(where, sizeof where, "%s:%u", path, number);
        load_line(line, where);
    }
    if (ferror(file)) process_fail("cannot read the config file %s: %s", path, strerror(errno));
    free(text);
    fclose(file);
}

static bool is_flag(const char *argument) { return strncmp(argument, "--", 2) == 0; }

void config_load(int count, char **arguments) {
    int at = 0;
    if (count > 0 && !is_flag(arguments[0])) load_file(arguments[at++]);
    while (at < count) {
        const char *flag = arguments[at++];
        if (!is_flag(flag)) process_fail("expected a --name, found '%s'", flag);
        slice_vector words = {0};
        VECTOR_PUSH(&words, slice_of(flag + 2));
        while (at < count && !is_flag(arguments[at]))
            VECTOR_PUSH(&words, slice_of(arguments[at++]));
        load_directive(words.items, words.count, flag);
        VECTOR_FREE(&words);
    }
}
