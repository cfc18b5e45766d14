#include "engine/pubsub/monitors.h"

#include <inttypes.h>

#include "engine/client/inbox.h"
#include "engine/request/redaction.h"
#include "engine/stats/command_listeners.h"
#include "sync/mutex.h"

enum { GATHER_LIMIT = 64 * 1024 };

static struct mutex mutex = MUTEX(RANK_MONITORS);
static VECTOR(struct client *) monitors;

static _Thread_local struct buffer lines;
static _Thread_local const struct client *gatherer; /* Its EXEC or script is running. */

static void post_lines(void) {
    if (!lines.size) return;
    mutex_lock(&mutex);
    for (size_t i = 0; i < monitors.count; i++) inbox_post(monitors.items[i], buffer_slice(&lines));
    mutex_unlock(&mutex);
    buffer_free(&lines);
}

static void add_line(const struct client *client, const struct request *request, bool by_script) {
    const char *address = client->address.text;
    int64_t now_us = clock_unix_us();
    buffer_printf(&lines, "+%" PRId64 ".%06" PRId64 " [%d ", now_us / 1000000, now_us % 1000000,
                  client->db_id);
    if (by_script)
        buffer_append(&lines, S("lua]"));
    else if (client->address.is_unix)
        buffer_printf(&lines, "unix:%.*s]", (int)(strlen(address) - strlen(":0")), address);
    else
        buffer_printf(&lines, "%s]", address);

    struct slice *redacted = redaction_of(request);
    for (size_t i = 0; i < request->count; i++) {
        buffer_append_byte(&lines, ' ');
        words_quote(&lines, redacted ? redacted[i] : request->words[i]);
    }
    memory_free(redacted);
    buffer_append(&lines, S("\r\n"));
}

void monitors_before(const struct client *client, const struct request *request) {
    const struct known_command *command = request->command;
    if (!gatherer && !(client->flags & CLIENT_NESTED) &&
        command->row.flags & (CMD_RUNS_SCRIPT | CMD_RUNS_QUEUE))
        gatherer = client;
    if (command->row.flags & CMD_RUNS_SCRIPT)
        add_line(client, request, false); /* Before its commands. */
}

void monitors_after(const struct client *client, const struct request *request, bool by_script) {
    if (!(request->command->row.flags & (CMD_ADMIN | CMD_SKIP_MONITOR)))
        add_line(client, request, by_script);
    if (gatherer == client && !(client->flags & CLIENT_NESTED)) gatherer = NULL;
    if (gatherer != client || lines.size >= GATHER_LIMIT) post_lines();
}

void monitors_remove(struct client *client) {
    if (!(client->flags & CLIENT_MONITOR)) return;
    client->flags &= ~(unsigned)CLIENT_MONITOR;
    mutex_lock(&mutex);
    size_t at = 0;
    while (monitors.items[at] != client) at++;
    monitors.items[at] = monitors.items[--monitors.count];
    if (monitors.count == 0) command_listeners_set(LISTENER_MONITORS, false);
    mutex_unlock(&mutex);
}

static enum status cmd_monitor(struct client *client, struct args *args, struct reply *reply) {
    if (!args->blocker)
        return reply_error(reply, "ERR MONITOR isn't allowed for DENY BLOCKING client");
    if (client->flags & (CLIENT_MONITOR | CLIENT_REPLICA)) return STATUS_OK; /* With no reply. */
    client->flags |= CLIENT_MONITOR;
    client_publish_facts(client); /* Its output limit goes by them. */
    mutex_lock(&mutex);
    VECTOR_PUSH(&monitors, client);
    command_listeners_set(LISTENER_MONITORS, true);
    mutex_unlock(&mutex);
    return reply_ok(reply);
}

// clang-format off
const struct command monitor_commands[] = {
    {"monitor", .run_for_client = cmd_monitor, .arity = 1,
     .flags = CMD_ADMIN | CMD_NO_SCRIPT | CMD_ANY_STATE,
     .summary = "Sends this connection a line for each command that the server runs."},
    {0},
};
// clang-format on
