/* CLIENT: naming, listing and killing connections. */

#include <inttypes.h>

#include "engine/admission/acl_check.h"
#include "engine/client/client_description.h"
#include "engine/client/client_list.h"
#include "engine/client/client_wait.h"
#include "engine/keywatch/tracking.h"
#include "server/admin/client_labels.h"

static enum status cmd_id(struct client *client, struct args *args, struct reply *reply) {
    return reply_count(reply, client->id);
}

static enum status cmd_getname(struct client *client, struct args *args, struct reply *reply) {
    return client->name ? reply_text(reply, client->name) : reply_null(reply);
}

static enum status cmd_setname(struct client *client, struct args *args, struct reply *reply) {
    enum status status = client_set_name(client, args_next(args), reply);
    return status == STATUS_OK ? reply_ok(reply) : status;
}

static enum status cmd_setinfo(struct client *client, struct args *args, struct reply *reply) {
    struct slice attribute = args_next(args), value = args_next(args);
    bool is_name = slice_is(attribute, "lib-name");
    if (!is_name && !slice_is(attribute, "lib-ver"))
        return reply_error(reply, "ERR Unrecognized option '%.*s'", SLICE_ARGS(attribute));
    if (!label_is_valid(value))
        return reply_error(reply, "ERR %.*s cannot contain spaces, newlines or special characters.",
                           SLICE_ARGS(attribute));
    client_list_set_label(is_name ? &client->library_name : &client->library_version, value);
    return reply_ok(reply);
}

static enum status cmd_reply(struct client *client, struct args *args, struct reply *reply) {
    int mode = ARGS_PICK(args, [REPLY_ON] = "ON", [REPLY_OFF] = "OFF", [REPLY_SKIP_NEXT] = "SKIP");
    if (mode < 0) return ERR_SYNTAX;
    if (mode != REPLY_SKIP_NEXT || client->reply_mode != REPLY_OFF) client->reply_mode = mode;
    return reply_ok(reply);
}

static enum status switch_flag(struct client *client, struct args *args, struct reply *reply,
                               unsigned flag) {
    int on = ARGS_PICK(args, "OFF", "ON");
    if (on < 0) return ERR_SYNTAX;
    client->flags = on ? client->flags | flag : client->flags & ~flag;
    return reply_ok(reply);
}

static enum status cmd_no_touch(struct client *client, struct args *args, struct reply *reply) {
    return switch_flag(client, args, reply, CLIENT_NO_TOUCH);
}

static enum status cmd_no_evict(struct client *client, struct args *args, struct reply *reply) {
    return switch_flag(client, args, reply, CLIENT_NO_EVICT);
}

/* Choosing clients */

enum { ANY_KIND = -1 };

struct filter {
    uint64_t id; /* 0, and in the slices NULL, match any client. */
    struct slice address, local_address, user;
    int kind;
    int64_t min_age_seconds;
    const struct client *spared;
};

static int args_kind(struct args *args) {
    int kind = ARGS_PICK(args, [KIND_NORMAL] = "normal", [KIND_REPLICA] = "replica",
                         [KIND_PUBSUB] = "pubsub", [KIND_MASTER] = "master");
    if (kind >= 0) return kind;
    if (args_take(args, "slave")) return KIND_REPLICA;
    args_fail(args, "ERR Unknown client type '%.*s'", SLICE_ARGS(args->words[args->next]));
    return ANY_KIND;
}

static bool address_matches(struct slice wanted, const struct address *address) {
    return !wanted.data || slice_equal(wanted, slice_of(address->text));
}

static bool filter_matches(const struct filter *filter, const struct client *client) {
    return client != filter->spared && (!filter->id || filter->id == client->id) &&
           address_matches(filter->address, &client->address) &&
           address_matches(filter->local_address, &client->local_address) &&
           (!filter->user.data || slice_equal(filter->user, slice_of(client_user_name(client)))) &&
           (filter->kind == ANY_KIND || filter->kind == (int)client_kind(client->facts.flags)) &&
           client_age_seconds(client) >= filter->min_age_seconds;
}

/* Listing */

struct listing {
    struct filter filter;
    struct buffer text;
};

static void list_client(struct client *client, void *context) {
    struct listing *listing = context;
    if (!filter_matches(&listing->filter, client)) return;
    client_describe(client, &listing->text);
    buffer_append_byte(&listing->text, '\n');
}

static struct listing listing_start(struct client *caller) {
    client_publish_facts(caller);
    PUBLISH_FACT(caller, last_active_ms, clock_unix_ms());
    return (struct listing){.filter.kind = ANY_KIND};
}

static enum status cmd_info(struct client *client, struct args *args, struct reply *reply) {
    struct listing listing = listing_start(client);
    client_list_visit(client->id, list_client, &listing);
    return reply_report(reply, &listing.text);
}

static enum status cmd_list(struct client *client, struct args *args, struct reply *reply) {
    struct listing listing = listing_start(client);
    if (args_take_with(args, "ID", 1)) {
        while (args_more(args)) {
            int64_t id = args_int_in(args, INT64_MIN, INT64_MAX, "ERR Invalid client ID");
            client_list_visit((uint64_t)id, list_client, &listing);
        }
    } else {
        if (args_left(args) == 2 && args_take(args, "TYPE")) listing.filter.kind = args_kind(args);
        if (args_finish(args)) client_list_each(list_client, &listing);
    }
    reply_report(reply, &listing.text);
    return args_error(args);
}

/* Killing */

struct kill_request {
    struct filter filter;
    struct client *caller;
    size_t killed;
};

static void kill_client(struct client *client, void *context) {
    struct kill_request *request = context;
    if (!filter_matches(&request->filter, client)) return;
    if (client == request->caller)
        client->flags |= CLIENT_CLOSING; /* It still gets this reply. */
    else
        client_kill(client);
    request->killed++;
}

static void args_filter_option(struct args *args, struct kill_request *request) {
    struct filter *filter = &request->filter;
    if (args_take_with(args, "ID", 1)) {
        filter->id =
            (uint64_t)args_int_in(args, 1, INT64_MAX, "ERR client-id should be greater than 0");
    } else if (args_take_with(args, "MAXAGE", 1)) {
        filter->min_age_seconds =
            args_int_in(args, INT64_MIN, INT64_MAX, "ERR maxage is not an integer or out of range");
        if (filter->min_age_seconds <= 0) args_fail(args, "ERR maxage should be greater than 0");
    } else if (args_take_with(args, "TYPE", 1)) {
        filter->kind = args_kind(args);
    } else if (args_take_with(args, "ADDR", 1)) {
        filter->address = args_next(args);
    } else if (args_take_with(args, "LADDR", 1)) {
        filter->local_address = args_next(args);
    } else if (args_take_with(args, "USER", 1)) {
        filter->user = args_next(args);
        struct user *user = directory_find(filter->user);
        if (!user) args_fail(args, "ERR No such user '%.*s'", SLICE_ARGS(filter->user));
        user_release(user);
    } else {
        int skip = args_take_with(args, "SKIPME", 1) ? ARGS_PICK(args, "NO", "YES") : -1;
        if (skip < 0) args_reject(args, ERR_SYNTAX);
        filter->spared = skip ? request->caller : NULL;
    }
}

static enum status cmd_kill(struct client *client, struct args *args, struct reply *reply) {
    struct kill_request request = {.filter.kind = ANY_KIND, .caller = client};
    bool by_address_alone = args_left(args) == 1;
    if (by_address_alone)
        request.filter.address = args_next(args);
    else
        request.filter.spared = client;
    while (args_more(args)) args_filter_option(args, &request);
    if (args_error(args)) return args_error(args);

    client_publish_facts(client);
    client_list_each(kill_client, &request);
    if (!by_address_alone) return reply_count(reply, request.killed);
    return request.killed ? reply_ok(reply) : reply_error(reply, "ERR No such client");
}

struct unblocking {
    const char *error;
    bool done;
};

static void unblock_client(struct client *client, void *context) {
    struct unblocking *unblocking = context;
    unblocking->done = wait_give_up(client, unblocking->error);
}

static enum status cmd_unblock(struct client *client, struct args *args, struct reply *reply) {
    if (args_left(args) > 2) return ERR_SYNTAX;
    int64_t id = args_int(args);
    int as_error = args_more(args) ? ARGS_PICK(args, "TIMEOUT", "ERROR") : 0;
    if (as_error < 0) args_fail(args, "ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR");
    if (args_error(args)) return args_error(args);
    struct unblocking unblocking = {as_error ? "UNBLOCKED client unblocked via CLIENT UNBLOCK"
                                             : NULL};
    client_list_visit((uint64_t)id, unblock_client, &unblocking);
    return reply_int(reply, unblocking.done);
}

#define OWN_ROW .flags = CMD_NO_SCRIPT | CMD_ANY_STATE, .acl = ACL_CONNECTION
#define ADMIN_ROW .flags = CMD_ADMIN | CMD_NO_SCRIPT | CMD_ANY_STATE, .acl = ACL_CONNECTION

// clang-format off
static const struct command subcommands[] = {
    {"id", .run_for_client = cmd_id, .arity = 2, OWN_ROW,
     .summary = "Gives this connection's number."},
    {"getname", .run_for_client = cmd_getname, .arity = 2, OWN_ROW,
     .summary = "Gives this connection's name."},
    {"setname", .run_for_client = cmd_setname, .arity = 3, OWN_ROW, .syntax = "name",
     .summary = "Names this connection."},
    {"setinfo", .run_for_client = cmd_setinfo, .arity = 4, OWN_ROW,
     .syntax = "<LIB-NAME name | LIB-VER version>",
     .summary = "Records which client library this connection uses."},
    {"reply", .run_for_client = cmd_reply, .arity = 3, OWN_ROW, .syntax = "<ON | OFF | SKIP>",
     .summary = "Turns this connection's replies on or off, or drops the next one."},
    {"no-touch", .run_for_client = cmd_no_touch, .arity = 3, OWN_ROW, .syntax = "<ON | OFF>",
     .summary = "Stops this connection's reads from counting as uses of a key."},
    {"no-evict", .run_for_client = cmd_no_evict, .arity = 3, ADMIN_ROW, .syntax = "<ON | OFF>",
     .summary = "Spares this connection when clients pass maxmemory-clients."},
    {"info", .run_for_client = cmd_info, .arity = 2, OWN_ROW,
     .summary = "Describes this connection."},
    {"list", .run_for_client = cmd_list, .arity = -2, ADMIN_ROW,
     .syntax = "[TYPE <NORMAL | MASTER | REPLICA | PUBSUB> | ID client-id [client-id ...]]",
     .summary = "Describes connections, one on each line."},
    {"kill", .run_for_client = cmd_kill, .arity = -3, ADMIN_ROW,
     .syntax = "[ID client-id] [TYPE <NORMAL | MASTER | REPLICA | PUBSUB>] [USER username] "
               "[ADDR ip:port] [LADDR ip:port] [SKIPME <YES | NO>] [MAXAGE seconds]",
     .summary = "Closes the connections that match every filter."},
    {"unblock", .run_for_client = cmd_unblock, .arity = -3, ADMIN_ROW,
     .syntax = "client-id [TIMEOUT | ERROR]", .summary = "Ends another connection's blocking command."},
    {0},
};

const struct command client_commands[] = {
    {"client", .arity = -2, .subcommands = subcommands,
     .summary = "Looks at and controls connections."},
    {0},
};
// clang-format on
