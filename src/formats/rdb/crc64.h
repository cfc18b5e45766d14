/* crc64.h: the checksum of RDB files and DUMP payloads: CRC-64/Jones, reflected, starting from 0.
 * Threads: any. */
#pragma once
#include <stdint.h>

#include "base/slice.h"

uint64_t crc64_update(uint64_t crc, struct slice bytes);

/* The checksum of two runs of bytes, one after the other, from that of each. Takes O(log n). */
uint64_t crc64_combine(uint64_t first, uint64_t second, uint64_t second_size);
