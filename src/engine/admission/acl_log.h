/* acl_log.h: recent refusals, for ACL LOG, and their counts, for INFO.
 * Threads: any that does not hold the client list's lock. */
#pragma once
#include "engine/acl/acl_selector.h"

enum refusal_context { AT_TOP_LEVEL, IN_TRANSACTION, IN_SCRIPT };

struct refusal {
    enum denial denial;
    enum refusal_context context;
    struct slice object; /* The command, key or channel. */
    struct slice user_name;
    uint64_t client_id;
    bool is_of_certificate; /* With DENIED_AUTH: a certificate named the user, not a command. */
};

void acl_log_add(struct refusal refusal);
void acl_log_clear(void);
enum status acl_log_reply(struct reply *reply, size_t limit); /* The newest first. */
