#include "engine/client/client_description.h"

#include <inttypes.h>

#include "engine/client/client_list.h"
#include "engine/client/client_wait.h"

static int64_t age_seconds(int64_t then_ms) { return MAX(clock_unix_ms() - then_ms, 0) / 1000; }

int64_t client_age_seconds(const struct client *client) { return age_seconds(client->created_ms); }

int64_t client_idle_seconds(const struct client *client) {
    return age_seconds(client->facts.last_active_ms);
}

struct letters client_flag_letters(const struct client *client) {
    int64_t flags = client->facts.flags;
    unsigned tracking = client->tracking.mode;
    const struct {
        bool is_set;
        char letter;
    } letters[] = {
        {flags & CLIENT_MONITOR, 'O'},
        {flags & CLIENT_REPLICA, 'S'},
        {flags & CLIENT_MASTER, 'M'},
        {flags & CLIENT_SUBSCRIBED, 'P'},
        {flags & CLIENT_IN_MULTI, 'x'},
        {wait_is_open(client), 'b'},
        {tracking & TRACKING_ON, 't'},
        {tracking & TRACKING_REDIRECT_BROKEN, 'R'},
        {tracking & TRACKING_BROADCAST, 'B'},
        {client->watch_broken, 'd'},
        {flags & CLIENT_CLOSING, 'c'},
        {client->address.is_unix, 'U'},
        {flags & CLIENT_NO_EVICT, 'e'},
        {flags & CLIENT_NO_TOUCH, 'T'},
        {flags & CLIENT_READS_FROM_REPLICA, 'r'},
        {flags & CLIENT_IMPORT_SOURCE, 'I'},
    };
    struct letters set = {"N"};
    _Static_assert(COUNT_OF(letters) < sizeof set.text, "a client could have every flag");
    for (size_t i = 0, count = 0; i < COUNT_OF(letters); i++)
        if (letters[i].is_set) set.text[count++] = letters[i].letter;
    return set;
}

struct letters client_capability_letters(const struct client *client) {
    return (struct letters){{client->facts.flags & CLIENT_FOLLOWS_REDIRECTS ? 'r' : '\0'}};
}

static void describe_number(struct buffer *out, const char *name, int64_t value) {
    buffer_printf(out, " %s=%" PRId64, name, value);
}

static void describe_text(struct buffer *out, const char *name, const char *text) {
    buffer_printf(out, " %s=%s", name, text ? text : "");
}

static void describe_input(struct buffer *out, const struct client_facts *facts) {
    int64_t kept = facts->input_size, running = facts->running_input, size = MAX(kept, running);
    describe_number(out, "qbuf", size);
    describe_number(out, "qbuf-free", MAX(facts->input_capacity - size, 0));
    describe_number(out, "argv-mem", facts->word_bytes);
    describe_number(out, "multi-mem", facts->queued_bytes);
}

/* Output is one buffer, and a list of the large strings that it shares with their keys. */
static void describe_output(struct buffer *out, const struct client_facts *facts) {
    int64_t size = facts->output_size, shared = facts->shared_size;
    describe_number(out, "rbs", facts->output_capacity);
    describe_number(out, "rbp", facts->output_peak);
    describe_number(out, "obl", MAX(size - shared, 0));
    describe_number(out, "oll", facts->shared_strings);
    describe_number(out, "omem", size);
    describe_number(out, "omem-shared", shared);
    describe_number(out, "omem-unshared", facts->orphaned_size);
}

void client_describe(const struct client *client, struct buffer *out) {
    const struct client_facts *facts = &client->facts;
    const struct known_command *command = facts->last_command;
    buffer_printf(out, "id=%" PRIu64, client->id);
    describe_text(out, "addr", client->address.text);
    describe_text(out, "laddr", client->local_address.text);
    describe_number(out, "fd", client->connection.watch.fd);
    describe_text(out, "name", client->name);
    describe_number(out, "age", client_age_seconds(client));
    describe_number(out, "idle", client_idle_seconds(client));
    describe_text(out, "flags", client_flag_letters(client).text);
    describe_number(out, "db", facts->db_id);
    describe_number(out, "sub", facts->subscriptions[TOPIC_CHANNEL]);
    describe_number(out, "psub", facts->subscriptions[TOPIC_PATTERN]);
    describe_number(out, "ssub", facts->subscriptions[TOPIC_SHARD_CHANNEL]);
    describe_number(out, "multi", facts->flags & CLIENT_IN_MULTI ? facts->queued_commands : -1);
    describe_number(out, "watch", facts->watches);
    describe_input(out, facts);
    describe_output(out, facts);
    describe_number(out, "tot-mem", facts->memory);
    describe_text(out, "events", facts->output_size ? "rw" : "r");
    describe_text(out, "cmd", command ? command->full_name : "NULL");
    describe_text(out, "user", client_user_name(client));
    describe_number(out, "redir", client_redirection(client));
    describe_number(out, "resp", facts->protocol);
    describe_text(out, "lib-name", client->library_name);
    describe_text(out, "lib-ver", client->library_version);
    describe_number(out, "io-thread", facts->worker_id);
    describe_number(out, "tot-net-in", facts->bytes_in);
    describe_number(out, "tot-net-out", facts->bytes_out);
    describe_number(out, "tot-cmds", facts->commands);
    describe_number(out, "read-events", facts->reads);
    describe_number(out, "avg-pipeline-len-sum", facts->batched_requests);
    describe_number(out, "avg-pipeline-len-cnt", facts->batches);
    /* Some of Redis's clients refuse a field that they do not know, and they never send CAPA. */
    struct letters capabilities = client_capability_letters(client);
    if (*capabilities.text) describe_text(out, "capa", capabilities.text);
}

static void describe_visited(struct client *client, void *out) { client_describe(client, out); }

void client_describe_by_id(uint64_t id, struct buffer *out) {
    client_list_visit(id, describe_visited, out);
}
