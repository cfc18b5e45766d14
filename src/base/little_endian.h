/* little_endian.h: unsigned numbers of up to 8 bytes, lowest byte first, at any alignment. */
#pragma once
#include <endian.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t little_endian_load(const void *bytes, size_t size) {
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    return le64toh(value);
}

static inline void little_endian_store(void *bytes, size_t size, uint64_t value) {
    value = htole64(value);
    memcpy(bytes, &value, size);
}
