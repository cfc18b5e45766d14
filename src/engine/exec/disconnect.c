#include "engine/exec/disconnect.h"

#include "engine/client/client_list.h"
#include "engine/client/client_memory.h"
#include "engine/client/client_wait.h"
#include "engine/client/inbox.h"
#include "engine/exec/transaction.h"
#include "engine/keywatch/tracking.h"
#include "engine/pubsub/monitors.h"
#include "engine/pubsub/pubsub.h"

void client_reset(struct client *client) {
    ASSERT_SERVES(client);
    transaction_discard(client);
    pubsub_unsubscribe_all(client);
    tracking_stop(client);
    monitors_remove(client);
    client->db_id = 0;
    client->reply.resp3 = false;
    client->reply_mode = REPLY_ON;
    client->flags &= ~(unsigned)(CLIENT_NO_TOUCH | CLIENT_NO_EVICT | CLIENT_READS_FROM_REPLICA |
                                 CLIENT_IMPORT_SOURCE | CLIENT_WANTS_DEBUGGER | CLIENT_ASKING);
    client_list_set_label(&client->name, S(""));
}

static void end_connection(struct client *client) {
    if (!client->heir) {
        connection_close(&client->connection, client->reactor->loop);
        return;
    }
    loop_watch(client->reactor->loop, &client->connection.watch, 0);
    client->heir->inherit(client->heir, client->connection);
}

void client_free(struct client *client) {
    struct reactor *reactor = client->reactor;
    if (client->link_ops) client->link_ops->end(client);
    inbox_end_burst(client);
    wait_abandon(client);
    client_reset(client);
    client_list_remove(client);
    inbox_close(client); /* Now nothing can wake it again. */
    loop_cancel_task(reactor->loop, &client->task);
    link_remove(&client->reactor_link);
    link_remove(&client->parked_link);
    link_remove(&client->held_link);
    end_connection(client);
    buffer_free(&client->input);
    buffer_free(&client->reply.bytes);
    splices_free(&client->reply.splices);
    client_memory_forget(client);
    memory_free(client->library_name);
    memory_free(client->library_version);
    client_release(client);
    reactor->client_count--;
}
