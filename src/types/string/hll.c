#include "types/string/hll.h"

#include "base/little_endian.h"
#include "base/murmur.h"
#include "settings/settings.h"
#include "types/string/string.h"

enum { ENCODING_AT = 4, COUNT_AT = 8, HEADER_SIZE = 16 };
enum { DENSE, SPARSE };
enum { DENSE_SIZE = HEADER_SIZE + HLL_PACKED_SIZE };
enum { LONG_ZEROS = 0x40, RANKED = 0x80 };
enum { MAX_SHORT_ZEROS = 64, MAX_RANKED_LENGTH = 4, MAX_SPARSE_RANK = 32 };

static _Atomic int64_t max_sparse_size = 3000; /* A sketch of more bytes turns dense. */

/* The header */

bool hll_is_sketch(struct slice bytes) {
    if (bytes.size < HEADER_SIZE || !slice_starts_with(bytes, S("HYLL"))) return false;
    return hll_is_dense(bytes) ? bytes.size == DENSE_SIZE : bytes.data[ENCODING_AT] == SPARSE;
}

bool hll_is_dense(struct slice sketch) { return sketch.data[ENCODING_AT] == DENSE; }

int64_t hll_cached_count(struct slice sketch) {
    return (int64_t)little_endian_load(sketch.data + COUNT_AT, 8);
}

void hll_cache_count(struct string *sketch, int64_t count) {
    little_endian_store(string_bytes(sketch) + COUNT_AT, 8, (uint64_t)count);
}

static void mark_stale(struct string *sketch) {
    hll_cache_count(sketch, hll_cached_count(string_slice(sketch)) | INT64_MIN);
}

struct string hll_create(void) {
    return string_create(S("HYLL\1\0\0\0"
                           "\0\0\0\0\0\0\0\x80"
                           "\x7f\xff"));
}

/* Replaces `size` bytes at an offset. */
static void splice(struct string *sketch, size_t at, size_t size, struct slice bytes) {
    size_t tail = string_slice(sketch).size - at - size, new_size = at + bytes.size + tail;
    if (bytes.size > size) REQUIRE(string_resize_unfilled(sketch, new_size));
    char *place = string_bytes(sketch) + at;
    memmove(place + bytes.size, place + size, tail);
    memcpy(place, bytes.data, bytes.size);
    if (bytes.size < size) REQUIRE(string_resize_unfilled(sketch, new_size));
}

/* Runs */

struct run {
    unsigned rank, length;
    size_t size; /* In bytes. Zero where the string ends, or cuts the run short. */
};

static inline struct run run_at(struct slice sketch, size_t at) {
    if (at >= sketch.size) return (struct run){0};
    unsigned code = (uint8_t)sketch.data[at];
    if (code & RANKED) return (struct run){(code >> 2 & 31) + 1, (code & 3) + 1, 1};
    if (!(code & LONG_ZEROS)) return (struct run){0, code + 1, 1};
    if (at + 1 == sketch.size) return (struct run){0};
    return (struct run){0, ((code & 63) << 8 | (uint8_t)sketch.data[at + 1]) + 1, 2};
}

/* Returns how many bytes it wrote: none for an empty run. */
static size_t write_run(char *out, unsigned rank, unsigned length) {
    if (length-- == 0) return 0;
    if (rank || length < MAX_SHORT_ZEROS) {
        out[0] = (char)(rank ? RANKED | (rank - 1) << 2 | length : length);
        return 1;
    }
    out[0] = (char)(LONG_ZEROS | length >> 8);
    out[1] = (char)length;
    return 2;
}

void hll_describe_runs(struct slice sketch, struct buffer *out) {
    struct run run;
    for (size_t at = HEADER_SIZE; (run = run_at(sketch, at)).size; at += run.size) {
        if (at > HEADER_SIZE) buffer_append_byte(out, ' ');
        if (run.rank)
            buffer_printf(out, "v:%u,%u", run.rank, run.length);
        else
            buffer_printf(out, "%c:%u", run.size == 1 ? 'z' : 'Z', run.length);
    }
}

static bool stays_sparse(const struct string *sketch, size_t new_size) {
    return new_size <= MAX(string_slice(sketch).size, (size_t)max_sparse_size);
}

/* All the registers at once */

bool hll_merge_into(struct hll_registers *registers, struct slice sketch) {
    if (hll_is_dense(sketch)) {
        hll_registers_merge(registers, sketch.data + HEADER_SIZE);
        return true;
    }
    size_t index = 0;
    for (size_t at = HEADER_SIZE; at < sketch.size;) {
        struct run run = run_at(sketch, at);
        if (!run.size || index + run.length > HLL_REGISTERS) return false;
        for (size_t i = index; run.rank && i < index + run.length; i++)
            registers->ranks[i] = MAX(registers->ranks[i], run.rank);
        index += run.length;
        at += run.size;
    }
    return index == HLL_REGISTERS;
}

static void assign_dense(struct string *sketch, const struct hll_registers *registers) {
    REQUIRE(string_resize_unfilled(sketch, DENSE_SIZE));
    string_bytes(sketch)[ENCODING_AT] = DENSE;
    hll_registers_pack(registers, string_bytes(sketch) + HEADER_SIZE);
}

static bool try_assign_sparse(struct string *sketch, const struct hll_registers *registers) {
    char runs[HLL_REGISTERS];
    size_t size = 0;
    for (unsigned index = 0, end = 0; index < HLL_REGISTERS; index = end) {
        unsigned rank = registers->ranks[index];
        if (rank > MAX_SPARSE_RANK) return false;
        unsigned limit = rank ? MIN(index + MAX_RANKED_LENGTH, HLL_REGISTERS) : HLL_REGISTERS;
        while (end < limit && registers->ranks[end] == rank) end++;
        size += write_run(runs + size, rank, end - index);
    }
    if (!stays_sparse(sketch, HEADER_SIZE + size)) return false;
    string_bytes(sketch)[ENCODING_AT] = SPARSE;
    splice(sketch, HEADER_SIZE, string_slice(sketch).size - HEADER_SIZE,
           (struct slice){runs, size});
    return true;
}

void hll_assign(struct string *sketch, const struct hll_registers *registers, bool dense) {
    if (dense || !try_assign_sparse(sketch, registers)) assign_dense(sketch, registers);
    mark_stale(sketch);
}

enum hll_result hll_make_dense(struct string *sketch) {
    if (hll_is_dense(string_slice(sketch))) return HLL_UNCHANGED;
    struct hll_registers registers = {0};
    if (!hll_merge_into(&registers, string_slice(sketch))) return HLL_DAMAGED;
    assign_dense(sketch, &registers);
    return HLL_CHANGED;
}

/* One register */

static enum hll_result raise_dense(struct string *sketch, unsigned index, unsigned rank) {
    size_t bit = (size_t)index * 6, shift = bit % 8;
    uint8_t *low = (uint8_t *)string_bytes(sketch) + HEADER_SIZE + bit / 8;
    uint8_t *high = low + (shift > 2); /* The last register has no byte after it. */
    unsigned window = *low | *high << 8, old_rank = window >> shift & 63;
    if (old_rank >= rank) return HLL_UNCHANGED;
    window ^= (old_rank ^ rank) << shift;
    *high = window >> 8;
    *low = window;
    return HLL_CHANGED;
}

static enum hll_result raise_as_dense(struct string *sketch, unsigned index, unsigned rank) {
    if (hll_make_dense(sketch) == HLL_DAMAGED) return HLL_DAMAGED;
    return raise_dense(sketch, index, rank);
}

/* Joins equal neighbours among a run that was split in three and the runs on either side. */
static void join_runs(struct string *sketch, size_t at) {
    for (int pair = 0; pair < 5; pair++) {
        struct slice bytes = string_slice(sketch);
        struct run run = run_at(bytes, at), next = run_at(bytes, at + run.size);
        if (run.rank && run.rank == next.rank && run.length + next.length <= MAX_RANKED_LENGTH) {
            char joined[2];
            size_t size = write_run(joined, run.rank, run.length + next.length);
            splice(sketch, at, run.size + next.size, (struct slice){joined, size});
        } else {
            at += run.size;
        }
    }
}

static enum hll_result raise_sparse(struct string *sketch, unsigned index, unsigned rank) {
    struct slice bytes = string_slice(sketch);
    size_t at = HEADER_SIZE, previous = at;
    unsigned before = index; /* Becomes this register's offset within its run. */
    struct run run;
    while ((run = run_at(bytes, at)).size && run.length <= before) {
        before -= run.length;
        previous = at;
        at += run.size;
    }
    if (!run.size) return HLL_DAMAGED;
    if (run.rank >= rank) return HLL_UNCHANGED;

    char parts[6];
    size_t size = write_run(parts, run.rank, before);
    size += write_run(parts + size, rank, 1);
    size += write_run(parts + size, run.rank, run.length - before - 1);
    if (!stays_sparse(sketch, bytes.size - run.size + size))
        return raise_as_dense(sketch, index, rank);
    splice(sketch, at, run.size, (struct slice){parts, size});
    join_runs(sketch, previous);
    return HLL_CHANGED;
}

/* The hash's low bits choose a register. The rank is the place of the lowest one above them. */
enum hll_result hll_add(struct string *sketch, struct slice item) {
    uint64_t hash = murmur_64(item, 0xadc83b19);
    unsigned index = hash % HLL_REGISTERS;
    unsigned rank = 1 + __builtin_ctzll(hash >> HLL_INDEX_BITS | UINT64_C(1) << (HLL_MAX_RANK - 1));
    bool sparse = !hll_is_dense(string_slice(sketch)) && rank <= MAX_SPARSE_RANK;
    enum hll_result result = (sparse ? raise_sparse : raise_as_dense)(sketch, index, rank);
    if (result == HLL_CHANGED) mark_stale(sketch);
    return result;
}

const struct setting hyperloglog_settings[] = {
    {"hll-sparse-max-bytes", SETTING_BYTES, &max_sparse_size, 0, INT64_MAX,
     .summary = "The size past which a HyperLogLog takes its fixed, dense form."},
    {0},
};
