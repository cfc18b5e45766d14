/* acl_directory.h: the users that exist now. There is always one named "default".
 * Ownership: it takes over the references that it is given, and gives out new ones.
 * Threads:   any may read it. It changes only with the token and every shard held, so it stands
 *            still for a command that holds any of them. */
#pragma once
#include "engine/acl/acl_user.h"

/* Goes up after every change, from 1. A client that has seen it need not look its user up again. */
uint64_t directory_generation(void);

struct user *directory_find(struct slice name); /* NULL if there is none. */
user_vector directory_list(void);               /* By name. */

void directory_put(struct user *user); /* In place of any with its name. */
bool directory_remove(struct slice name);
/* All at once. Of two with one name, the later stays. */
void directory_replace(user_vector *users);

/* Without locking. */
bool directory_default_has_password(void);
bool directory_admits_anyone(void); /* The default user is enabled, and has no password. */
