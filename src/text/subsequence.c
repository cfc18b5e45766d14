/* The bit-parallel method of Crochemore, Iliopoulos, Pinzon and Reid (2001). Row i of the table is
 * for the first i bytes of the first string. Its bit j is clear where byte j of the second string
 * makes their common subsequence longer. */
#include "text/subsequence.h"

#include <stdint.h>

struct table_of_bits {
    uint64_t *words;
    size_t row_words;
};

static uint64_t *row_at(struct table_of_bits table, size_t row) {
    return table.words + row * table.row_words;
}

static bool has_bit(const uint64_t *row, size_t bit) { return row[bit / 64] >> bit % 64 & 1; }

static void advance(const uint64_t *row, const uint64_t *matches, uint64_t *next, size_t words) {
    __uint128_t sum = 0;
    for (size_t i = 0; i < words; i++) {
        sum = (sum >> 64) + row[i] + (row[i] & matches[i]);
        next[i] = (uint64_t)sum | (row[i] & ~matches[i]);
    }
}

static void trace_back(struct table_of_bits table, struct slice first, struct slice second,
                       common_runs *runs) {
    for (size_t i = first.size, j = second.size; i > 0 && j > 0;) {
        size_t size = 0;
        while (i > 0 && j > 0 && first.data[i - 1] == second.data[j - 1]) i--, j--, size++;
        if (size > 0)
            VECTOR_PUSH(runs, (struct common_run){i, j, size});
        else if (has_bit(row_at(table, i), j - 1))
            j--;
        else
            i--;
    }
}

bool subsequence_find(struct slice first, struct slice second, common_runs *runs) {
    if (first.size == 0 || second.size == 0) return true;

    /* The table is followed by a match mask for each distinct byte of the first string: a row with
     * a bit set wherever the second string has that byte. */
    const uint8_t *a = (const uint8_t *)first.data, *b = (const uint8_t *)second.data;
    size_t matches_of[256] = {0}, rows = first.size + 1;
    for (size_t i = 0; i < first.size; i++)
        if (!matches_of[a[i]]) matches_of[a[i]] = rows++;

    struct table_of_bits table = {.row_words = (second.size + 63) / 64};
    size_t row_size = table.row_words * sizeof(uint64_t), size;
    if (__builtin_mul_overflow(rows, row_size, &size)) return false;
    table.words = memory_try_resize(NULL, size);
    if (!table.words) return false;

    memset(table.words, 0xff, row_size);
    memset(row_at(table, first.size + 1), 0, (rows - first.size - 1) * row_size);
    for (size_t j = 0; j < second.size; j++)
        if (matches_of[b[j]]) row_at(table, matches_of[b[j]])[j / 64] |= (uint64_t)1 << j % 64;
    for (size_t i = 0; i < first.size; i++)
        advance(row_at(table, i), row_at(table, matches_of[a[i]]), row_at(table, i + 1),
                table.row_words);
    trace_back(table, first, second, runs);
    memory_free(table.words);
    return true;
}
