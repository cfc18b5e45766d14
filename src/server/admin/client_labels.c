#include "server/admin/client_labels.h"

#include "engine/client/client_list.h"

bool label_is_valid(struct slice text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] < '!' || text.data[i] > '~') return false;
    return true;
}

enum status client_set_name(struct client *client, struct slice name, struct reply *reply) {
    if (!label_is_valid(name))
        return reply_error(
            reply, "ERR Client names cannot contain spaces, newlines or special characters.");
    client_list_set_label(&client->name, name);
    return STATUS_OK;
}
