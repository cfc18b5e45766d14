/* client_labels.h: the names that a client gives itself, which CLIENT LIST must print safely. */
#pragma once
#include "engine/client/client.h"

bool label_is_valid(struct slice text); /* Printable ASCII, with no space. */
enum status client_set_name(struct client *client, struct slice name, struct reply *reply);
