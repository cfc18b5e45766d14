#include "engine/admission/acl_certificate.h"

#include "base/log.h"
#include "engine/acl/acl_directory.h"
#include "engine/admission/acl_log.h"
#include "engine/client/client_list.h"

static bool try_name(struct client *client, struct slice name) {
    struct user *user = directory_find(name);
    if (!user || !user->is_enabled) {
        user_release(user);
        return false;
    }
    user_release(client_list_set_user(client, user));
    client->auth.is_signed_in = true;
    client->auth.found_in = client->auth.unrestricted_in = 0; /* Its first command looks again. */
    log_write(LOG_VERBOSE, "The certificate of %s signs it in as %s", client->address.text,
              log_user_data(name).text);
    return true;
}

void acl_sign_in_by_certificate(struct client *client) {
    struct buffer names = {0};
    if (!tls_take_user_names(client->connection.tls, &names)) return;
    struct slice rest = buffer_slice(&names), name;
    bool is_signed_in;
    do {
        name = slice_split(&rest, '\0');
        is_signed_in = try_name(client, name);
    } while (!is_signed_in && rest.size);
    if (!is_signed_in)
        acl_log_add((struct refusal){DENIED_AUTH, AT_TOP_LEVEL, S(""), name, client->id,
                                     .is_of_certificate = true});
    buffer_free(&names);
}
