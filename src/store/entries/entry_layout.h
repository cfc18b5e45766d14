/* entry_layout.h: how entries are made and changed. For the store alone.
 *
 * An entry is one allocation. A short string lies inside it; any other value hangs from a handle.
 *
 *   | header: 5 |                                          [deadline: 8] | [size: 4] key | string |
 *   | header: 5 | timed: 1 | type: 1 | pad: 1 | handle: 8 | [deadline: 8] | [size: 4] key |
 *
 * A size is written out only when it does not fit its six bits in the header. An inline string's
 * then takes two bytes before it. */
#pragma once
#include "store/entries/entry.h"

enum { USAGE_BITS = 22 };

struct __attribute__((packed)) entry {
    unsigned key_size : 6;
    unsigned is_inline : 1;
    unsigned has_deadline : 1;
    unsigned string_size : 6;
    unsigned : 3;
    unsigned epoch : 1;          /* Says whether a running snapshot has saved it. */
    unsigned usage : USAGE_BITS; /* When or how often it was used: see key_usage.c. */
};

/* Whether it is a hash whose fields may have deadlines, as key_ref_note_fields last saw. */
static inline bool entry_has_timed_fields(const struct entry *entry) {
    return !entry->is_inline && *(const char *)(entry + 1);
}
static inline void entry_set_timed_fields(struct entry *entry, bool timed) {
    *(char *)(entry + 1) = (char)timed; /* Not for an inline string. */
}

struct entry *entry_create(struct slice key, enum value_type type, union value value,
                           int64_t deadline_ms);
struct entry *entry_create_string(struct slice key, struct slice string, int64_t deadline_ms);
struct entry *entry_copy(const struct entry *entry, struct slice key);
void entry_free(void *item); /* An entry: untyped, so that tables and the reaper can call it. */
size_t entry_blocks(const struct entry *entry); /* Roughly the work of freeing it. */

union value *entry_value_to_edit(struct entry *entry); /* Not for an inline string. */
struct entry *entry_of_value(union value *value);      /* The reverse. */
void entry_note_creation(struct entry *entry, int64_t now_ms);
void entry_touch(struct entry *entry, int64_t now_ms); /* Notes one use. */

/* Puts a new string in an inline entry, if that needs about the same room. */
bool entry_try_overwrite(struct entry *entry, struct slice string, int64_t deadline_ms);

/* Each of these consumes the entry and returns its successor, perhaps at the same address. */
struct entry *entry_with_deadline(struct entry *entry, int64_t deadline_ms);
struct entry *entry_with_key(struct entry *entry, struct slice key);
struct entry *entry_with_editable_string(struct entry *entry);
