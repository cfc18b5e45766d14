#include "engine/client/client_list.h"

#include "structures/tables/table.h"
#include "sync/mutex.h"

static struct slice id_as_key(const uint64_t *id) { return (struct slice){(char *)id, sizeof *id}; }
static struct slice key_of(const void *client) { return id_as_key(&((struct client *)client)->id); }
static const struct table_traits traits = {.key_of = key_of};

static struct mutex mutex = MUTEX(RANK_CLIENT_LIST);
static struct link clients = LINK_LIST(clients);
static struct table *by_id;
static uint64_t last_id;
static atomic_size_t client_count;

void client_list_add(struct client *client) {
    mutex_lock(&mutex);
    client->id = ++last_id;
    link_append(&clients, &client->list_link);
    if (!by_id) by_id = table_create(&traits);
    table_add(by_id, client, hash_of(key_of(client)));
    client_count++;
    /* Under the lock, or it could be freed first. Watching it from here spares its first command
     * a turn of the loop, in which a later one on another connection could pass it. */
    loop_offer_watch(client->reactor->loop, &client->connection.watch,
                     connection_events_for(&client->connection, WATCH_READ));
    client_wake(client);
    mutex_unlock(&mutex);
}

void client_list_remove(struct client *client) {
    mutex_lock(&mutex);
    link_remove(&client->list_link);
    table_remove(by_id, client, hash_of(key_of(client)));
    client_count--;
    mutex_unlock(&mutex);
}

size_t client_list_count(void) { return client_count; }

void client_list_each(client_visitor *visit, void *context) {
    mutex_lock(&mutex);
    LINK_EACH (struct client, client, &clients, list_link)
        if (!client->killed) visit(client, context);
    mutex_unlock(&mutex);
}

bool client_list_visit(uint64_t id, client_visitor *visit, void *context) {
    mutex_lock(&mutex);
    struct client *client =
        by_id ? table_get(by_id, id_as_key(&id), hash_of(id_as_key(&id))) : NULL;
    bool found = client && !client->killed;
    if (found) visit(client, context);
    mutex_unlock(&mutex);
    return found;
}

char *client_list_copy_name(const struct client *client) {
    mutex_lock(&mutex);
    char *name = client->name ? memory_copy_text(slice_of(client->name)) : NULL;
    mutex_unlock(&mutex);
    return name;
}

void client_list_set_label(char **label, struct slice text) {
    char *old = *label, *copy = text.size ? memory_copy_text(text) : NULL;
    if (!old && !copy) return;
    mutex_lock(&mutex);
    *label = copy;
    mutex_unlock(&mutex);
    memory_free(old);
}

struct user *client_list_set_user(struct client *client, struct user *user) {
    mutex_lock(&mutex);
    struct user *former = client->auth.user;
    client->auth.user = user;
    mutex_unlock(&mutex);
    return former;
}
