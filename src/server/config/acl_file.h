/* acl_file.h: users to and from the text of an ACL file, which has a line for each.
 * Contract: it does no I/O, and its messages never repeat a password. */
#pragma once
#include "engine/acl/acl_user.h"
#include "structures/tables/map.h"

/* Users being read. Start it zeroed. If there are errors, none of the users should be used. */
struct acl_draft {
    user_vector users;
    struct map names;
    struct buffer errors; /* A sentence for each of the first few, each followed by a space. */
};

/* `words` are a name and its rules, and `where` says where they were found. A name may be
 * given again only with "reset" as its first rule. */
void acl_draft_add(struct acl_draft *draft, const struct slice *words, size_t count,
                   const char *where);
void acl_draft_read(struct acl_draft *draft, struct slice text, const char *file_name);
void acl_draft_free(struct acl_draft *draft);

void acl_file_format(const user_vector *users, struct buffer *out);
