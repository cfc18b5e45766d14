#include "base/macros.h"
#include "memory/memory.h"
#include "store/entries/entry_layout.h"
#include "text/number.h"
#include "types/string/string.h"
#include "types/type.h"

enum {
    LONG_SIZE = 63, /* In the header, says that the real size precedes the bytes. */
    INLINE_LIMIT = 4000,
    TYPE_OFFSET = 6,
    HANDLE_OFFSET = 8,
    SPARE_PARTS = 4, /* An overwrite may leave this part of the block unused. */
    EMBSTR_LIMIT = 44,
};

_Static_assert(MAX_TYPES <= 256, "a type fits its byte");
_Static_assert(sizeof(struct entry) == 5, "the header has no padding");

static size_t deadline_offset(bool is_inline) {
    return is_inline ? sizeof(struct entry) : HANDLE_OFFSET + sizeof(union value);
}

inline struct slice entry_key(const struct entry *entry) {
    const char *at = (const char *)entry + deadline_offset(entry->is_inline) +
                     entry->has_deadline * sizeof(int64_t);
    if (LIKELY(entry->key_size != LONG_SIZE)) return (struct slice){at, entry->key_size};
    uint32_t size;
    memcpy(&size, at, sizeof size);
    return (struct slice){at + sizeof size, size};
}

enum value_type entry_type(const struct entry *entry) {
    return entry->is_inline ? TYPE_STRING : ((const uint8_t *)entry)[TYPE_OFFSET];
}

inline int64_t entry_deadline(const struct entry *entry) {
    int64_t deadline_ms = NO_DEADLINE;
    if (entry->has_deadline)
        memcpy(&deadline_ms, (const char *)entry + deadline_offset(entry->is_inline),
               sizeof deadline_ms);
    return deadline_ms;
}

const union value *entry_value(const struct entry *entry) {
    return (const void *)((const char *)entry + HANDLE_OFFSET);
}

union value *entry_value_to_edit(struct entry *entry) {
    return (union value *)entry_value(entry);
}

struct entry *entry_of_value(union value *value) {
    return (void *)((char *)value - HANDLE_OFFSET);
}

inline struct slice entry_string(const struct entry *entry) {
    if (!entry->is_inline) return string_slice(&entry_value(entry)->string);
    struct slice key = entry_key(entry);
    const char *at = key.data + key.size;
    if (entry->string_size != LONG_SIZE) return (struct slice){at, entry->string_size};
    uint16_t size;
    memcpy(&size, at, sizeof size);
    return (struct slice){at + sizeof size, size};
}

struct blob *entry_blob(const struct entry *entry) {
    return entry->is_inline ? NULL : entry_value(entry)->string.body;
}

/* Writing */

static const struct entry BLANK;

static size_t size_before_string(bool is_inline, struct slice key, int64_t deadline_ms) {
    return deadline_offset(is_inline) + (deadline_ms ? sizeof deadline_ms : 0) +
           (key.size >= LONG_SIZE ? sizeof(uint32_t) : 0) + key.size;
}

static size_t inline_size(struct slice string) {
    return (string.size >= LONG_SIZE ? sizeof(uint16_t) : 0) + string.size;
}

static void write_deadline(struct entry *entry, int64_t deadline_ms) {
    if (deadline_ms)
        memcpy((char *)entry + deadline_offset(entry->is_inline), &deadline_ms, sizeof deadline_ms);
}

static void write_string(struct entry *entry, struct slice key, struct slice string) {
    char *at = (char *)key.data + key.size;
    if (string.size >= LONG_SIZE) at = mempcpy(at, &(uint16_t){string.size}, sizeof(uint16_t));
    memmove(at, string.data, string.size);
    entry->string_size = MIN(string.size, LONG_SIZE);
}

/* The header is changed in place. Copying it whole after changing a byte would stall the CPU. */
static struct entry *allocate(const struct entry *header, bool is_inline, struct slice key,
                              int64_t deadline_ms, size_t extra) {
    size_t size = size_before_string(is_inline, key, deadline_ms);
    struct entry *entry = memory_alloc(size + extra);
    *entry = *header;
    entry->key_size = MIN(key.size, LONG_SIZE);
    entry->is_inline = is_inline;
    entry->has_deadline = deadline_ms != NO_DEADLINE;
    write_deadline(entry, deadline_ms);
    char *at = memcpy((char *)entry + size - key.size, key.data, key.size);
    if (key.size >= LONG_SIZE)
        memcpy(at - sizeof(uint32_t), &(uint32_t){key.size}, sizeof(uint32_t));
    return entry;
}

static struct entry *create_inline(const struct entry *header, struct slice key,
                                   struct slice string, int64_t deadline_ms) {
    struct entry *entry = allocate(header, true, key, deadline_ms, inline_size(string));
    write_string(entry, entry_key(entry), string);
    return entry;
}

static struct entry *create_with_handle(const struct entry *header, struct slice key,
                                        enum value_type type, union value value,
                                        int64_t deadline_ms) {
    struct entry *entry = allocate(header, false, key, deadline_ms, 0);
    entry_set_timed_fields(entry, false);
    ((uint8_t *)entry)[TYPE_OFFSET] = (uint8_t)type;
    *entry_value_to_edit(entry) = value;
    return entry;
}

struct entry *entry_create(struct slice key, enum value_type type, union value value,
                           int64_t deadline_ms) {
    return create_with_handle(&BLANK, key, type, value, deadline_ms);
}

struct entry *entry_create_string(struct slice key, struct slice string, int64_t deadline_ms) {
    if (string.size <= INLINE_LIMIT) return create_inline(&BLANK, key, string, deadline_ms);
    return entry_create(key, TYPE_STRING, (union value){.string = string_create(string)},
                        deadline_ms);
}

/* A new entry that shares the old one's handle, if it has one. */
static struct entry *clone(const struct entry *entry, struct slice key, int64_t deadline_ms) {
    if (entry->is_inline) return create_inline(entry, key, entry_string(entry), deadline_ms);
    struct entry *successor =
        create_with_handle(entry, key, entry_type(entry), *entry_value(entry), deadline_ms);
    entry_set_timed_fields(successor, entry_has_timed_fields(entry));
    return successor;
}

struct entry *entry_copy(const struct entry *entry, struct slice key) {
    struct entry *copy = clone(entry, key, entry_deadline(entry));
    if (!copy->is_inline)
        *entry_value_to_edit(copy) = value_ops_of(entry_type(entry))->copy(*entry_value(entry));
    return copy;
}

/* A collection is briefly empty between its last removal and the deletion of its key. */
static bool has_body(const struct entry *entry) {
    return !entry->is_inline && entry_value(entry)->body;
}

void entry_free(void *item) {
    struct entry *entry = item;
    if (has_body(entry)) value_ops_of(entry_type(entry))->free(*entry_value(entry));
    memory_free(entry);
}

size_t entry_blocks(const struct entry *entry) {
    return has_body(entry) ? value_ops_of(entry_type(entry))->blocks(*entry_value(entry)) : 1;
}

bool entry_try_overwrite(struct entry *entry, struct slice string, int64_t deadline_ms) {
    if (!entry->is_inline || entry->has_deadline != (deadline_ms != NO_DEADLINE)) return false;
    struct slice key = entry_key(entry);
    if (string.size != entry_string(entry).size) {
        size_t size = (size_t)(key.data + key.size - (char *)entry) + inline_size(string);
        size_t room = memory_size(entry); /* Beside a huge key it may pass any inline size. */
        if (string.size > INLINE_LIMIT || size > room || room - size > room / SPARE_PARTS)
            return false;
    }
    write_string(entry, key, string);
    write_deadline(entry, deadline_ms);
    return true;
}

static struct entry *succeed(struct entry *old, struct entry *successor) {
    memory_free(old);
    return successor;
}

struct entry *entry_with_deadline(struct entry *entry, int64_t deadline_ms) {
    if (entry->has_deadline != (deadline_ms != NO_DEADLINE))
        return succeed(entry, clone(entry, entry_key(entry), deadline_ms));
    write_deadline(entry, deadline_ms);
    return entry;
}

struct entry *entry_with_key(struct entry *entry, struct slice key) {
    return succeed(entry, clone(entry, key, entry_deadline(entry)));
}

struct entry *entry_with_editable_string(struct entry *entry) {
    if (!entry->is_inline) return entry;
    union value value = {.string = string_create(entry_string(entry))};
    return succeed(entry, create_with_handle(entry, entry_key(entry), TYPE_STRING, value,
                                             entry_deadline(entry)));
}

/* Facts for OBJECT and MEMORY */

const char *entry_encoding(const struct entry *entry) {
    if (!entry->is_inline) return value_ops_of(entry_type(entry))->encoding(*entry_value(entry));
    struct slice string = entry_string(entry);
    if (number_parse_int(string, &(int64_t){0})) return "int";
    return string.size <= EMBSTR_LIMIT ? "embstr" : "raw";
}

size_t entry_memory(const struct entry *entry) {
    return memory_size(entry) +
           (has_body(entry) ? value_ops_of(entry_type(entry))->memory(*entry_value(entry)) : 0);
}
