#include "engine/client/client.h"

#include "engine/acl/acl_directory.h"

static void assign(struct client *client, struct reactor *reactor) {
    client->reactor = reactor;
    reactor->client_count++;
    PUBLISH_FACT(client, worker_id, reactor->id);
}

void client_init(struct client *client, struct reactor *reactor) {
    client->task_mutex = (struct mutex)MUTEX(RANK_CLIENT_TASK);
    client->inbox.mutex = (struct mutex)MUTEX(RANK_INBOX);
    client->references = 1;
    assign(client, reactor);
}

void client_move(struct client *client, struct reactor *to) {
    struct reactor *from = client->reactor;
    ASSERT(worker_is_current(from->worker) && !client->is_running);
    ASSERT(!link_is_listed(&client->parked_link));
    ASSERT(!link_is_listed(&client->held_link) || client->withheld.term);
    link_remove(&client->held_link);
    loop_watch(from->loop, &client->connection.watch, 0);
    loop_cancel_timer(from->loop, &client->wait.timer);
    link_remove(&client->reactor_link);
    from->client_count--;
    client_retain(client); /* Its new worker may free it as soon as the task is posted. */
    mutex_lock(&client->task_mutex);
    loop_cancel_task(from->loop, &client->task);
    assign(client, to);
    loop_post(to->loop, &client->task);
    mutex_unlock(&client->task_mutex);
    client_release(client);
}

void client_retain(struct client *client) { client->references++; }

void client_release(struct client *client) {
    if (--client->references > 0) return;
    user_release(client->auth.user);
    memory_free(client->wait.details);
    memory_free(client);
}

bool client_needs_password(const struct client *client) {
    return UNLIKELY(!client->auth.is_signed_in) && !(client->flags & CLIENT_REPLAYING) &&
           !directory_admits_anyone();
}

const char *client_user_name(const struct client *client) {
    bool has_user = client->auth.user && !(client->facts.flags & CLIENT_REPLAYING);
    return has_user ? client->auth.user->name.data : "(superuser)";
}

void client_publish_state(struct client *client) {
    PUBLISH_FACT(client, db_id, client->db_id);
    PUBLISH_FACT(client, protocol, client->reply.resp3 ? 3 : 2);
    PUBLISH_FACT(client, flags, client->flags);
    PUBLISH_FACT(client, watches, client->watches.count);
    PUBLISH_FACT(client, queued_commands, client->transaction.requests.count);
    PUBLISH_FACT(client, queued_bytes, client->transaction.bytes);
    PUBLISH_FACT(client, word_bytes, client->wait.details ? memory_size(client->wait.details) : 0);
}

static COLD void publish_splices(struct client *client) {
    const struct splices *splices = &client->reply.splices;
    size_t orphaned = atomic_exchange(&client->facts.wants_orphans_counted, false)
                          ? splices_orphaned_bytes(splices)
                          : MIN((size_t)client->facts.orphaned_size, splices->unsent_bytes);
    PUBLISH_FACT(client, shared_strings, splices->list.count - splices->first);
    PUBLISH_FACT(client, shared_size, splices->unsent_bytes);
    PUBLISH_FACT(client, orphaned_size, orphaned);
}

void client_publish_buffers(struct client *client) {
    PUBLISH_FACT(client, input_size, client->input.size - client->input_done);
    PUBLISH_FACT(client, input_capacity, client->input.capacity);
    PUBLISH_FACT(client, output_size, client_output_size(client));
    PUBLISH_FACT(client, output_capacity, client->reply.bytes.capacity);
    if (UNLIKELY(client->reply.splices.unsent_bytes || client->facts.shared_size))
        publish_splices(client);
}

void client_publish_facts(struct client *client) {
    client_publish_state(client);
    client_publish_buffers(client);
}

void client_wake(struct client *client) {
    mutex_lock(&client->task_mutex);
    loop_post(client->reactor->loop, &client->task);
    mutex_unlock(&client->task_mutex);
}

void client_review_shared_output(struct client *client) {
    if (!client->facts.shared_size) return;
    client->facts.wants_orphans_counted = true;
    client_wake(client);
}

void client_kill(struct client *client) {
    client->killed = true;
    connection_shutdown(&client->connection);
    client_wake(client);
}
