/* key_rights.h: which keys a caller may read, for a command that finds its keys by a query.
 * Threads: get them in the handler. They never change, so after that any thread may use them. */
#pragma once
#include "engine/acl/acl_user.h"

struct key_rights {
    struct user *user;                         /* NULL for rights to every key. */
    VECTOR(const struct selector *) selectors; /* Those of the user that allow the command. */
};

struct key_rights key_rights_of(const struct args *args);
void key_rights_free(struct key_rights *rights);
bool key_rights_cover(const struct key_rights *rights, struct slice key);
