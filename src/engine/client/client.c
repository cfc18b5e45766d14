#include "engine/client/client.h"

#include "engine/admission/acl_check.h"
#include "engine/client/client_list.h"
#include "engine/client/client_memory.h"
#include "engine/client/limits.h"
#include "engine/client/output.h"
#include "engine/exec/pipeline.h"
#include "engine/keywatch/tracking.h"
#include "engine/pubsub/monitors.h"
#include "engine/pubsub/pubsub.h"

static void assign(struct client *client, struct worker *worker) {
    client->worker = worker;
    worker->client_count++;
    PUBLISH_FACT(client, worker_id, worker->id);
}

struct client *client_create(struct connection connection) {
    int fd = connection.watch.fd;
    struct client *client = memory_alloc_zeroed(sizeof *client);
    client->connection = connection;
    client->connection.watch = (struct watch){.fd = fd, .on_ready = pipeline_on_ready};
    client->reply.try_grow = limits_try_grow_reply;
    client->reply.may_splice = true;
    client->references = 1;
    client->task.run = pipeline_on_task;
    assign(client, placement_choose());
    client->facts.last_active_ms = client->created_ms = clock_unix_ms();
    client->address = socket_peer_address(fd);
    client->local_address = socket_own_address(fd);
    client_publish_facts(client);
    return client;
}

void client_adopt(struct connection connection) {
    struct client *client = client_create(connection);
    acl_begin_as_default(client);
    client_list_add(client);
}

void client_free(struct client *client) {
    struct worker *worker = client->worker;
    if (client->link_ops) client->link_ops->end(client);
    wait_abandon(client);
    client_reset(client);
    client_list_remove(client);
    inbox_close(client); /* Now nothing can wake it again. */
    loop_cancel_task(worker->loop, &client->task);
    link_remove(&client->parked_link);
    link_remove(&client->held_link);
    connection_close(&client->connection, worker->loop);
    buffer_free(&client->input);
    buffer_free(&client->reply.bytes);
    splices_free(&client->reply.splices);
    client_memory_forget(client);
    memory_free(client->library_name);
    memory_free(client->library_version);
    client_release(client);
    worker->client_count--;
}

void client_move(struct client *client, struct worker *to) {
    struct worker *from = client->worker;
    loop_watch(from->loop, &client->connection.watch, 0);
    from->client_count--;
    client_retain(client); /* Its new worker may free it as soon as the task is posted. */
    pthread_mutex_lock(&client->task_mutex);
    loop_cancel_task(from->loop, &client->task);
    assign(client, to);
    loop_post(to->loop, &client->task);
    pthread_mutex_unlock(&client->task_mutex);
    client_release(client);
}

void client_retain(struct client *client) { client->references++; }

void client_release(struct client *client) {
    if (--client->references > 0) return;
    user_release(client->auth.user);
    memory_free(client->wait.details);
    memory_free(client);
}

void client_reset(struct client *client) {
    transaction_discard(client);
    pubsub_unsubscribe_all(client);
    tracking_stop(client);
    monitors_remove(client);
    client->db_id = 0;
    client->reply.resp3 = false;
    client->reply_mode = REPLY_ON;
    client->flags &= ~(unsigned)(CLIENT_NO_TOUCH | CLIENT_NO_EVICT);
    client_list_set_label(&client->name, S(""));
}

void client_publish_state(struct client *client) {
    PUBLISH_FACT(client, db_id, client->db_id);
    PUBLISH_FACT(client, protocol, client->reply.resp3 ? 3 : 2);
    PUBLISH_FACT(client, flags, client->flags);
    PUBLISH_FACT(client, watches, client->watches.count);
    PUBLISH_FACT(client, queued_commands, client->transaction.requests.count);
    PUBLISH_FACT(client, queued_bytes, client->transaction.bytes);
}

void client_publish_buffers(struct client *client) {
    PUBLISH_FACT(client, input_size, client->input.size - client->input_done);
    PUBLISH_FACT(client, input_capacity, client->input.capacity);
    PUBLISH_FACT(client, output_size, output_size(client));
    PUBLISH_FACT(client, output_capacity, client->reply.bytes.capacity);
}

void client_publish_facts(struct client *client) {
    client_publish_state(client);
    client_publish_buffers(client);
}

void client_wake(struct client *client) {
    pthread_mutex_lock(&client->task_mutex);
    loop_post(client->worker->loop, &client->task);
    pthread_mutex_unlock(&client->task_mutex);
}

void client_kill(struct client *client) {
    client->killed = true;
    connection_sever(&client->connection);
    client_wake(client);
}
