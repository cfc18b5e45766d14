/* ACL: making, listing and trying out users. */
#include <openssl/rand.h>

#include "engine/admission/acl_check.h"
#include "engine/admission/acl_log.h"
#include "engine/pubsub/pubsub.h"
#include "server/config/acl_setup.h"

enum { DEFAULT_PASSWORD_BITS = 256, MAX_PASSWORD_BITS = 4096, DEFAULT_LOG_ENTRIES = 10 };

static enum status reply_and_free(struct reply *reply, struct buffer *text) {
    reply_string(reply, buffer_slice(text));
    buffer_free(text);
    return STATUS_OK;
}

/* Changing users */

static enum status apply_rules(struct user *user, struct args *args, struct reply *reply) {
    struct buffer culprit = {0};
    const char *failure = user_apply(user, args->words + args->next, args_left(args), &culprit);
    if (failure == rule_is_unclosed)
        reply_error(reply, "ERR %s starting at '%s'.", failure, buffer_text(&culprit));
    else if (failure)
        reply_error(reply, "ERR Error in ACL SETUSER modifier '%s': %s", buffer_text(&culprit),
                    failure);
    buffer_free(&culprit);
    return failure ? STATUS_FAILED : STATUS_OK;
}

static enum status cmd_setuser(struct client *client, struct args *args, struct reply *reply) {
    struct slice name = args_next(args);
    const char *failure = user_check_name(name);
    if (failure) return reply_error(reply, "ERR %s", failure);
    struct user *former = directory_find(name);
    struct user *user = former ? user_copy(former) : user_create(name);
    enum status status = apply_rules(user, args, reply);
    if (status == STATUS_OK) {
        db_lock_all(client_db(client));
        directory_put(user_retain(user));
        if (former) pubsub_disconnect_forbidden(client, user);
        reply_ok(reply);
    }
    user_release(former);
    user_release(user);
    return status;
}

static enum status cmd_deluser(struct client *client, struct args *args, struct reply *reply) {
    for (size_t i = args->next; i < args->count; i++)
        if (slice_equal(args->words[i], DEFAULT_USER))
            return reply_error(reply, "ERR The 'default' user cannot be removed");
    db_lock_all(client_db(client));
    size_t removed = 0;
    while (args_more(args)) removed += directory_remove(args_next(args));
    if (removed) acl_disconnect_deleted_users(client);
    return reply_count(reply, removed);
}

/* Looking at users */

/* Redis has no such field, and some of its clients read the reply by position. */
static bool shows_databases(const struct user *user) {
    for (size_t i = 0; i < user->selectors.count; i++)
        if (selector_limits_databases(user->selectors.items[i])) return true;
    return false;
}

static void reply_selector(struct reply *reply, const struct selector *selector, size_t count) {
    static const struct {
        const char *name;
        void (*describe)(const struct selector *selector, struct buffer *out);
    } parts[] = {{"commands", selector_describe_commands},
                 {"keys", selector_describe_keys},
                 {"channels", selector_describe_channels},
                 {"databases", selector_describe_databases}};
    for (size_t i = 0; i < count; i++) {
        struct buffer rules = {0};
        parts[i].describe(selector, &rules);
        reply_text(reply, parts[i].name), reply_and_free(reply, &rules);
    }
}

static enum status cmd_getuser(struct db *db, struct args *args, struct reply *reply) {
    struct user *user = directory_find(args_next(args));
    if (!user) return reply_null(reply);
    size_t parts = shows_databases(user) ? 4 : 3;
    reply_map(reply, 3 + parts);
    const char *flags[USER_FLAG_LIMIT];
    size_t flag_count = user_flags(user, flags);
    reply_text(reply, "flags"), reply_set(reply, flag_count);
    for (size_t i = 0; i < flag_count; i++) reply_text(reply, flags[i]);
    reply_text(reply, "passwords"), reply_array(reply, user->password_hashes.count);
    for (size_t i = 0; i < user->password_hashes.count; i++)
        reply_string(reply, user->password_hashes.items[i].text);
    reply_selector(reply, user->selectors.items[0], parts);
    reply_text(reply, "selectors"), reply_array(reply, user->selectors.count - 1);
    for (size_t i = 1; i < user->selectors.count; i++)
        reply_map(reply, parts), reply_selector(reply, user->selectors.items[i], parts);
    user_release(user);
    return STATUS_OK;
}

static enum status reply_users(struct reply *reply,
                               void (*describe)(const struct user *user, struct buffer *out)) {
    user_vector users = directory_list();
    reply_array(reply, users.count);
    for (size_t i = 0; i < users.count; i++) {
        struct buffer line = {0};
        describe(users.items[i], &line);
        reply_and_free(reply, &line);
    }
    users_release(&users);
    return STATUS_OK;
}

static void append_name(const struct user *user, struct buffer *out) {
    buffer_append(out, user->name);
}

static enum status cmd_users(struct db *db, struct args *args, struct reply *reply) {
    return reply_users(reply, append_name);
}

static enum status cmd_list(struct db *db, struct args *args, struct reply *reply) {
    return reply_users(reply, user_describe);
}

static enum status cmd_whoami(struct client *client, struct args *args, struct reply *reply) {
    return reply_text(reply, client_user_name(client));
}

static enum status try_out(const struct user *user, const struct request *request, int db_id,
                           struct reply *reply) {
    if (!request->command)
        return reply_error(reply, "ERR Command '%.*s' not found", SLICE_ARGS(request->words[0]));
    if (!command_arity_allows(request->command, request->count))
        return reply_error(reply, ARITY_ERROR, request->command->full_name);
    struct plan plan = {0};
    struct verdict verdict = user_judge(user, request, db_id, &plan);
    plan_free(&plan);
    if (!verdict.denial) return reply_ok(reply);
    struct buffer reason = {0};
    acl_explain(user, request, verdict, true, &reason);
    return reply_and_free(reply, &reason);
}

static enum status cmd_dryrun(struct db *db, struct args *args, struct reply *reply) {
    struct slice name = args_next(args);
    struct user *user = directory_find(name);
    if (!user) return reply_error(reply, "ERR User '%.*s' not found", SLICE_ARGS(name));
    struct request request = {args->words + args->next, args_left(args)};
    request.command = registry_resolve(request.words, request.count);
    enum status status = try_out(user, &request, db_selected(db), reply);
    user_release(user);
    return status;
}

/* The rest */

static enum status cmd_cat(struct db *db, struct args *args, struct reply *reply) {
    if (args_left(args) > 1) return ERR_SUBCOMMAND;
    size_t mark = reply_mark(reply), count = 0;
    if (!args_more(args)) {
        while (acl_category_names()[count]) reply_text(reply, acl_category_names()[count++]);
        return reply_array_at(reply, mark, count);
    }
    struct slice name = args_next(args);
    uint64_t category = acl_category_named(name);
    if (!category)
        return reply_error(reply, "ERR Unknown category '%.*s'", SLICE_ARGS(slice_head(name, 128)));
    for (unsigned id = 0; id < registry_count(); id++) {
        if (!(registry_at(id)->categories & category)) continue;
        reply_text(reply, registry_at(id)->full_name);
        count++;
    }
    return reply_array_at(reply, mark, count);
}

static enum status cmd_genpass(struct db *db, struct args *args, struct reply *reply) {
    if (args_left(args) > 1) return ERR_SUBCOMMAND;
    int64_t bits = args_more(args) ? args_int(args) : DEFAULT_PASSWORD_BITS;
    if (args_error(args) || bits <= 0 || bits > MAX_PASSWORD_BITS)
        return args_fail(args,
                         "ERR ACL GENPASS argument must be the number of bits for the output "
                         "password, a positive number up to %d",
                         MAX_PASSWORD_BITS);
    unsigned char noise[MAX_PASSWORD_BITS / 4];
    int digits = ((int)bits + 3) / 4;
    if (RAND_bytes(noise, digits) != 1) return reply_error(reply, "ERR no source of randomness");
    struct buffer password = {0};
    for (int i = 0; i < digits; i++) buffer_printf(&password, "%x", noise[i] % 16U);
    return reply_and_free(reply, &password);
}

static enum status cmd_log(struct db *db, struct args *args, struct reply *reply) {
    if (args_left(args) > 1) return ERR_SUBCOMMAND;
    if (args_take(args, "RESET")) {
        acl_log_clear();
        return reply_ok(reply);
    }
    int64_t count = args_more(args) ? args_int(args) : DEFAULT_LOG_ENTRIES;
    return args_error(args) ? args_error(args) : acl_log_reply(reply, (size_t)MAX(count, 0));
}

enum {
    FOR_ANYONE = CMD_NO_SCRIPT | CMD_ANY_STATE,
    INSPECTS = FOR_ANYONE | CMD_ADMIN,
    CHANGES = INSPECTS | CMD_NEEDS_TOKEN,
};

// clang-format off
static const struct command subcommands[] = {
    {"setuser", .run_for_client = cmd_setuser, .arity = -3, .flags = CHANGES,
     .syntax = "username [rule [rule ...]]",
     .summary = "Creates or changes a user: by all of the rules, or by none."},
    {"deluser", .run_for_client = cmd_deluser, .arity = -3, .flags = CHANGES,
     .syntax = "username [username ...]",
     .summary = "Deletes users, and closes their connections."},
    {"getuser", cmd_getuser, .arity = 3, .flags = INSPECTS, .syntax = "username",
     .summary = "Describes one user."},
    {"users", cmd_users, .arity = 2, .flags = INSPECTS, .summary = "Lists the users' names."},
    {"list", cmd_list, .arity = 2, .flags = INSPECTS,
     .summary = "Gives each user's rules, as an ACL file holds them."},
    {"whoami", .run_for_client = cmd_whoami, .arity = 2, .flags = FOR_ANYONE,
     .summary = "Names this connection's user."},
    {"dryrun", cmd_dryrun, .arity = -4, .flags = INSPECTS,
     .syntax = "username command [arg [arg ...]]",
     .summary = "Says whether a user may run a command, without running it."},
    {"cat", cmd_cat, .arity = -2, .flags = FOR_ANYONE, .syntax = "[category]",
     .summary = "Lists the categories, or the commands in one."},
    {"genpass", cmd_genpass, .arity = -2, .flags = FOR_ANYONE, .syntax = "[bits]",
     .summary = "Makes up a random password."},
    {"log", cmd_log, .arity = -2, .flags = INSPECTS, .syntax = "[count | RESET]",
     .summary = "Lists recent refusals, or forgets them."},
    {"load", .run_for_client = cmd_acl_load, .arity = 2, .flags = CHANGES,
     .summary = "Replaces every user from the ACL file, unless it has an error."},
    {"save", cmd_acl_save, .arity = 2, .flags = CHANGES,
     .summary = "Writes every user to the ACL file."},
    {0},
};

const struct command acl_commands[] = {
    {"acl", .arity = -2, .subcommands = subcommands, .summary = "Manages users and their rights."},
    {0},
};
// clang-format on
