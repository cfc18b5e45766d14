/* CLIENT TRACKING and its relatives, for client-side caching. */
#include "engine/client/client_list.h"
#include "engine/keywatch/tracking.h"

struct choice {
    unsigned mode;
    uint64_t redirect_id;
    slice_vector prefixes;
};

static void do_nothing(struct client *client, void *context) {}

static void args_tracking_option(struct args *args, struct choice *choice) {
    static const unsigned modes[] = {TRACKING_BROADCAST, TRACKING_OPT_IN, TRACKING_OPT_OUT,
                                     TRACKING_NO_LOOP};
    int picked = ARGS_PICK(args, "BCAST", "OPTIN", "OPTOUT", "NOLOOP");
    if (picked >= 0) {
        choice->mode |= modes[picked];
    } else if (args_take_with(args, "PREFIX", 1)) {
        VECTOR_PUSH(&choice->prefixes, args_next(args));
    } else if (args_take_with(args, "REDIRECT", 1)) {
        if (choice->redirect_id)
            args_fail(args, "ERR A client can only redirect to a single other client");
        choice->redirect_id = (uint64_t)args_int(args);
        if (!client_list_visit(choice->redirect_id, do_nothing, NULL))
            args_fail(args, "ERR The client ID you want redirect to does not exist");
    } else {
        args_reject(args, ERR_SYNTAX);
    }
}

static void check_modes(struct args *args, unsigned old, const struct choice *choice) {
    unsigned mode = choice->mode, opting = TRACKING_OPT_IN | TRACKING_OPT_OUT;
    const char *remedy = "before disabling tracking for this client, and then re-enabling it "
                         "with a different mode.";
    if (choice->prefixes.count && !(mode & TRACKING_BROADCAST))
        args_fail(args, "ERR PREFIX option requires BCAST mode to be enabled");
    if (old && (old ^ mode) & TRACKING_BROADCAST)
        args_fail(args, "ERR You can't switch BCAST mode on/off %s", remedy);
    if (mode & TRACKING_BROADCAST && mode & opting)
        args_fail(args, "ERR OPTIN and OPTOUT are not compatible with BCAST");
    if ((mode & opting) == opting)
        args_fail(args, "ERR You can't specify both OPTIN mode and OPTOUT mode");
    if (((old | mode) & opting) == opting)
        args_fail(args, "ERR You can't switch OPTIN/OPTOUT mode %s", remedy);
}

static void check_overlap(struct args *args, struct slice prefix, struct slice other,
                          const char *which) {
    if (slice_starts_with(prefix, other) || slice_starts_with(other, prefix))
        args_fail(args,
                  "ERR Prefix '%.*s' overlaps with %s prefix '%.*s'. Prefixes for a single client "
                  "must not overlap.",
                  SLICE_ARGS(prefix), which, SLICE_ARGS(other));
}

static void check_prefixes(struct args *args, const struct map *old, const slice_vector *added) {
    for (size_t i = 0; i < added->count && !args_error(args); i++) {
        struct table_walk walk = {0};
        for (const void *existing; (existing = map_next(old, &walk));)
            check_overlap(args, added->items[i], map_key(existing), "an existing");
        for (size_t j = i + 1; j < added->count; j++)
            check_overlap(args, added->items[i], added->items[j], "another provided");
    }
}

static void turn_on(struct client *client, struct args *args, const struct choice *choice) {
    check_modes(args, client->tracking.mode, choice);
    check_prefixes(args, &client->tracking.prefixes, &choice->prefixes);
    if (args_error(args)) return;
    tracking_start(client, choice->mode, choice->redirect_id);
    for (size_t i = 0; i < choice->prefixes.count; i++)
        tracking_add_prefix(client, choice->prefixes.items[i]);
    if (choice->mode & TRACKING_BROADCAST && !choice->prefixes.count)
        tracking_add_prefix(client, S(""));
}

static enum status cmd_tracking(struct client *client, struct args *args, struct reply *reply) {
    struct slice state = args_next(args);
    struct choice choice = {0};
    while (args_more(args)) args_tracking_option(args, &choice);
    if (slice_is(state, "ON"))
        turn_on(client, args, &choice);
    else if (!slice_is(state, "OFF"))
        args_reject(args, ERR_SYNTAX);
    else if (!args_error(args))
        tracking_stop(client);
    VECTOR_FREE(&choice.prefixes);
    return args_error(args) ? args_error(args) : reply_ok(reply);
}

static enum status cmd_caching(struct client *client, struct args *args, struct reply *reply) {
    unsigned mode = client->tracking.mode;
    if (!mode)
        return reply_error(reply, "ERR CLIENT CACHING can be called only when the client is in "
                                  "tracking mode with OPTIN or OPTOUT mode enabled");
    int yes = ARGS_PICK(args, "NO", "YES");
    if (yes < 0) return ERR_SYNTAX;
    if (!(mode & (yes ? TRACKING_OPT_IN : TRACKING_OPT_OUT)))
        return reply_error(
            reply, "ERR CLIENT CACHING %s is only valid when tracking is enabled in %s mode.",
            yes ? "YES" : "NO", yes ? "OPTIN" : "OPTOUT");
    client->flags |= CLIENT_CACHING_CHOICE;
    return reply_ok(reply);
}

static enum status cmd_getredir(struct client *client, struct args *args, struct reply *reply) {
    return reply_int(reply, client_redirection(client));
}

static void reply_mode_names(const struct client *client, struct reply *reply) {
    unsigned mode = client->tracking.mode;
    bool chosen = client->flags & CLIENT_CACHING_CHOICE;
    const char *names[] = {
        mode ? "on" : "off",
        mode & TRACKING_BROADCAST ? "bcast" : NULL,
        mode & TRACKING_OPT_IN ? "optin" : NULL,
        mode & TRACKING_OPT_IN && chosen ? "caching-yes" : NULL,
        mode & TRACKING_OPT_OUT ? "optout" : NULL,
        mode & TRACKING_OPT_OUT && chosen ? "caching-no" : NULL,
        mode & TRACKING_NO_LOOP ? "noloop" : NULL,
        mode & TRACKING_REDIRECT_BROKEN ? "broken_redirect" : NULL,
    };
    size_t mark = reply_mark(reply), count = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i]) reply_text(reply, names[i]), count++;
    reply_set_at(reply, mark, count);
}

static enum status cmd_trackinginfo(struct client *client, struct args *args, struct reply *reply) {
    reply_map(reply, 3);
    reply_text(reply, "flags"), reply_mode_names(client, reply);
    reply_int_field(reply, "redirect", client_redirection(client));
    reply_text(reply, "prefixes"), reply_array(reply, map_count(&client->tracking.prefixes));
    struct table_walk walk = {0};
    for (const void *prefix; (prefix = map_next(&client->tracking.prefixes, &walk));)
        reply_string(reply, map_key(prefix));
    return STATUS_OK;
}

#define TRACKING_ROW                                                                               \
    .parent = "client", .flags = CMD_NO_SCRIPT | CMD_ANY_STATE, .acl = ACL_CONNECTION

// clang-format off
const struct command tracking_commands[] = {
    {"tracking", .run_for_client = cmd_tracking, .arity = -3, TRACKING_ROW,
     .syntax = "<ON | OFF> [REDIRECT client-id] [PREFIX prefix ...] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]",
     .summary = "Asks to be told when keys that this connection may have cached change."},
    {"caching", .run_for_client = cmd_caching, .arity = 3, TRACKING_ROW, .syntax = "<YES | NO>",
     .summary = "Says whether to track the keys of the next command."},
    {"getredir", .run_for_client = cmd_getredir, .arity = 2, TRACKING_ROW,
     .summary = "Gives the connection that gets this one's invalidations."},
    {"trackinginfo", .run_for_client = cmd_trackinginfo, .arity = 2, TRACKING_ROW,
     .summary = "Describes this connection's tracking."},
    {0},
};
// clang-format on
