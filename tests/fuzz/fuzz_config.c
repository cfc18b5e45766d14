/* Each input is read as an ACL file, as flags and as a config file. What is accepted from a file is
 * written back, as by ACL SAVE and CONFIG REWRITE, and must then read the same.
 *
 * A mistake in a config file ends the process, so each line is first tried alone and only the good
 * ones are loaded. An include line always names the same file, which has the lines before it. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/acl/acl_directory.h"
#include "formats/directives.h"
#include "fuzz.h"
#include "server/config/acl_file.h"
#include "server/config/acl_setup.h"
#include "server/config/config_file.h"
#include "server/config/config_rewrite.h"
#include "server/lifecycle/server.h"
#include "store/locks/locks.h"
#include "store/locks/token.h"

enum { MOST_ARGUMENTS = 8 };

static char folder[] = "/tmp/cinnabar-fuzz-XXXXXX";
static char main_file[PATH_MAX], included_file[PATH_MAX];
static struct buffer *defaults;

/* ACL files */

static bool rewrite_users(struct slice text, struct buffer *out) {
    struct acl_draft draft = {0};
    acl_draft_read(&draft, text, "users.acl");
    bool is_good = draft.errors.size == 0;
    struct map written = {0}; /* Of two users with one name, the later stays. */
    for (size_t i = draft.users.count; is_good && i-- > 0;) {
        struct user *user = draft.users.items[i];
        if (map_get(&written, user->name)) continue;
        map_add(&written, user->name, 1);
        struct buffer line = {0};
        acl_file_format(&(user_vector){&user, 1}, &line);
        buffer_insert(out, 0, buffer_slice(&line));
        buffer_free(&line);
    }
    map_clear(&written, NULL);
    acl_draft_free(&draft);
    return is_good;
}

static void test_users(struct slice input) {
    struct buffer saved = {0}, again = {0};
    if (rewrite_users(input, &saved)) {
        REQUIRE(rewrite_users(buffer_slice(&saved), &again));
        REQUIRE(slice_equal(buffer_slice(&saved), buffer_slice(&again)));
    }
    buffer_free(&saved);
    buffer_free(&again);
}

/* Flags, with an argument on each line */

/* Whatever a value holds, it must come through as one word. */
static int test_flag(int count, char *const *arguments) {
    struct buffer line = {0};
    struct words words = {0};
    int taken = directives_from_flag(count, arguments, &line);
    REQUIRE(taken >= 1 && taken <= count);
    bool has_quotes = strpbrk(arguments[0], "'\""); /* They could reach over the values. */
    if (words_split(&words, buffer_slice(&line)) && !has_quotes) {
        const struct slice *end = words.list.items + words.list.count;
        for (int i = 1; i < taken; i++)
            REQUIRE(slice_equal(end[i - taken], slice_of(arguments[i])));
    } else {
        REQUIRE(has_quotes);
    }
    words_free(&words);
    buffer_free(&line);
    return taken;
}

static void test_flags(struct slice input) {
    char *arguments[MOST_ARGUMENTS];
    int count = 0;
    while (input.size && count < MOST_ARGUMENTS)
        arguments[count++] = memory_copy_text(slice_split(&input, '\n'));
    for (int at = 0; at < count;) at += test_flag(count - at, arguments + at);
    while (count > 0) memory_free(arguments[--count]);
}

/* Config files */

/* The others act on the command table, a folder, a file, another host or the lines about users. */
static bool is_only_stored(const struct setting *setting) {
    static const char *const others[] = {"dir", "aclfile", "replicaof", "acl-pubsub-default"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strcmp(setting->name, others[i]) == 0) return false;
    return setting->kind != SETTING_LINES;
}

static bool is_good_line(const slice_vector *words, struct acl_draft *users) {
    if (slice_is(words->items[0], "user") && words->count > 1) {
        users->errors.size = 0;
        acl_draft_add(users, words->items + 1, words->count - 1, "line");
        return users->errors.size == 0;
    }
    const struct setting *setting = settings_find(words->items[0]);
    if (!setting) settings_nearest(words->items[0]);
    if (!setting || !is_only_stored(setting) || words->count < 2) return false;
    if (words->count > 2 && !(setting->flags & SETTING_MANY_WORDS)) return false;
    struct buffer value = {0};
    for (size_t i = 1; i < words->count; i++) {
        if (value.size) buffer_append_byte(&value, ' ');
        buffer_append(&value, words->items[i]);
    }
    bool is_good = !setting_parse(setting, buffer_slice(&value));
    buffer_free(&value);
    return is_good;
}

static void write_file(const char *path, struct buffer *text) {
    FILE *file = fopen(path, "we");
    REQUIRE(file && fputs(buffer_text(text), file) >= 0 && fclose(file) == 0);
    buffer_free(text);
}

/* Returns whether there is any setting in them. */
static bool write_good_lines(struct slice input) {
    struct buffer text = {0};
    struct acl_draft users = {0};
    bool has_included = false, has_setting = false;
    struct directive_reader reader = {input};
    while (directives_next_line(&reader)) {
        const slice_vector *words = &reader.words.list;
        if (words->count && slice_is(words->items[0], "include") && !has_included) {
            write_file(included_file, &text);
            buffer_printf(&text, "include %s\n", included_file);
            has_included = true;
        } else if (words->count ? is_good_line(words, &users) : !reader.mistake) {
            buffer_printf(&text, "%.*s\n", SLICE_ARGS(reader.line));
            has_setting |= words->count > 0;
        }
    }
    if (has_setting) write_file(main_file, &text);
    buffer_free(&text);
    acl_draft_free(&users);
    words_free(&reader.words);
    return has_setting;
}

static void restore_defaults(void) {
    for (size_t i = 0; i < settings_count(); i++)
        if (is_only_stored(settings_at(i)))
            REQUIRE(!setting_parse(settings_at(i), buffer_slice(&defaults[i])));
}

static void rewrite(void) {
    struct db *db = db_create();
    db_take_token(db);
    REQUIRE(config_rewrite(main_file) == 0);
    db_unlock(db);
    db_destroy(db);
}

/* Does what a start would, and then CONFIG REWRITE, ACL LIST and CONFIG GET *. */
static void load(struct buffer *values, bool rewrites) {
    restore_defaults();
    config_load(1, (char *[]){main_file});
    acl_setup_start();
    if (rewrites) rewrite();
    user_vector users = directory_list();
    acl_file_format(&users, values);
    users_release(&users);
    struct provenance *provenances = (struct provenance *)config_provenance(0);
    for (size_t i = 0; i < settings_count(); i++) {
        setting_format(settings_at(i), values);
        buffer_append_byte(values, '\n');
        buffer_free(&provenances[i].default_value);
    }
    memory_free(provenances); /* A server loads once, and keeps them. */
}

static void test_settings(struct slice input) {
    if (!write_good_lines(input)) return;
    struct buffer values = {0}, again = {0};
    load(&values, true);
    load(&again, false);
    REQUIRE(slice_equal(buffer_slice(&values), buffer_slice(&again)));
    buffer_free(&values);
    buffer_free(&again);
    restore_defaults();
}

static void remove_folder(void) {
    unlink(main_file);
    unlink(included_file);
    rmdir(folder);
}

static void start(void) {
    REQUIRE(mkdtemp(folder));
    snprintf(main_file, sizeof main_file, "%s/main.conf", folder);
    snprintf(included_file, sizeof included_file, "%s/included.conf", folder);
    atexit(remove_folder);
    server_register();
    defaults = memory_alloc_zeroed(settings_count() * sizeof *defaults);
    for (size_t i = 0; i < settings_count(); i++) setting_format(settings_at(i), &defaults[i]);
}

static void test(struct slice input) {
    test_users(input);
    test_flags(input);
    test_settings(input);
}

FUZZ(start, test)
