#include "server/listen/probation.h"

#include "base/clock.h"
#include "engine/admission/acl_check.h"
#include "engine/client/client_list.h"
#include "engine/exec/connect.h"
#include "engine/exec/dispatch.h"
#include "engine/stats/statistics.h"
#include "replication/state/role.h"

enum { MOST_ON_PROBATION = 32, PATIENCE_MS = 500 };

static atomic_size_t count;

size_t probation_count(void) { return count; }
bool probation_has_room(void) { return role_follows_map() && count < MOST_ON_PROBATION; }

static void refuse(struct client *client) {
    statistics_add(ENGINE_REJECTED_CONNECTIONS, 1);
    connection_write(&client->connection, S(TOO_MANY_CLIENTS));
    client_kill(client);
}

static bool run(struct client *client, const struct request *request, struct slice frame) {
    if (request->count && request->command &&
        strcmp(request->command->full_name, "cluster|peer") == 0)
        return dispatch(client, request) != OUTCOME_LATER;
    refuse(client);
    return true;
}

static bool refuse_if_silent(struct client *client) {
    if (!client->killed && !client->heir && clock_unix_ms() - client->created_ms > PATIENCE_MS)
        refuse(client);
    return false;
}

static void end(struct client *client) { count--; }

void probation_adopt(struct connection connection) {
    static struct link_ops ops = {.run = run, .send = refuse_if_silent, .end = end};
    struct client *client = client_create(connection);
    client->link_ops = &ops;
    client->flags |= CLIENT_ON_PROBATION;
    client_publish_facts(client);
    acl_begin_as_default(client);
    count++;
    client_list_add(client);
}
