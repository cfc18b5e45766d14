/* PING, ECHO, HELLO, AUTH, RESET and QUIT. */
#include "base/version.h"
#include "engine/admission/acl_check.h"
#include "engine/admission/gates.h"
#include "engine/client/inbox.h"
#include "engine/exec/disconnect.h"
#include "engine/pubsub/monitors.h"
#include "engine/pubsub/pubsub.h"
#include "replication/state/role.h"
#include "server/admin/client_labels.h"
#include "server/config/modules.h"
#include "server/info/status.h"

/* Sentinel and health checks learn from PING that a server cannot keep its data. */
static enum status cmd_ping(struct client *client, struct args *args, struct reply *reply) {
    if (args_left(args) > 1) return ERR_ARITY;
    const char *trouble = gates_disk_trouble();
    if (UNLIKELY(trouble) && !(client->flags & (CLIENT_REPLAYING | CLIENT_NESTED)))
        return reply_error(reply, "%s", trouble);
    if (client_hears_only_messages(client) && !(client->flags & CLIENT_NESTED)) {
        reply_array(reply, 2);
        reply_text(reply, "pong");
        return reply_string(reply, args_more(args) ? args_next(args) : S(""));
    }
    return args_more(args) ? reply_string(reply, args_next(args)) : reply_simple(reply, "PONG");
}

static enum status cmd_echo(struct db *db, struct args *args, struct reply *reply) {
    return reply_string(reply, args_next(args));
}

static enum status cmd_quit(struct client *client, struct args *args, struct reply *reply) {
    client->flags |= CLIENT_CLOSING;
    return reply_ok(reply);
}

static enum status cmd_reset(struct client *client, struct args *args, struct reply *reply) {
    pubsub_unsubscribe_all(client);
    monitors_remove(client);
    inbox_drain(client); /* No message may follow the reply. */
    client_reset(client);
    acl_begin_as_default(client);
    return reply_simple(reply, "RESET");
}

static enum status cmd_auth(struct client *client, struct args *args, struct reply *reply) {
    if (args_left(args) > 2) return ERR_SYNTAX;
    if (args_left(args) == 1 && !directory_default_has_password())
        return reply_error(reply, "ERR AUTH <password> called without any password configured for "
                                  "the default user. Are you sure your configuration is correct?");
    struct slice user = args_left(args) == 2 ? args_next(args) : DEFAULT_USER;
    enum status status = acl_sign_in(client, user, args_next(args), args->words[0], reply);
    return status == STATUS_OK ? reply_ok(reply) : status;
}

static enum status reply_greeting(const struct client *client, struct reply *reply) {
    struct zone zone = status_zone();
    reply_map(reply, *zone.name ? 8 : 7);
    reply_text_field(reply, "server", "redis");
    reply_text_field(reply, "version", REDIS_COMPATIBLE_VERSION);
    reply_int_field(reply, "proto", reply->resp3 ? 3 : 2);
    reply_text(reply, "id"), reply_count(reply, client->id);
    reply_text_field(reply, "mode", keys_have_slots ? "cluster" : "standalone");
    reply_text_field(reply, "role", role_is_replica() ? "replica" : "master");
    reply_text(reply, "modules"), modules_reply_list(reply);
    if (*zone.name) reply_text_field(reply, "availability_zone", zone.name);
    return STATUS_OK;
}

static enum status cmd_hello(struct client *client, struct args *args, struct reply *reply) {
    int64_t protocol = reply->resp3 ? 3 : 2;
    if (args_more(args))
        protocol = args_int_in(args, INT64_MIN, INT64_MAX,
                               "ERR Protocol version is not an integer or out of range");
    if (protocol != 2 && protocol != 3)
        return args_fail(args, "NOPROTO unsupported protocol version");

    const struct slice *credentials = NULL, *name = NULL;
    while (args_more(args)) {
        if (args_take_with(args, "AUTH", 2))
            credentials = args_many(args, 2);
        else if (args_take_with(args, "SETNAME", 1))
            name = args_many(args, 1);
        else
            return reply_error(reply, "ERR Syntax error in HELLO option '%.*s'",
                               SLICE_ARGS(args->words[args->next]));
    }
    if (name && !label_is_valid(*name)) return client_set_name(client, *name, reply);
    if (credentials &&
        acl_sign_in(client, credentials[0], credentials[1], args->words[0], reply) != STATUS_OK)
        return STATUS_FAILED;
    if (client_needs_password(client))
        return reply_error(
            reply, "NOAUTH HELLO must be called with the client already authenticated, otherwise "
                   "the HELLO <proto> AUTH <user> <pass> option can be used to authenticate the "
                   "client and select the RESP protocol version at the same time");
    if (name) client_set_name(client, *name, reply);
    reply->resp3 = protocol == 3;
    client_publish_facts(client); /* Publishers need to know its protocol. */
    return reply_greeting(client, reply);
}

enum {
    HANDSHAKE = CMD_NO_SCRIPT | CMD_ANY_STATE | CMD_FAST | CMD_NO_AUTH | CMD_ALLOW_BUSY,
    WAY_OUT = HANDSHAKE | CMD_NEVER_QUEUED | CMD_WHILE_SUBSCRIBED,
};

// clang-format off
const struct command connection_commands[] = {
    {"ping", .run_for_client = cmd_ping, .arity = -1,
     .flags = CMD_FAST | CMD_WHILE_SUBSCRIBED | CMD_HAS_INVERSES,
     .acl = ACL_CONNECTION, .syntax = "[message]",
     .summary = "Answers PONG, or repeats a message."},
    {"echo", cmd_echo, .arity = 2, .flags = CMD_ANY_STATE | CMD_FAST | CMD_HAS_INVERSES,
     .acl = ACL_CONNECTION,
     .syntax = "message", .summary = "Repeats a message."},
    {"hello", .run_for_client = cmd_hello, .arity = -1, .flags = HANDSHAKE, .acl = ACL_CONNECTION,
     .syntax = "[protover [AUTH username password] [SETNAME clientname]]",
     .summary = "Chooses RESP2 or RESP3, and describes the server."},
    {"auth", .run_for_client = cmd_auth, .arity = -2, .flags = HANDSHAKE, .acl = ACL_CONNECTION,
     .syntax = "[username] password", .summary = "Signs this connection in as a user."},
    {"reset", .run_for_client = cmd_reset, .arity = 1, .flags = WAY_OUT, .acl = ACL_CONNECTION,
     .summary = "Puts this connection back as it was when new."},
    {"quit", .run_for_client = cmd_quit, .arity = -1, .flags = WAY_OUT, .acl = ACL_CONNECTION,
     .summary = "Closes this connection once its replies are sent."},
    {0},
};
// clang-format on
