#include "structures/packed/pack.h"

#include "memory/memory.h"

size_t pack_skip(const struct pack *pack, size_t offset, size_t count) {
    while (count--) pack_next(pack, &offset);
    return offset;
}

static unsigned char tag_of(struct datum element) {
    size_t size = element.bytes.size;
    if (element.is_integer) return (unsigned char)(PACK_INTEGER + size);
    return size < PACK_INTEGER ? (unsigned char)size : PACK_LONG;
}

size_t pack_find(const struct pack *pack, struct datum element, size_t stride) {
    size_t end = pack_end(pack);
    struct datum_probe probe = datum_probe(element);
    for (size_t offset = 0, next = 0; offset < end; offset = next) {
        struct datum there = pack_next(pack, &next);
        if (there.bytes.size == element.bytes.size &&
            datum_probe_matches(probe, there.bytes.data) && there.is_integer == element.is_integer)
            return offset;
        next = pack_skip(pack, next, stride - 1);
    }
    return end;
}

static size_t encoded_size(struct datum element) {
    return 1 + (element.bytes.size >= PACK_INTEGER ? sizeof(uint32_t) : 0) + element.bytes.size;
}

static char *encode(char *out, struct datum element) {
    uint32_t size = (uint32_t)element.bytes.size;
    *out++ = (char)tag_of(element);
    if (size >= PACK_INTEGER) out = mempcpy(out, &(uint32_t){htole32(size)}, sizeof size);
    return mempcpy(out, element.bytes.data, size);
}

struct pack *pack_splice(struct pack *pack, size_t offset, size_t removed,
                         const struct datum *elements, size_t added) {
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
