#include "engine/admission/acl_check.h"

#include "engine/admission/acl_log.h"
#include "engine/client/client_list.h"
#include "engine/pubsub/pubsub.h"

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

const char *client_user_name(const struct client *client) {
    bool has_user = client->auth.user && !(client->facts.flags & CLIENT_REPLAYING);
    return has_user ? client->auth.user->name.data : "(superuser)";
}

/* Brings the client's user up to date. One that has been deleted leaves it no rights. */
static const struct user *current_user(struct client *client) {
    struct client_auth *auth = &client->auth;
    uint64_t generation = directory_generation; /* Read first, so that it can only be too old. */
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
        current_user(client); /* A deletion just now would have missed this client. */
        return STATUS_OK;
    }
    user_release(user);
    client_publish_facts(client);
    acl_log_add((struct refusal){DENIED_AUTH, context_of(client), command, name, client->id});
    return reply_error(reply, "WRONGPASS invalid username-password pair or user is disabled.");
}

/* Checking */

static struct slice object_of(const struct request *request, struct verdict verdict) {
    return verdict.denial == DENIED_COMMAND ? slice_of(request->command->full_name)
                                            : request->words[verdict.position];
}

void acl_explain(const struct user *user, const struct request *request, struct verdict verdict,
                 bool names_object, struct buffer *out) {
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

static void reply_refusal(const struct user *user, const struct request *request,
                          struct verdict verdict, enum access_occasion occasion,
                          struct reply *reply) {
    static const char *const lost_rights[] = {
        [DENIED_COMMAND] = "execute the command or subcommand",
        [DENIED_KEY] = "touch the specified keys",
        [DENIED_CHANNEL] = "access one of the channels used as arguments"};
    struct buffer reason = {0};
    if (occasion == ON_EXEC)
        buffer_printf(&reason,
                      "ACLs rules changed between the moment the transaction was accumulated and "
                      "the EXEC call. This command is no longer allowed for the following reason: "
                      "no permission to %s",
                      lost_rights[verdict.denial]);
    else
        acl_explain(user, request, verdict, false, &reason);
    reply_error(reply, "%s %s",
                occasion == ON_SCRIPT_CALL ? "ERR ACL failure in script:" : "NOPERM",
                buffer_text(&reason));
    buffer_free(&reason);
}

static key_vector *spare_keys(const struct client *client) {
    return &client->worker->scratch->batch.keys;
}

static bool examine_own(struct client *client, const struct request *request,
                        enum access_occasion occasion, struct reply *reply) {
    if (client->flags & CLIENT_REPLAYING) return true;
    const struct user *user = current_user(client);
    if (client_needs_password(client) && !(request->command->row.flags & CMD_NO_AUTH)) {
        reply_error(reply, "NOAUTH Authentication required.");
        return false;
    }
    struct verdict verdict = user_judge(user, request, spare_keys(client));
    if (!verdict.denial) return true;
    enum refusal_context context = occasion == ON_SCRIPT_CALL ? IN_SCRIPT : context_of(client);
    client_publish_facts(client);
    acl_log_add((struct refusal){verdict.denial, context, object_of(request, verdict), user->name,
                                 client->id});
    reply_refusal(user, request, verdict, occasion, reply);
    return false;
}

/* The client is another thread's, so this reads only what stays fixed while it is blocked. */
static bool examine_waiter(const struct client *client, const struct request *request,
                           struct reply *reply) {
    struct user *user = directory_find(client->auth.user->name);
    if (!user) user = user_create(client->auth.user->name);
    key_vector keys = {0};
    struct verdict verdict = user_judge(user, request, &keys);
    if (verdict.denial) {
        acl_log_add((struct refusal){verdict.denial, AT_TOP_LEVEL, object_of(request, verdict),
                                     user->name, client->id});
        reply_refusal(user, request, verdict, ON_WAKING, reply);
    }
    VECTOR_FREE(&keys);
    user_release(user);
    return !verdict.denial;
}

NOT_INLINE bool access_examine(struct client *client, const struct request *request,
                               enum access_occasion occasion, struct reply *reply) {
    return occasion == ON_WAKING ? examine_waiter(client, request, reply)
                                 : examine_own(client, request, occasion, reply);
}

static bool is_exempt(const struct client *client) {
    return access_is_unrestricted(client) || client->flags & CLIENT_REPLAYING;
}

bool acl_would_allow(struct client *client, const struct request *request) {
    return is_exempt(client) ||
           !user_judge(current_user(client), request, spare_keys(client)).denial;
}

bool acl_reads_any_key(const struct args *args) {
    struct client *client = args->caller;
    if (!client || is_exempt(client)) return true;
    struct request request = {args->words, args->count, registry_resolve(args->words, args->count)};
    return user_reads_any_key(current_user(client), &request, spare_keys(client));
}

/* Taking rights away */

static void expel(struct client *client, const struct client *caller) {
    if (client == caller)
        client->flags |= CLIENT_CLOSING;
    else
        client_kill(client);
}

static void expel_if_stranger(struct client *client, void *caller) {
    if (!client->auth.user) return;
    struct user *user = directory_find(client->auth.user->name);
    if (!user) expel(client, caller);
    user_release(user);
}

void acl_disconnect_deleted_users(struct client *caller) {
    client_list_each(expel_if_stranger, caller);
}

struct sweep {
    struct client *caller;
    const struct user *only;
    enum topic_kind kind;
    struct slice topic;
};

static void expel_if_forbidden(struct client *client, void *context) {
    const struct sweep *sweep = context;
    const struct user *held = client->auth.user;
    if (!held || (sweep->only && !slice_equal(held->name, sweep->only->name))) return;
    struct user *user = directory_find(held->name);
    if (!user || !user_allows_channel(user, sweep->topic, sweep->kind == TOPIC_PATTERN))
        expel(client, sweep->caller);
    user_release(user);
}

static void sweep_subscription(struct client *client, enum topic_kind kind, struct slice topic,
                               void *context) {
    struct sweep *sweep = context;
    sweep->kind = kind;
    sweep->topic = topic;
    client_list_visit(client->id, expel_if_forbidden, sweep);
}

void pubsub_disconnect_forbidden(struct client *caller, const struct user *only_or_null) {
    pubsub_each_subscription(sweep_subscription, &(struct sweep){caller, only_or_null});
}

void access_confirm_listener(struct client *client, enum topic_kind kind, struct slice name) {
    if (!access_is_current(client))
        expel_if_forbidden(client, &(struct sweep){.kind = kind, .topic = name});
}
