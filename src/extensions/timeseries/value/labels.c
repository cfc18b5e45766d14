/* Each label is stored around its tag:
 *
 *   | value's size: 4 | name's size: 4 | name | value |
 *                     \------------- tag -------------/
 */
#include "extensions/timeseries/value/labels.h"

#include "base/little_endian.h"
#include "memory/buffer.h"
#include "memory/refcount.h"

enum { SIZE_BYTES = 4, HEADER_BYTES = 2 * SIZE_BYTES };

struct labels {
    struct refcount refcount;
    uint32_t count, size;
    char bytes[];
};

static void write_size(struct buffer *out, size_t size) {
    little_endian_store(buffer_reserve(out, SIZE_BYTES), SIZE_BYTES, size);
    out->size += SIZE_BYTES;
}

void label_write_tag(struct buffer *out, struct slice name, struct slice value) {
    write_size(out, name.size);
    buffer_append(out, name);
    buffer_append(out, value);
}

bool labels_fit(const struct slice *words, size_t pairs) {
    size_t size = 0;
    for (size_t i = 0; i < 2 * pairs; i++) size += words[i].size;
    return pairs <= MOST_LABELS && size <= MOST_LABEL_BYTES;
}

static struct labels *labels_of_bytes(struct slice bytes, size_t count) {
    struct labels *labels = memory_alloc(sizeof *labels + bytes.size);
    *labels = (struct labels){.count = (uint32_t)count, .size = (uint32_t)bytes.size};
    memcpy(labels->bytes, bytes.data, bytes.size);
    return labels;
}

struct labels *labels_create(const struct slice *words, size_t pairs) {
    ASSERT(labels_fit(words, pairs));
    if (pairs == 0) return NULL;
    struct buffer bytes = {0};
    for (const struct slice *pair = words; pair < words + 2 * pairs; pair += 2) {
        write_size(&bytes, pair[1].size);
        label_write_tag(&bytes, pair[0], pair[1]);
    }
    struct labels *labels = labels_of_bytes(buffer_slice(&bytes), pairs);
    buffer_free(&bytes);
    return labels;
}

struct labels *labels_copy(const struct labels *labels) {
    if (!labels) return NULL;
    return labels_of_bytes((struct slice){labels->bytes, labels->size}, labels->count);
}

struct labels *labels_share(struct labels *labels) {
    if (labels) refcount_add(&labels->refcount);
    return labels;
}

void labels_release(struct labels *labels) {
    if (labels && refcount_drop(&labels->refcount, labels)) stranded_free(labels);
}

size_t labels_count(const struct labels *labels) { return labels ? labels->count : 0; }

bool labels_next(const struct labels *labels, struct label *label) {
    if (!labels) return false;
    const char *at = label->tag.data ? label->tag.data + label->tag.size : labels->bytes;
    if (at == labels->bytes + labels->size) return false;
    size_t value_size = little_endian_load(at, SIZE_BYTES);
    size_t name_size = little_endian_load(at + SIZE_BYTES, SIZE_BYTES);
    label->name = (struct slice){at + HEADER_BYTES, name_size};
    label->value = (struct slice){at + HEADER_BYTES + name_size, value_size};
    label->tag = (struct slice){at + SIZE_BYTES, SIZE_BYTES + name_size + value_size};
    return true;
}

struct slice labels_get(const struct labels *labels, struct slice name) {
    for (struct label label = {0}; labels_next(labels, &label);)
        if (slice_equal(label.name, name)) return label.value;
    return (struct slice){0};
}
