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
    uint8_t key_size : 6;
    uint8_t is_inline : 1;
    uint8_t has_deadline : 1;
    uint8_t string_size : 6;
    uint8_t epoch : 1; /* Says whether a running snapshot has saved it. */
    uint8_t usage[3];  /* When or how often it was used: see key_usage.c. */
};

/* Readers that share a shard may note uses at once, so each byte is atomic. A mix of two nearly
 * equal records is good enough, and the next use mends it. */
static inline unsigned entry_usage_bits(const struct entry *entry) {
    unsigned bits = 0;
    for (unsigned i = 0; i < sizeof entry->usage; i++)
        bits |= (unsigned)__atomic_load_n(&entry->usage[i], __ATOMIC_RELAXED) << 8 * i;
    return bits;
}
static inline void entry_set_usage_bits(struct entry *entry, unsigned bits) {
    for (unsigned i = 0; i < sizeof entry->usage; i++)
        __atomic_store_n(&entry->usage[i], (uint8_t)(bits >> 8 * i), __ATOMIC_RELAXED);
}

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
unsigned entry_usage_after_use(const struct entry *entry, int64_t now_ms); /* As usage bits. */

/* Puts a new string in an inline entry, if that needs about the same room. */
bool entry_try_overwrite(struct entry *entry, struct slice string, int64_t deadline_ms);

/* Each of these consumes the entry and returns its successor, perhaps at the same address. */
struct entry *entry_with_deadline(struct entry *entry, int64_t deadline_ms);
struct entry *entry_with_key(struct entry *entry, struct slice key);
struct entry *entry_with_editable_string(struct entry *entry);
