/* acl_user.h: a name, its passwords and its selectors. Any one selector must allow a whole request.
 * Contract:  passwords are kept only as SHA-256 hashes, and compared in constant time.
 * Ownership: reference counted. Whoever creates or copies a user has its first reference.
 * Threads:   a user is changed only before it is shared. After that any thread may read it. */
#pragma once
#include "engine/acl/acl_selector.h"
#include "engine/acl/acl_terms.h"

#define DEFAULT_USER S("default")

struct user {
    _Atomic unsigned references;
    struct slice name; /* A NUL follows it. */
    bool is_enabled, needs_no_password;
    bool skips_sanitizing; /* Only kept and shown: every payload is checked. */
    term_vector password_hashes;
    VECTOR(struct selector *) selectors; /* The first holds the rules outside parentheses. */
};

typedef VECTOR(struct user *) user_vector;

extern const char rule_is_unclosed[]; /* A reason from user_apply. */

const char *user_check_name(struct slice name); /* NULL, or why no user may have it. */
struct user *user_create(struct slice name);    /* Disabled, and allowed nothing. */
struct user *user_copy(const struct user *user);
struct user *user_retain(struct user *user);
void user_release(struct user *user); /* NULL is harmless. */
void users_release(user_vector *users);

/* Takes ACL SETUSER's rules, in order. Returns NULL, or else a reason, having appended the rule at
 * fault to `culprit` and left the user half changed. */
const char *user_apply(struct user *user, const struct slice *rules, size_t count,
                       struct buffer *culprit);
void user_set_password(struct user *user, struct slice password); /* Empty means none is needed. */

enum { USER_FLAG_LIMIT = 3 };
size_t user_flags(const struct user *user, const char *names[USER_FLAG_LIMIT]);
void user_describe(const struct user *user, struct buffer *out); /* "user name rule ..." */

bool user_accepts_password(const struct user *user_or_null, struct slice password);
bool user_is_unrestricted(const struct user *user);
bool user_allows_channel(const struct user *user, struct slice name, bool is_pattern);

/* These take a request of the right arity, and the selected database. They overwrite `plan`. */
struct verdict user_judge(const struct user *user, const struct request *request, int db_id,
                          struct plan *plan);
bool user_reads_any_key(const struct user *user, const struct request *request, int db_id,
                        struct plan *plan);
