#include "structures/pack.h"

#include "base/macros.h"
#include "base/memory.h"

size_t pack_skip(const struct pack *pack, size_t offset, size_t count) {
    while (count--) pack_next(pack, &offset);
    return offset;
}

/* Names in one collection tend to differ at the end, so the last byte rules most of them out. */
static bool is_same(struct slice a, struct slice b) {
    if (a.size != b.size) return false;
    return a.size == 0 || (a.data[a.size - 1] == b.data[a.size - 1] && slice_equal(a, b));
}

size_t pack_find(const struct pack *pack, struct slice element, size_t stride) {
    size_t end = pack_end(pack);
    for (size_t offset = 0, next = 0; offset < end; offset = next) {
        if (is_same(pack_next(pack, &next), element)) return offset;
        next = pack_skip(pack, next, stride - 1);
    }
    return end;
}

static size_t encoded_size(struct slice element) {
    return 1 + (element.size >= PACK_LONG ? sizeof(uint32_t) : 0) + element.size;
}

static char *encode(char *out, struct slice element) {
    uint32_t length = (uint32_t)element.size;
    *out++ = (char)MIN(length, PACK_LONG);
    if (length >= PACK_LONG) out = mempcpy(out, &length, sizeof length);
    return mempcpy(out, element.data, element.size);
}

struct pack *pack_splice(struct pack *pack, size_t offset, size_t removed,
                         const struct slice *elements, size_t added) {
    size_t count = pack_count(pack) - removed + added;
    if (count == 0) {
        memory_free(pack);
        return NULL;
    }
    size_t old_tail = pack_skip(pack, offset, removed), new_tail = offset;
    for (size_t i = 0; i < added; i++) new_tail += encoded_size(elements[i]);
    size_t tail_size = pack_end(pack) - old_tail, size = new_tail + tail_size;
    REQUIRE(size <= UINT32_MAX);

    if (new_tail > old_tail) pack = memory_resize(pack, sizeof *pack + size);
    if (new_tail != old_tail) memmove(pack->bytes + new_tail, pack->bytes + old_tail, tail_size);
    if (new_tail < old_tail) pack = memory_resize(pack, sizeof *pack + size);

    char *out = pack->bytes + offset;
    for (size_t i = 0; i < added; i++) out = encode(out, elements[i]);
    pack->size = (uint32_t)size;
    pack->count = (uint32_t)count;
    return pack;
}

struct pack *pack_copy(const struct pack *pack) {
    return pack ? memory_copy(pack, sizeof *pack + pack->size) : NULL;
}
