/* Valkey's import mode, for a tool that copies another server's writes here. That server decides
 * when keys go, so this one neither expires nor evicts any. */
#include "engine/client/client.h"
#include "settings/settings.h"

static bool is_on(void) { return expiry_holds() & HOLD_IMPORT; }

static const char *parse_mode(struct slice value) {
    if (!slice_is(value, "yes") && !slice_is(value, "no")) return "argument must be 'yes' or 'no'";
    expiry_hold(HOLD_IMPORT, slice_is(value, "yes"));
    return NULL;
}

static void format_mode(struct buffer *out) { buffer_append(out, is_on() ? S("yes") : S("no")); }

static enum status cmd_import_source(struct client *client, struct args *args,
                                     struct reply *reply) {
    int choice = ARGS_PICK(args, "OFF", "ON");
    if (choice < 0) return ERR_SYNTAX;
    if (choice && !is_on()) return reply_error(reply, "ERR Server is not in import mode");
    client->flags =
        (client->flags & ~(unsigned)CLIENT_IMPORT_SOURCE) | (choice ? CLIENT_IMPORT_SOURCE : 0);
    return reply_ok(reply);
}

// clang-format off
const struct setting import_settings[] = {
    {"import-mode", SETTING_CUSTOM, .parse = parse_mode, .format = format_mode,
     .summary = "Whether expiry and eviction are left to a tool that copies another server here."},
    {0},
};

const struct command import_commands[] = {
    {"import-source", .run_for_client = cmd_import_source, .parent = "client", .arity = 3,
     .flags = CMD_NO_SCRIPT | CMD_ANY_STATE, .acl = ACL_CONNECTION, .syntax = "<ON | OFF>",
     .summary = "In import mode, lets this connection see keys that are past their deadlines."},
    {0},
};
// clang-format on
