#include "engine/exec/connect.h"

#include "engine/admission/acl_check.h"
#include "engine/client/client_list.h"
#include "engine/client/limits.h"
#include "engine/client/placement.h"
#include "engine/exec/pipeline.h"

struct client *client_create(struct connection connection) {
    int fd = connection.watch.fd;
    struct client *client = memory_alloc_zeroed(sizeof *client);
    client_init(client, placement_choose());
    client->connection = connection;
    client->connection.watch = (struct watch){.fd = fd, .on_ready = pipeline_on_ready};
    client->reply.try_grow = limits_try_grow_reply;
    client->reply.may_splice = true;
    client->task.run = pipeline_on_task;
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
