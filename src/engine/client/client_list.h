/* client_list.h: the list of connected clients, oldest first.
 * Threads: any. */
#pragma once
#include "engine/client/client.h"

void client_list_add(struct client *client); /* Gives it its id, and its first turn. */
void client_list_remove(struct client *client);
size_t client_list_count(void);

/* Each calls `visit` with the lock held, skipping clients that have been killed. */
typedef void client_visitor(struct client *client, void *context);
void client_list_each(client_visitor *visit, void *context);
bool client_list_visit(uint64_t id, client_visitor *visit,
                       void *context); /* False if there is none. */

char *client_list_copy_name(const struct client *client); /* For memory_free, or NULL. */

/* Sets a client's own name or library field. Empty text clears it. */
void client_list_set_label(char **label, struct slice text);
struct user *client_list_set_user(struct client *client, struct user *user); /* Gives the former. */
