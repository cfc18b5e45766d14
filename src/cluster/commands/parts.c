#include "cluster/commands/parts.h"

#include "base/clock.h"
#include "cluster/peers/agent.h"
#include "cluster/view/view.h"
#include "engine/admission/gathering.h"
#include "engine/admission/routes.h"
#include "store/locks/locks.h"

static struct agent agent;

/* Messages */

static enum resp_result parse(struct resp_parser *parser, struct slice *input,
                              slice_vector *words) {
    words->count = 0;
    if (!input->size) return RESP_INCOMPLETE;
    return input->data[0] == '*' ? resp_parse(parser, input, words, NULL) : RESP_MALFORMED;
}

bool message_parse(struct slice message, slice_vector *words) {
    return parse(&(struct resp_parser){INT64_MAX}, &message, words) == RESP_COMPLETE;
}

bool message_receive(struct exchange *exchange, slice_vector *words) {
    struct resp_parser parser = {INT64_MAX};
    for (;;) {
        struct slice input = exchange_input(exchange), rest = input;
        enum resp_result result = parse(&parser, &rest, words);
        if (result == RESP_COMPLETE) exchange_take(exchange, input.size - rest.size);
        if (result != RESP_INCOMPLETE) return result == RESP_COMPLETE;
        if (!exchange_receive(exchange)) return false;
    }
}

/* Answering */

static const struct known_command *query_in(const slice_vector *request, int64_t *db_id) {
    if (request->count < 2 || !number_parse_int(request->items[0], db_id)) return NULL;
    const struct known_command *command = registry_find(request->items[1]);
    bool is_sound = command && command->row.gathering && *db_id >= 0 && *db_id < database_count() &&
                    command_arity_allows(command, request->count - 1);
    return is_sound ? command : NULL;
}

void parts_answer(struct db *db, const slice_vector *request, struct buffer *message) {
    int64_t db_id = 0;
    const struct known_command *command = query_in(request, &db_id);
    struct args args = {.words = request->items + 1, .count = request->count - 1, .next = 1};
    struct slot_set slots = {0};
    struct buffer part = {0};
    if (command) {
        args.command = command->full_name;
        db_take_token(db);
        db_lock_all(db);
        db_set_time(db, clock_unix_ms());
        db_set_policy(db, (struct db_policy){EXPIRY_HIDE});
        db_select(db, (int)db_id);
        slots = routes_slots_written_here();
        command->row.gathering->give_part(db, &args, &slots, &part);
        db_unlock(db);
    } else {
        args_fail(&args, "ERR another master does not know this query or database");
    }
    struct slice words[PART_WORDS] = {
        [PART_ERROR] = args.error ? slice_of(args_error_text(&args)) : S(""),
        [PART_SLOTS] = {(const char *)&slots, sizeof slots},
        [PART_BODY] = buffer_slice(&part),
    };
    resp_write_command(message, words, PART_WORDS);
    buffer_free(&part);
}

/* Links from other nodes */

struct asker {
    struct task arrival;
    struct watch watch;
    struct exchange *exchange;
    struct link link;
};

static struct link askers = LINK_LIST(askers); /* So that a leak checker sees their owner. */

static void drop(struct asker *asker) {
    loop_watch(agent.loop, &asker->watch, 0);
    link_remove(&asker->link);
    exchange_close(asker->exchange);
    memory_free(asker);
}

static void serve(struct watch *watch, unsigned events) {
    struct asker *asker = CONTAINER_OF(watch, struct asker, watch);
    slice_vector request = {0};
    struct buffer message = {0};
    if (message_receive(asker->exchange, &request)) parts_answer(agent.db, &request, &message);
    if (!message.size || !exchange_send(asker->exchange, buffer_slice(&message))) drop(asker);
    VECTOR_FREE(&request);
    buffer_free(&message);
}

static void welcome(struct task *task) {
    struct asker *asker = CONTAINER_OF(task, struct asker, arrival);
    link_append(&askers, &asker->link);
    if (!meeting_say(asker->exchange, S("OK")) ||
        !loop_watch(agent.loop, &asker->watch, WATCH_READ))
        drop(asker);
}

void parts_adopt(struct connection connection, struct id caller) {
    struct asker *asker = NEW(struct asker, {welcome}, {connection.watch.fd, serve},
                              exchange_adopt(connection, MEETING_PATIENCE_MS));
    loop_post(agent.loop, &asker->arrival);
}

void parts_prepare(void) { agent_prepare(&agent); }
void parts_start(void) { agent_start(&agent, "cluster-parts"); }
