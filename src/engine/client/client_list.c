#include "engine/client/client_list.h"

#include <pthread.h>

#include "structures/tables/table.h"

static struct slice id_as_key(const uint64_t *id) { return (struct slice){(char *)id, sizeof *id}; }
static struct slice key_of(const void *client) { return id_as_key(&((struct client *)client)->id); }
static const struct table_traits traits = {.key_of = key_of};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct link clients = LINK_LIST(clients);
static struct table *by_id;
static uint64_t last_id;
static atomic_size_t client_count;

void client_list_add(struct client *client) {
    pthread_mutex_lock(&mutex);
    client->id = ++last_id;
    link_append(&clients, &client->list_link);
    if (!by_id) by_id = table_create(&traits);
    table_add(by_id, client, hash_of(key_of(client)));
    client_count++;
    client_wake(client); /* Under the lock, or a kill could free it first. */
    pthread_mutex_unlock(&mutex);
}

void client_list_remove(struct client *client) {
    pthread_mutex_lock(&mutex);
    link_remove(&client->list_link);
    table_remove(by_id, client, hash_of(key_of(client)));
    client_count--;
    pthread_mutex_unlock(&mutex);
}

size_t client_list_count(void) { return client_count; }

void client_list_each(client_visitor *visit, void *context) {
    pthread_mutex_lock(&mutex);
    LINK_EACH (struct client, client, &clients, list_link)
        if (!client->killed) visit(client, context);
    pthread_mutex_unlock(&mutex);
}

bool client_list_visit(uint64_t id, client_visitor *visit, void *context) {
    pthread_mutex_lock(&mutex);
    struct client *client =
        by_id ? table_get(by_id, id_as_key(&id), hash_of(id_as_key(&id))) : NULL;
    bool found = client && !client->killed;
    if (found) visit(client, context);
    pthread_mutex_unlock(&mutex);
    return found;
}

void client_list_set_label(char **label, struct slice text) {
    char *old = *label, *copy = text.size ? memory_copy_text(text) : NULL;
    if (!old && !copy) return;
    pthread_mutex_lock(&mutex);
    *label = copy;
    pthread_mutex_unlock(&mutex);
    memory_free(old);
}

struct user *client_list_set_user(struct client *client, struct user *user) {
    pthread_mutex_lock(&mutex);
    struct user *former = client->auth.user;
    client->auth.user = user;
    pthread_mutex_unlock(&mutex);
    return former;
}
