/* acl_selector.h: some commands, databases, keys and channels that may be used together.
 * Contract: it reads only the command registry and the setting acl-pubsub-default.
 * Threads:  no locking inside. Any number of threads may share one that nobody changes. */
#pragma once
#include <stdatomic.h>

#include "engine/registry/registry.h"
#include "engine/request/plan.h"

/* When selectors refuse for different reasons, the later one here is given. */
enum denial {
    DENIED_NOTHING,
    DENIED_COMMAND,
    DENIED_DATABASE,
    DENIED_KEY,
    DENIED_CHANNEL,
    DENIED_AUTH,
    DENIALS
};

struct verdict {
    enum denial denial;
    size_t position; /* Of the database, key or channel among the words, or else 0. */
};

extern const char rule_is_malformed[], rule_names_nothing[]; /* Two reasons to refuse a rule. */

struct selector *selector_create(void);
struct selector *selector_copy(const struct selector *selector);
void selector_destroy(struct selector *selector);

/* Takes a rule such as "+get", "%R~cache:*" or "allchannels". Returns NULL, or why it cannot. */
const char *selector_apply(struct selector *selector, struct slice rule);

/* Each appends rules, with spaces between. The last gives those that make the whole selector. */
void selector_describe_commands(const struct selector *selector, struct buffer *out);
void selector_describe_keys(const struct selector *selector, struct buffer *out);
void selector_describe_channels(const struct selector *selector, struct buffer *out);
void selector_describe_databases(const struct selector *selector, struct buffer *out);
void selector_describe(const struct selector *selector, struct buffer *out);

struct verdict selector_judge(const struct selector *selector, const struct request *request,
                              int db_id, const struct plan *plan);
/* A pattern must be one of the selector's own, letter for letter. */
bool selector_allows_channel(const struct selector *selector, struct slice name, bool is_pattern);
bool selector_limits_databases(const struct selector *selector);
bool selector_reads_key(const struct selector *selector, struct slice key);
bool selector_reads_any_key(const struct selector *selector);
bool selector_is_unrestricted(const struct selector *selector);
