#include "structures/element.h"

#include "base/little_endian.h"

struct element element_of_integer(int64_t value, char binary[sizeof value]) {
    unsigned bits = 64 - (unsigned)__builtin_clrsbll(value), size = (bits + 7) / 8;
    little_endian_store(binary, sizeof value, (uint64_t)value);
    return (struct element){binary, size, (uint8_t)(ELEMENT_INTEGER + size - 1)};
}

int64_t element_integer(struct element element) {
    const uint8_t *bytes = (const uint8_t *)element.data;
    uint64_t value = bytes[element.size - 1] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = element.size; i > 0; i--) value = value << 8 | bytes[i - 1];
    return (int64_t)value;
}
