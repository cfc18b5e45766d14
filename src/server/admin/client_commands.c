/* CLIENT: naming, listing and killing connections. */
#include "engine/client/client_description.h"
#include "engine/client/client_list.h"
#include "engine/client/client_wait.h"
#include "engine/keywatch/tracking.h"
#include "server/admin/client_filter.h"
#include "server/admin/client_labels.h"
#include "text/number.h"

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

/* Unknown capabilities are ignored, so that a newer client can name all of its own. */
static enum status cmd_capa(struct client *client, struct args *args, struct reply *reply) {
    while (args_more(args))
        if (slice_is(args_next(args), "redirect")) client->flags |= CLIENT_FOLLOWS_REDIRECTS;
    return reply_ok(reply);
}

/* Listing and killing */

/* The caller's facts are otherwise those of its last turn. */
static void publish_caller(struct client *caller, const struct args *args) {
    size_t word_bytes = 0;
    for (size_t i = 0; i < args->count; i++) word_bytes += args->words[i].size;
    client_publish_facts(caller);
    PUBLISH_FACT(caller, word_bytes, word_bytes);
    PUBLISH_FACT(caller, last_active_ms, clock_unix_ms());
}

static void list_client(struct client *client, void *text) {
    client_describe(client, text);
    buffer_append_byte(text, '\n');
    client_review_shared_output(client);
}

struct selection {
    const struct client_filter *filter;
    client_visitor *visit;
    void *context;
};

static void visit_if_chosen(struct client *client, void *context) {
    const struct selection *selection = context;
    if (client_filter_matches(selection->filter, client))
        selection->visit(client, selection->context);
}

/* Visits the clients that the rest of the words choose, or none if those have an error. */
static void visit_chosen(struct args *args, const struct client *caller,
                         enum filter_purpose purpose, client_visitor *visit, void *context) {
    struct client_filter *filter = client_filter_read(args, caller, purpose);
    if (!args_error(args))
        client_list_each(visit_if_chosen, &(struct selection){filter, visit, context});
    client_filter_free(filter);
}

static enum status cmd_info(struct client *client, struct args *args, struct reply *reply) {
    struct buffer text = {0};
    publish_caller(client, args);
    client_list_visit(client->id, list_client, &text);
    return reply_report(reply, &text);
}

static bool take_only_ids(struct args *args) {
    for (size_t i = args->next + 1; i < args->count; i++)
        if (!number_parse_int(args->words[i], &(int64_t){0})) return false;
    return args_take_with(args, "ID", 1);
}

static enum status cmd_list(struct client *client, struct args *args, struct reply *reply) {
    struct buffer text = {0};
    publish_caller(client, args);
    if (take_only_ids(args)) /* Redis lists these in the order given. */
        while (args_more(args)) client_list_visit((uint64_t)args_int(args), list_client, &text);
    else
        visit_chosen(args, client, FILTER_TO_LIST, list_client, &text);
    reply_report(reply, &text);
    return args_error(args);
}

struct killing {
    struct client *caller;
    struct slice address; /* For kill_if_at_address. */
    size_t count;
};

static void kill_client(struct client *client, void *context) {
    struct killing *killing = context;
    if (client == killing->caller)
        client->flags |= CLIENT_CLOSING; /* It still gets this reply. */
    else
        client_kill(client);
    killing->count++;
}

static void kill_if_at_address(struct client *client, void *context) {
    const struct killing *killing = context;
    if (slice_equal(killing->address, slice_of(client->address.text))) kill_client(client, context);
}

static enum status cmd_kill(struct client *client, struct args *args, struct reply *reply) {
    struct killing killing = {client};
    if (args_left(args) == 1) {
        killing.address = args_next(args);
        client_list_each(kill_if_at_address, &killing);
        return killing.count ? reply_ok(reply) : reply_error(reply, "ERR No such client");
    }
    publish_caller(client, args);
    visit_chosen(args, client, FILTER_TO_KILL, kill_client, &killing);
    return args_error(args) ? args_error(args) : reply_count(reply, killing.count);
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
    {"capa", .run_for_client = cmd_capa, .arity = -3,
     .flags = CMD_NO_SCRIPT | CMD_ANY_STATE | CMD_ALLOW_BUSY, .acl = ACL_CONNECTION,
     .syntax = "capability [capability ...]",
     .summary = "Records what this connection's client can handle, such as `redirect`."},
    {"reply", .run_for_client = cmd_reply, .arity = 3, OWN_ROW, .syntax = "<ON | OFF | SKIP>",
     .summary = "Turns this connection's replies on or off, or drops the next one."},
    {"no-touch", .run_for_client = cmd_no_touch, .arity = 3, OWN_ROW, .syntax = "<ON | OFF>",
     .summary = "Stops this connection's reads from counting as uses of a key."},
    {"no-evict", .run_for_client = cmd_no_evict, .arity = 3, ADMIN_ROW, .syntax = "<ON | OFF>",
     .summary = "Spares this connection when clients pass maxmemory-clients."},
    {"info", .run_for_client = cmd_info, .arity = 2, OWN_ROW,
     .summary = "Describes this connection."},
    {"list", .run_for_client = cmd_list, .arity = -2, ADMIN_ROW,
     .syntax = CLIENT_FILTER_SYNTAX,
     .summary = "Describes the connections that match every filter, one on each line."},
    {"kill", .run_for_client = cmd_kill, .arity = -3, ADMIN_ROW, .syntax = CLIENT_FILTER_SYNTAX,
     .summary = "Closes the connections that match every filter."},
    {"unblock", .run_for_client = cmd_unblock, .arity = -3, ADMIN_ROW,
     .syntax = "client-id [TIMEOUT | ERROR]",
     .summary = "Ends another connection's blocking command."},
    {0},
};

const struct command client_commands[] = {
    {"client", .arity = -2, .subcommands = subcommands,
     .summary = "Looks at and controls connections."},
    {0},
};
// clang-format on
