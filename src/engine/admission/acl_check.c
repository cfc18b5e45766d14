#include "engine/admission/acl_check.h"

#include "engine/acl/acl_databases.h"
#include "engine/admission/acl_log.h"
#include "engine/client/client_list.h"
#include "store/optimistic.h"

/* Signing in */

static void become(struct client *client, struct user *user, bool is_signed_in) {
    struct user *former = client_list_set_user(client, user);
    user_release(former);
    client->auth.is_signed_in = is_signed_in;
    client->auth.found_in = client->auth.unrestricted_in = 0;
}

void acl_begin_as_default(struct client *client) {
    struct user *user = directory_find(DEFAULT_USER);
    become(client, user, user && user->is_enabled && user->needs_no_password);
}

/* Brings the client's user up to date. One that has been deleted leaves it no rights. */
static const struct user *current_user(struct client *client) {
    struct client_auth *auth = &client->auth;
    uint64_t generation = directory_generation(); /* Before the user, so no change is missed. */
    if (auth->found_in == generation) return auth->user;
    struct user *user = directory_find(auth->user->name);
    if (!user) {
        user = user_create(auth->user->name);
        client->flags |= CLIENT_CLOSING;
    }
    if (user == auth->user)
        user_release(user);
    else
        become(client, user, auth->is_signed_in);
    auth->found_in = generation;
    if (user_is_unrestricted(auth->user) && !client_needs_password(client))
        auth->unrestricted_in = generation;
    return auth->user;
}

static enum refusal_context context_of(const struct client *client) {
    return client->flags & CLIENT_IN_MULTI ? IN_TRANSACTION : AT_TOP_LEVEL;
}

enum status acl_sign_in(struct client *client, struct slice name, struct slice password,
                        struct slice command, struct reply *reply) {
    struct user *user = directory_find(name);
    if (user_accepts_password(user, password)) {
        become(client, user, true);
        current_user(client); /* If ACL DELUSER ran just now, it missed this client. */
        return STATUS_OK;
    }
    user_release(user);
    client_publish_facts(client);
    acl_log_add((struct refusal){DENIED_AUTH, context_of(client), command, name, client->id});
    return reply_error(reply, "WRONGPASS invalid username-password pair or user is disabled.");
}

/* Checking */

static struct slice object_of(const struct request *request, struct verdict verdict) {
    return verdict.position == 0 ? slice_of(request->command->full_name)
                                 : request->words[verdict.position];
}

void acl_explain(const struct user *user, const struct request *request, struct verdict verdict,
                 bool names_object, struct buffer *out) {
    if (verdict.denial == DENIED_DATABASE) {
        if (names_object)
            buffer_printf(out, "User %s has no permissions to access database %.*s",
                          user->name.data, SLICE_ARGS(object_of(request, verdict)));
        else
            buffer_printf(out, "No permissions to access database");
        return;
    }
    const char *kind = verdict.denial == DENIED_KEY ? "key" : "channel";
    bool is_command = verdict.denial == DENIED_COMMAND;
    if (!is_command && !names_object) {
        buffer_printf(out, "No permissions to access a %s", kind);
        return;
    }
    buffer_printf(out, "User %s has no permissions to %s the '", user->name.data,
                  is_command ? "run" : "access");
    buffer_append(out, object_of(request, verdict));
    buffer_printf(out, "' %s", is_command ? "command" : kind);
}

static void explain_refusal(const struct user *user, const struct request *request,
                            struct verdict verdict, enum occasion occasion, struct buffer *error) {
    static const char *const lost_rights[] = {
        [DENIED_COMMAND] = "execute the command or subcommand",
        [DENIED_DATABASE] = "access the database",
        [DENIED_KEY] = "touch the specified keys",
        [DENIED_CHANNEL] = "access one of the channels used as arguments"};
    buffer_append(error,
                  occasion == ON_SCRIPT_CALL ? S("ERR ACL failure in script: ") : S("NOPERM "));
    if (occasion == ON_EXEC)
        buffer_printf(error,
                      "ACLs rules changed between the moment the transaction was accumulated and "
                      "the EXEC call. This command is no longer allowed for the following reason: "
                      "no permission to %s",
                      lost_rights[verdict.denial]);
    else
        acl_explain(user, request, verdict, false, error);
}

static struct plan *spare_plan(const struct client *client) {
    return &client->worker->scratch->plan;
}

static void note_queued_select(struct transaction *transaction, const struct request *request) {
    int db_id = database_selected_by(request);
    if (db_id < 0) return;
    transaction->has_selected = true;
    transaction->db_id = db_id;
}

static NOT_INLINE bool examine_own(struct client *client, const struct request *request,
                                   enum occasion occasion, struct buffer *error) {
    if (client->flags & CLIENT_REPLAYING) return true;
    const struct user *user = current_user(client);
    if (client_needs_password(client) && !(request->command->row.flags & CMD_NO_AUTH)) {
        buffer_append(error, S("NOAUTH Authentication required."));
        return false;
    }
    bool is_queued = occasion == ON_ARRIVAL && client->flags & CLIENT_IN_MULTI;
    struct transaction *transaction = &client->transaction;
    int db_id = is_queued && transaction->has_selected ? transaction->db_id : client->db_id;
    struct verdict verdict = user_judge(user, request, db_id, spare_plan(client));
    if (!verdict.denial && is_queued) note_queued_select(transaction, request);
    if (!verdict.denial) return true;
    enum refusal_context context = occasion == ON_SCRIPT_CALL ? IN_SCRIPT : context_of(client);
    client_publish_facts(client);
    if (occasion != ON_SCRIPT_CALL || db_settle(client_db(client)))
        acl_log_add((struct refusal){verdict.denial, context, object_of(request, verdict),
                                     user->name, client->id});
    explain_refusal(user, request, verdict, occasion, error);
    return false;
}

/* The client is another thread's, so this reads only what stays fixed while it is blocked. */
static NOT_INLINE bool examine_waiter(const struct client *client, const struct request *request,
                                      struct buffer *error) {
    struct user *user = directory_find(client->auth.user->name);
    if (!user) user = user_create(client->auth.user->name);
    struct plan plan = {0};
    struct verdict verdict = user_judge(user, request, client->db_id, &plan);
    if (verdict.denial) {
        acl_log_add((struct refusal){verdict.denial, AT_TOP_LEVEL, object_of(request, verdict),
                                     user->name, client->id});
        explain_refusal(user, request, verdict, ON_WAKING, error);
    }
    plan_free(&plan);
    user_release(user);
    return !verdict.denial;
}

static bool is_unrestricted(const struct client *client) {
    return client->auth.unrestricted_in == directory_generation();
}

bool acl_is_current(const struct client *client) {
    return client->auth.found_in == directory_generation();
}

bool acl_allows(struct client *client, const struct request *request, enum occasion occasion,
                struct buffer *error) {
    bool was_allowed = occasion == ON_LOCKING || occasion == ON_WAKING;
    if (LIKELY(was_allowed ? acl_is_current(client) : is_unrestricted(client))) return true;
    return occasion == ON_WAKING ? examine_waiter(client, request, error)
                                 : examine_own(client, request, occasion, error);
}

static bool is_exempt(const struct client *client) {
    return is_unrestricted(client) || client->flags & CLIENT_REPLAYING;
}

bool acl_would_allow(struct client *client, const struct request *request) {
    return is_exempt(client) ||
           !user_judge(current_user(client), request, client->db_id, spare_plan(client)).denial;
}

bool acl_reads_any_key(const struct args *args) {
    struct client *client = args->caller;
    if (!client || is_exempt(client)) return true;
    struct request request = {args->words, args->count, registry_resolve(args->words, args->count)};
    return user_reads_any_key(current_user(client), &request, client->db_id, spare_plan(client));
}

/* Taking rights away */

static void disconnect(struct client *client, const struct client *caller) {
    if (client == caller)
        client->flags |= CLIENT_CLOSING;
    else
        client_kill(client);
}

static void disconnect_if_deleted(struct client *client, void *caller) {
    if (!client->auth.user) return;
    struct user *user = directory_find(client->auth.user->name);
    if (!user) disconnect(client, caller);
    user_release(user);
}

void acl_disconnect_deleted_users(struct client *caller) {
    ASSERT(thread_holds_all());
    client_list_each(disconnect_if_deleted, caller);
}

void acl_disconnect_if_forbidden(struct client *client, struct client *caller, enum topic_kind kind,
                                 struct slice topic) {
    if (!client->auth.user) return;
    struct user *user = directory_find(client->auth.user->name);
    if (!user || !user_allows_channel(user, topic, kind == TOPIC_PATTERN))
        disconnect(client, caller);
    user_release(user);
}
