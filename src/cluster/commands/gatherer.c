#include "cluster/commands/gatherer.h"

#include <unistd.h>

#include "base/clock.h"
#include "cluster/commands/parts.h"
#include "cluster/peers/agent.h"
#include "cluster/peers/peers.h"
#include "cluster/view/view.h"
#include "engine/admission/gathering.h"
#include "engine/client/client_wait.h"
#include "engine/stats/statistics.h"

enum { RETRY_US = 5000 };

static struct agent agent;

/* Links, which last from one query to the next */

struct master {
    struct id id;
    struct exchange *exchange;
    bool is_asked;
};

static VECTOR(struct master) masters;

static void hang_up_on_all(void) {
    for (size_t i = 0; i < masters.count; i++) exchange_close(masters.items[i].exchange);
    VECTOR_FREE(&masters);
}

static struct master *link_to(const struct cluster_map *map, const struct node *node,
                              struct buffer *error) {
    for (size_t i = 0; i < masters.count; i++)
        if (id_equal(masters.items[i].id, node->id)) return &masters.items[i];
    struct exchange *exchange = meeting_call(map, node, "GATHER", slice_of(node->id.text), error);
    if (!exchange) return NULL;
    VECTOR_PUSH(&masters, (struct master){node->id, exchange});
    return meeting_hear(exchange, NULL, error) ? &masters.items[masters.count - 1] : NULL;
}

/* One round of asking */

struct query {
    struct task task;
    struct client *client;
    const struct known_command *command;
    struct key_rights rights;
    struct buffer request;
    int64_t sent_ms;
};

struct round {
    struct buffer own_message;
    slice_vector parts;
    struct slot_set missing;
    struct slice refusal;  /* A master's error for the query itself. */
    struct buffer trouble; /* Why a master was not heard. */
};

static void take_part(struct round *round, bool is_heard, const slice_vector *words) {
    struct slot_set slots;
    if (!is_heard || words->count < PART_WORDS || words->items[PART_SLOTS].size != sizeof slots) {
        buffer_append(&round->trouble, S("it does not answer"));
        return;
    }
    memcpy(&slots, words->items[PART_SLOTS].data, sizeof slots);
    slot_set_remove_all(&round->missing, &slots);
    if (words->items[PART_ERROR].size) round->refusal = words->items[PART_ERROR];
    VECTOR_PUSH(&round->parts, words->items[PART_BODY]);
}

/* A master without slots may be importing one key by key, but is not worth failing for. */
static bool is_worth_asking(const struct group *group) {
    if (!slot_set_is_empty(&group->slots)) return true;
    struct peer_status status = peer_status(group->master);
    return status.is_connected && status.health == HEALTHY && !status.is_loading;
}

static void ask_others(const struct cluster_map *map, struct slice request, struct round *round) {
    EACH_GROUP (group, map) {
        const struct node *node = node_named(map, group->master);
        if (!node || is_me(map, node->id) || !is_worth_asking(group)) continue;
        struct master *master = link_to(map, node, &round->trouble);
        if (!master) return;
        master->is_asked = true;
        exchange_send(master->exchange, request);
    }
}

/* The others work on their parts while this node works on its own. */
static struct round run_round(const struct query *query) {
    struct slice request = buffer_slice(&query->request);
    const struct cluster_map *map = view_acquire();
    struct round round = {.missing = assigned_slots(map)};
    ask_others(map, request, &round);
    slice_vector words = {0};
    if (i_am_master(map) && !round.trouble.size && message_parse(request, &words)) {
        parts_answer(agent.db, &words, &round.own_message);
        take_part(&round, message_parse(buffer_slice(&round.own_message), &words), &words);
    }
    cluster_map_release(map);
    for (size_t i = 0; i < masters.count && !round.trouble.size; i++) {
        struct master *master = &masters.items[i];
        if (master->is_asked) take_part(&round, message_receive(master->exchange, &words), &words);
        master->is_asked = false;
    }
    VECTOR_FREE(&words);
    return round;
}

static void end_round(struct round *round) {
    if (round->trouble.size) hang_up_on_all();
    buffer_free(&round->own_message);
    buffer_free(&round->trouble);
    VECTOR_FREE(&round->parts);
}

/* Answering */

static bool is_error(const struct reply *reply) { return reply->bytes.data[0] == '-'; }

static void reply_with_parts(struct query *query, const struct round *round, struct reply *reply) {
    slice_vector words = {0};
    REQUIRE(message_parse(buffer_slice(&query->request), &words));
    struct args args = {query->command->full_name, words.items + 1, words.count - 1, .next = 1};
    query->command->row.gathering->reply_with_parts(&args, &query->rights, &round->parts, reply);
    if (args.error) reply_error(reply, "%s", args_error_text(&args));
    VECTOR_FREE(&words);
}

/* It asks again while slots are changing hands, and once more if an old link has failed. When a
 * query runs out of time, so do those that were waiting behind it. */
static void answer(struct query *query, struct reply *reply) {
    static int64_t timed_out_ms = INT64_MIN;
    int64_t deadline_ms = clock_steady_ms() + MEETING_PATIENCE_MS;
    while (!reply_size(reply) && query->sent_ms > timed_out_ms && clock_steady_ms() < deadline_ms) {
        bool had_links = masters.count;
        struct round round = run_round(query);
        if (round.trouble.size) {
            if (!had_links)
                reply_error(reply, "CLUSTERDOWN A master cannot be asked: %s",
                            buffer_text(&round.trouble));
        } else if (round.refusal.size) {
            reply_error(reply, "%.*s", SLICE_ARGS(round.refusal));
        } else if (slot_set_is_empty(&round.missing)) {
            reply_with_parts(query, &round, reply);
        } else {
            usleep(RETRY_US);
        }
        end_round(&round);
    }
    if (!reply_size(reply)) reply_error(reply, "TRYAGAIN Not every slot's master answered in time");
    if (is_error(reply) && clock_steady_ms() >= deadline_ms) timed_out_ms = clock_steady_ms();
}

static void run_query(struct task *task) {
    struct query *query = CONTAINER_OF(task, struct query, task);
    struct reply reply = {.resp3 = query->client->wait.resp3};
    answer(query, &reply);
    if (is_error(&reply)) statistics_count_failure(query->command, &reply, 0);
    wait_answer(query->client, &reply);
    key_rights_free(&query->rights);
    buffer_free(&query->request);
    memory_free(query);
}

/* The request has the command's own name, whatever it was renamed to here. */
static void send_query(struct args *args) {
    struct query *query =
        NEW(struct query, {run_query}, args->blocker, registry_find_full(slice_of(args->command)),
            key_rights_of(args), .sent_ms = clock_steady_ms());
    resp_write_header(&query->request, '*', 1 + (int64_t)args->count);
    resp_write_bulk(&query->request, INT_SLICE(args->blocker->db_id));
    resp_write_bulk(&query->request, slice_of(args->command));
    for (size_t i = 1; i < args->count; i++) resp_write_bulk(&query->request, args->words[i]);
    wait_begin_claimed(args->blocker);
    loop_post(agent.loop, &query->task);
}

void gatherer_prepare(void) {
    agent_prepare(&agent);
    gathering_set_sender(send_query);
}

void gatherer_start(void) { agent_start(&agent, "cluster-gather"); }
