#include "types/hash/hash_item.h"

#include "base/macros.h"
#include "memory/memory.h"

enum { LONG_NAME = 127, LONG_VALUE = 255 };

struct hash_item {
    uint8_t name_size : 7;
    uint8_t has_deadline : 1;
    uint8_t value_size;
    char bytes[];
};

static size_t take_size(const char **at, size_t size, size_t long_size) {
    if (LIKELY(size < long_size)) return size;
    memcpy(&size, *at, sizeof size);
    *at += sizeof size;
    return size;
}

struct field hash_item_read(const struct hash_item *item) {
    const char *at = item->bytes;
    size_t name_size = take_size(&at, item->name_size, LONG_NAME);
    size_t value_size = take_size(&at, item->value_size, LONG_VALUE);
    int64_t deadline_ms = NO_DEADLINE;
    if (item->has_deadline) memcpy(&deadline_ms, at + name_size + value_size, sizeof deadline_ms);
    return (struct field){{at, name_size}, {at + name_size, value_size}, deadline_ms};
}

static size_t size_of(struct field field) {
    size_t long_sizes = (field.name.size >= LONG_NAME) + (field.value.size >= LONG_VALUE);
    return sizeof(struct hash_item) + long_sizes * sizeof(size_t) + field.name.size +
           field.value.size + (field.deadline_ms ? sizeof field.deadline_ms : 0);
}

/* Gives the item the size that `field` needs, and its deadline. */
static struct hash_item *fit(struct hash_item *item, struct field field) {
    size_t size = size_of(field);
    if (!item)
        item = memory_alloc(size);
    else if (size != size_of(hash_item_read(item)))
        item = memory_resize(item, size);
    item->has_deadline = field.deadline_ms != NO_DEADLINE;
    if (field.deadline_ms)
        memcpy((char *)item + size - sizeof(int64_t), &field.deadline_ms, sizeof(int64_t));
    return item;
}

struct hash_item *hash_item_write(struct hash_item *item, struct field field) {
    item = fit(item, field);
    item->name_size = MIN(field.name.size, LONG_NAME);
    item->value_size = MIN(field.value.size, LONG_VALUE);
    char *at = item->bytes;
    if (field.name.size >= LONG_NAME) at = mempcpy(at, &field.name.size, sizeof(size_t));
    if (field.value.size >= LONG_VALUE) at = mempcpy(at, &field.value.size, sizeof(size_t));
    memcpy(mempcpy(at, field.name.data, field.name.size), field.value.data, field.value.size);
    return item;
}

struct hash_item *hash_item_with_deadline(struct hash_item *item, int64_t deadline_ms) {
    struct field field = hash_item_read(item);
    field.deadline_ms = deadline_ms;
    return fit(item, field);
}

static struct slice key_of(const void *item) { return hash_item_read(item).name; }

static uint32_t due_of(const void *item) {
    int64_t deadline_ms = hash_item_read(item).deadline_ms;
    return deadline_ms ? table_due_at(deadline_ms) : TABLE_NEVER;
}

const struct table_traits hash_item_traits = {key_of, due_of};
