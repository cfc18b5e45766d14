#include "server/config/acl_setup.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "engine/admission/acl_check.h"
#include "engine/pubsub/pubsub.h"
#include "os/files.h"
#include "server/config/acl_file.h"
#include "server/config/config_file.h"
#include "server/process/process.h"
#include "settings/settings.h"
#include "store/keyspace/lock_rules.h"

static const char *file_path = "";

/* requirepass */

static struct buffer password, applied_password;

static const char *parse_password(struct slice value) {
    password.size = 0;
    buffer_append(&password, value);
    return NULL;
}

static void format_password(struct buffer *out) { buffer_append(out, buffer_slice(&password)); }

/* A CONFIG SET that fails applies the old value again, which must not undo ACL SETUSER's work. */
static const char *apply_password(void) {
    ASSERT(thread_holds_all());
    if (slice_equal(buffer_slice(&password), buffer_slice(&applied_password))) return NULL;
    applied_password.size = 0;
    format_password(&applied_password);
    struct user *former = directory_find(DEFAULT_USER), *user = user_copy(former);
    user_release(former);
    user_set_password(user, buffer_slice(&password));
    directory_put(user);
    return NULL;
}

/* The default user, where nothing else defines it. */
static struct user *implied_default_user(void) {
    struct user *user = user_create(DEFAULT_USER);
    user->is_enabled = true;
    user_set_password(user, buffer_slice(&password));
    selector_apply(user->selectors.items[0], S("allcommands"));
    selector_apply(user->selectors.items[0], S("allkeys"));
    selector_apply(user->selectors.items[0], S("allchannels"));
    return user;
}

static void install(struct acl_draft *draft) {
    if (!map_get(&draft->names, DEFAULT_USER)) VECTOR_PUSH(&draft->users, implied_default_user());
    directory_replace(&draft->users);
}

/* `user` lines. Each is checked as it is read, so that a mistake has a line number. The users are
 * created at start, when acl-pubsub-default is known. */

struct user_line {
    struct slice *words;
    size_t count;
};

static VECTOR(struct user_line) user_lines;
static struct acl_draft trial;

static void add_line(struct acl_draft *draft, struct user_line line) {
    char *name = memory_copy_text(line.words[0]);
    acl_draft_add(draft, line.words, line.count, term_is_plain(line.words[0]) ? name : "name");
    memory_free(name);
}

static const char *take_user_line(const struct slice *words, size_t count) {
    struct user_line line = {words_copy(words, count), count};
    VECTOR_PUSH(&user_lines, line);
    add_line(&trial, line);
    return trial.errors.size ? buffer_text(&trial.errors) : NULL;
}

/* With `overrides`, the line may follow another about the same user. */
static void write_user_line(struct buffer *out, struct slice description, bool overrides) {
    slice_vector words = {0};
    term_take(&description);
    VECTOR_PUSH(&words, term_take(&description));
    if (overrides) VECTOR_PUSH(&words, S("reset"));
    for (struct slice word; (word = term_take(&description)).size;) VECTOR_PUSH(&words, word);
    settings_write_line(out, "user", words.items, words.count);
    VECTOR_FREE(&words);
}

/* Writes no line for a default user that requirepass alone describes, so that editing requirepass
 * in the file still works. */
static void write_user_lines(struct buffer *out) {
    if (*file_path) return;
    bool overrides = config_provenance(config_index_of(settings_find(S("user"))))->is_included;
    struct buffer implied = {0}, line = {0};
    struct user *implied_user = implied_default_user();
    user_describe(implied_user, &implied);
    user_vector users = directory_list();
    for (size_t i = 0; i < users.count; i++) {
        line.size = 0;
        user_describe(users.items[i], &line);
        if (overrides || !slice_equal(buffer_slice(&line), buffer_slice(&implied)))
            write_user_line(out, buffer_slice(&line), overrides);
    }
    users_release(&users);
    user_release(implied_user);
    buffer_free(&implied);
    buffer_free(&line);
}

/* The ACL file */

static void read_file(struct acl_draft *draft) {
    struct buffer text = {0};
    if (files_read(file_path, &text))
        acl_draft_read(draft, buffer_slice(&text), file_path);
    else
        buffer_printf(&draft->errors, "Error loading ACLs, opening file '%s': %s. ", file_path,
                      strerror(errno));
    buffer_free(&text);
}

static enum status reply_no_file(struct reply *reply) {
    return reply_error(reply, "ERR This Redis instance is not configured to use an ACL file. Start "
                              "it with aclfile, or keep users in the config file with CONFIG "
                              "REWRITE.");
}

enum status cmd_acl_load(struct client *client, struct args *args, struct reply *reply) {
    if (!*file_path) return reply_no_file(reply);
    struct acl_draft draft = {0};
    read_file(&draft);
    enum status status;
    if (draft.errors.size) {
        status = reply_error(reply,
                             "ERR %sWARNING: ACL errors detected, no change to the previously "
                             "active ACL rules was performed",
                             buffer_text(&draft.errors));
    } else {
        db_lock_all(client_db(client));
        install(&draft);
        acl_disconnect_deleted_users(client);
        pubsub_disconnect_forbidden(client, NULL);
        status = reply_ok(reply);
    }
    acl_draft_free(&draft);
    return status;
}

enum status cmd_acl_save(struct db *db, struct args *args, struct reply *reply) {
    if (!*file_path) return reply_no_file(reply);
    struct buffer text = {0};
    user_vector users = directory_list();
    acl_file_format(&users, &text);
    users_release(&users);
    char target[PATH_MAX]; /* A symbolic link stays one. */
    int error = files_replace_private(realpath(file_path, target) ? target : file_path,
                                      buffer_slice(&text));
    buffer_free(&text);
    if (!error) return reply_ok(reply);
    return reply_error(reply, "ERR There was an error trying to save the ACLs to '%s': %s",
                       file_path, strerror(error));
}

void acl_setup_start(void) {
    if (*file_path && user_lines.count)
        process_fail("users are defined both by aclfile and by user lines: keep only one of them");
    struct acl_draft draft = {0};
    if (*file_path) read_file(&draft);
    for (size_t i = 0; i < user_lines.count; i++) {
        add_line(&draft, user_lines.items[i]);
        memory_free(user_lines.items[i].words);
    }
    if (draft.errors.size) process_fail("cannot set up users: %s", buffer_text(&draft.errors));
    format_password(&applied_password);
    install(&draft);
    acl_draft_free(&draft);
    acl_draft_free(&trial);
    VECTOR_FREE(&user_lines);
}

// clang-format off
const struct setting acl_settings[] = {
    {"requirepass", SETTING_CUSTOM, .flags = SETTING_SECRET, .parse = parse_password,
     .format = format_password, .apply = apply_password,
     .summary = "The default user's password. Empty means that it needs none."},
    {"user", SETTING_LINES, .flags = SETTING_FIXED | SETTING_SECRET, .take_line = take_user_line,
     .write_lines = write_user_lines,
     .summary = "A user's name and then its rules, as for ACL SETUSER. Repeat it for each user."},
    {"aclfile", SETTING_TEXT, .text = &file_path, .flags = SETTING_FIXED,
     .summary = "A file of user lines, read at start and by ACL LOAD, and written by ACL SAVE."},
    {0},
};
// clang-format on
