/* acl_databases.h: which databases a selector allows, as in Valkey: alldbs, resetdbs and db=1,2.
 * Ownership: a zeroed one allows all, and owns nothing. */
#pragma once
#include "engine/request/request.h"
#include "memory/buffer.h"

struct databases {
    bool are_limited;
    VECTOR(int) ids; /* In order. */
};

bool databases_take_rule(struct slice rule); /* Whether the next call is the one for it. */
const char *databases_apply(struct databases *databases, struct slice rule); /* NULL, or why not. */
struct databases databases_copy(const struct databases *databases);
void databases_describe(const struct databases *databases, struct buffer *out);

/* If the request uses a database that is not allowed, gives the position of the word that names it,
 * or 0 if that is the selected one, or all of them. */
bool databases_allow(const struct databases *databases, const struct request *request, int selected,
                     size_t *position);

int database_selected_by(const struct request *request); /* By SELECT, or else -1. */
