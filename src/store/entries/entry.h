/* entry.h: a key, its value and its deadline, as readers see them.
 * Contract: an entry and every slice into it last until the next write to that key, or the unlock.
 * Threads:  hold the key's shard. */
#pragma once
#include "types/value.h"

struct entry;

struct slice entry_key(const struct entry *entry);
enum value_type entry_type(const struct entry *entry);
int64_t entry_deadline(const struct entry *entry);
struct slice entry_string(const struct entry *entry); /* For TYPE_STRING. */
struct blob *entry_blob(const struct entry *entry); /* Where its string lies, or NULL if inside. */
const union value *entry_value(const struct entry *entry); /* For the other types. */

const char *entry_encoding(const struct entry *entry);
size_t entry_memory(const struct entry *entry);
