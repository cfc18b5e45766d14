#include "engine/exec/call.h"

#include "engine/admission/routing.h"
#include "engine/client/client_list.h"
#include "engine/exec/optimism.h"
#include "engine/keywatch/tracking.h"
#include "engine/pubsub/monitors.h"
#include "engine/stats/command_listeners.h"
#include "engine/stats/command_log.h"
#include "engine/stats/hot_keys.h"
#include "engine/stats/slot_stats.h"
#include "engine/stats/slowlog.h"
#include "engine/stats/statistics.h"
#include "store/changelog/effects.h"
#include "store/optimistic.h"

static _Thread_local const struct known_command *running; /* The innermost. */

const struct known_command *call_running_command(void) { return running; }

static void reply_misuse(const struct args *args, struct reply *reply) {
    struct buffer name = {0};
    buffer_append_upper(&name, (struct slice){args->command, strcspn(args->command, "|")});
    reply_error(reply,
                "ERR unknown subcommand or wrong number of arguments for '%.*s'. Try %s HELP.",
                SLICE_ARGS(args->words[1]), buffer_text(&name));
    buffer_free(&name);
}

/* A returned error replaces whatever the handler had begun to write. */
static COLD void reply_status(enum status status, const struct args *args, struct reply *reply,
                              size_t mark) {
    if (status == STATUS_FAILED || status == STATUS_RELAYED) return;
    reply_rewind(reply, mark);
    if (status == ERR_ARITY)
        reply_error(reply, ARITY_ERROR, args->command);
    else if (status == ERR_SUBCOMMAND)
        reply_misuse(args, reply);
    else
        reply_error(reply, "%s", status == ERR_ARGUMENTS ? args->message : status_text(status));
}

/* The message is left unset: clearing it would cost as much as a GET. */
static void start_args(struct args *args, const struct request *request) {
    args->command = request->command->full_name;
    args->words = request->words;
    args->count = request->count;
    args->next = request->command->parent ? 2 : 1;
    args->caller = args->blocker = NULL;
    args->is_second_run = false;
    args->error = STATUS_OK;
}

/* In a checked build, a handler that writes outside its plan's written shards stops the server. */
static void restrict_writes(struct db *db, const struct request *request) {
    static _Thread_local struct shard_set writable;
    if (!IS_CHECKED) return;
    struct plan plan = {0};
    plan_make(&plan, request);
    plan_look_further(&plan, db, db_selected(db));
    writable = plan.written_shards;
    db_restrict_writes(db, plan.needs_token ? NULL : &writable);
    plan_free(&plan);
}

static bool is_error(const struct reply *reply, size_t mark) {
    return slice_starts_with(slice_skip(buffer_slice(&reply->bytes), mark), S("-"));
}

static void conclude(struct db *db, const struct request *request, enum status status,
                     const struct args *args, struct reply *reply, size_t mark) {
    db_command_ended(db, request->words, request->count);
    if (IS_CHECKED) db_restrict_writes(db, NULL);
    if (UNLIKELY(status != STATUS_OK)) reply_status(status, args, reply, mark);
    ASSERT(reply->is_cut || is_error(reply, mark) == (status != STATUS_OK));
    if (LIKELY(status == STATUS_OK)) return;
    if (status == STATUS_RELAYED)
        statistics_count_relayed_failure(request->command);
    else
        statistics_count_failure(request->command, reply, mark);
}

static bool is_in_script(const struct client *client) {
    return client->flags & CLIENT_NESTED && running && running->row.flags & CMD_RUNS_SCRIPT;
}

/* `client` is NULL for a script's command. One that was blocked belongs to another thread. */
static void note_slow_call(const struct client *client, const struct request *request,
                           int64_t ticks) {
    char *name = client ? client_list_copy_name(client) : NULL;
    slowlog_note(request, ticks, client ? client->address.text : "", name ? name : "");
    memory_free(name);
}

void call_note_large(const struct client *client, const struct request *request,
                     enum command_log log, size_t size) {
    if (!request->count || !request->command || client->flags & CLIENT_REPLAYING) return;
    char *name = client_list_copy_name(client);
    command_log_add(log, request, (int64_t)size, client->address.text, name ? name : "");
    memory_free(name);
}

static void note_slot(struct client *client, const struct request *request, int64_t ticks,
                      size_t reply_size) {
    int slot = client->flags & CLIENT_REPLAYING ? NO_SLOT : routing_slot_of(client, request);
    if (slot != NO_SLOT)
        slot_stats_note((unsigned)slot, ticks, resp_command_size(request->words, request->count),
                        reply_size);
}

/* Tells those who wanted to hear of a command that has ended. */
static COLD void announce(struct client *client, const struct request *request, unsigned listeners,
                          int64_t ticks, size_t reply_size) {
    bool by_script = is_in_script(client);
    if (slowlog_is_slow(ticks) && !(client->flags & CLIENT_BLOCKED))
        note_slow_call(by_script ? NULL : client, request, ticks);
    if (command_log_is_large(LARGE_REPLIES, reply_size) && !by_script)
        call_note_large(client, request, LARGE_REPLIES, reply_size);
    if (listeners & LISTENER_MONITORS) monitors_after(client, request, by_script);
    if (listeners & LISTENER_HOT_KEYS && !by_script) hot_keys_note(request, ticks, reply_size);
    if (listeners & LISTENER_SLOT_STATS && !by_script)
        note_slot(client, request, ticks, reply_size);
    client->worker->ticks = clock_ticks(); /* The next command is not to pay for this. */
}

/* An optimistic script ends here. One of its commands that has failed or was slow must be counted
 * or logged, for which the script settles. Returns false if the script is doomed. */
static NOT_INLINE bool survives(struct client *client, const struct known_command *command,
                                enum status status, int64_t ticks) {
    if (command->row.flags & CMD_RUNS_SCRIPT) return optimism_end(client);
    struct db *db = client_db(client);
    return status == STATUS_OK && !slowlog_is_slow(ticks) ? !db_is_doomed(db) : db_settle(db);
}

static COLD enum status abandon(struct db *db, struct reply *reply, size_t mark) {
    reply_rewind(reply, mark);
    if (IS_CHECKED) db_restrict_writes(db, NULL);
    return STATUS_DOOMED;
}

enum status call(struct client *client, const struct request *request, struct reply *reply) {
    const struct known_command *command = request->command;
    struct worker *worker = client->worker;
    struct db *db = worker->db;
    struct args args;
    start_args(&args, request);
    args.caller = client;
    if (!(client->flags & (CLIENT_NESTED | CLIENT_REPLAYING))) args.blocker = client;

    size_t mark = reply_mark(reply), size_before = reply_size(reply);
    int64_t start = worker->ticks;
    unsigned listeners = command_listeners();
    if (UNLIKELY(listeners) && !db_settle(db)) {
        survives(client, command, STATUS_DOOMED, 0);
        return STATUS_DOOMED;
    }
    const struct known_command *outer = running;
    running = command;
    if (UNLIKELY(listeners & LISTENER_MONITORS)) monitors_before(client, request);
    db_select(db, client->db_id);
    restrict_writes(db, request);
    client->ran_flags |= command->row.flags;
    enum status status;
    if (LIKELY(command->row.run)) {
        status = command->row.run(db, &args, reply);
        client->db_id = db_selected(db);
    } else {
        status = command->row.run_for_client(client, &args, reply);
    }
    worker->ticks = clock_ticks();
    int64_t ticks = MAX(worker->ticks - start, 0);
    running = outer;
    if (UNLIKELY(db_is_optimistic(db)) && !survives(client, command, status, ticks))
        return abandon(db, reply, mark);
    conclude(db, request, status, &args, reply, mark);
    if (UNLIKELY(db_is_optimistic(db))) {
        optimism_hold_call(client, command, ticks);
        return status;
    }
    if (UNLIKELY(status != STATUS_OK) && client->link_ops && client->link_ops->note_failure)
        client->link_ops->note_failure(client, request,
                                       slice_skip(buffer_slice(&reply->bytes), mark));
    if (UNLIKELY(client->flags & CLIENT_TRACKING)) tracking_note_reads(client, request);
    if (LIKELY(!(client->flags & CLIENT_BLOCKED))) statistics_count_call(command, ticks);
    size_t size = reply_size(reply) - size_before;
    if (UNLIKELY(listeners || slowlog_is_slow(ticks) || command_log_is_large(LARGE_REPLIES, size)))
        announce(client, request, listeners, ticks, size);
    tally_add(&client->facts.commands, 1);
    return status;
}

enum status call_nested(struct client *client, const struct request *request, struct reply *reply) {
    unsigned was_nested = client->flags & CLIENT_NESTED;
    client->flags |= CLIENT_NESTED;
    if (is_in_script(client)) client->worker->ticks = clock_ticks(); /* Leaves out Lua's time. */
    enum status status = call(client, request, reply);
    client->flags = (client->flags & ~(unsigned)CLIENT_NESTED) | was_nested;
    return status;
}

/* Runs a command on a thread that is not its client's. `*ticks` goes from its start to its end. */
static enum status call_elsewhere(struct db *db, const struct client *client,
                                  const struct request *request, struct args *args,
                                  struct reply *reply, int64_t *ticks) {
    const struct known_command *outer = running;
    running = request->command;
    restrict_writes(db, request);
    enum status status = request->command->row.run(db, args, reply);
    conclude(db, request, status, args, reply, 0);
    running = outer;
    int64_t start = *ticks;
    *ticks = clock_ticks();
    if (slowlog_is_slow(*ticks - start)) note_slow_call(client, request, *ticks - start);
    return status;
}

int64_t call_again(struct db *db, const struct client *client, const struct request *request,
                   struct reply *reply) {
    struct args args;
    start_args(&args, request);
    args.is_second_run = true;
    int64_t start = clock_ticks(), end = start;
    call_elsewhere(db, client, request, &args, reply, &end);
    return end - start;
}

enum status call_as_deputy(struct db *deputy, struct client *client, const struct request *request,
                           struct reply *reply, int64_t *ticks) {
    struct args args;
    start_args(&args, request);
    args.caller = client;
    db_set_lone_key(deputy, request->lone_key, request->hint);
    int64_t start = *ticks;
    enum status status = call_elsewhere(deputy, client, request, &args, reply, ticks);
    statistics_count_call(request->command, MAX(*ticks - start, 0));
    return status;
}
