#include "cluster/commands/errands.h"

#include "cluster/map/slot_text.h"
#include "cluster/peers/agent.h"
#include "cluster/view/nodes_file.h"
#include "commands/common/replay.h"
#include "engine/client/client_wait.h"
#include "engine/exec/call.h"

enum { SHOWN_NAME = 128 };

static struct agent agent;

struct errand {
    struct task task;
    struct client *client;
    struct request request;
};

void errands_start(void) {
    agent_prepare(&agent);
    agent_start(&agent, "cluster-admin");
}

static void run_errand(struct task *task) {
    struct errand *errand = CONTAINER_OF(task, struct errand, task);
    struct reply reply = {.resp3 = errand->client->wait.resp3};
    call_again(agent.db, errand->client, &errand->request, &reply);
    wait_answer(errand->client, &reply);
    memory_free((void *)errand->request.words);
    memory_free(errand);
}

bool errand_is_here(const struct args *args) { return keys_have_slots && !args->blocker; }

enum status errand_send(struct args *args, struct reply *reply) {
    return keys_have_slots ? errand_post(args) : reply_no_cluster(args, reply);
}

enum status errand_post(struct args *args) {
    struct request request = {words_copy(args->words, args->count), args->count,
                              registry_find_full(slice_of(args->command))};
    wait_begin_claimed(args->blocker);
    loop_post(agent.loop, &NEW(struct errand, {run_errand}, args->blocker, request)->task);
    return STATUS_OK;
}

/* Replies */

enum status reply_no_cluster(const struct args *args, struct reply *reply) {
    return args_are_replayed(args)
               ? reply_ok(reply)
               : reply_error(reply, "ERR This instance has cluster support disabled");
}

enum status reply_outcome(struct reply *reply, struct buffer *error) {
    enum status status =
        error->size ? reply_error(reply, "ERR %s", buffer_text(error)) : reply_ok(reply);
    buffer_free(error);
    return status;
}

enum status reply_change(struct db *db, struct reply *reply, map_editor *edit, void *context) {
    struct buffer error = {0};
    change_map(db, edit, context, &error);
    return reply_outcome(reply, &error);
}

enum status reply_saved(struct reply *reply, int failure) {
    struct buffer error = {0};
    nodes_file_excuses(failure, &error);
    return reply_outcome(reply, &error);
}

/* Arguments */

unsigned args_slot(struct args *args) {
    unsigned slot;
    if (!slot_parse(args_next(args), &slot)) args_fail(args, "ERR Invalid or out of range slot");
    return slot;
}

void args_slot_range(struct args *args, struct slot_set *slots) {
    unsigned first = args_slot(args), last = args_slot(args),
             repeated = slot_set_next(slots, first);
    if (first > last)
        args_fail(args, "ERR start slot number %u is greater than end slot number %u", first, last);
    if (repeated <= last) args_fail(args, "ERR Slot %u specified multiple times", repeated);
    slot_set_add_range(slots, (struct slot_range){first, last});
}

struct node *node_or_error(const struct cluster_map *map, struct slice name, const char *complaint,
                           struct buffer *error) {
    struct id id;
    struct node *node = id_read(name, &id) ? node_named(map, id) : NULL;
    if (!node) buffer_printf(error, "%s %.*s", complaint, SLICE_ARGS(slice_head(name, SHOWN_NAME)));
    return node;
}
