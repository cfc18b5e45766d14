#include "rounds.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/rng.h"
#include "formats/resp/resp.h"
#include "memory/vector.h"
#include "text/number.h"

enum { QUOTIENT_DIGITS = 8, VALUE_DIGITS = 8, VALUE_HEADS = 100000000 };

struct hole {
    char kind;
    size_t offset, width;
    uint64_t bound;
};

struct rounds {
    struct buffer text;
    VECTOR(struct hole) holes;
    int64_t commands;
    uint64_t written;
    struct rng rng;
};

static void add_hole(struct rounds *rounds, struct buffer *word, char kind, uint64_t bound) {
    size_t width = kind == 'v' ? bound : kind == 'q' ? QUOTIENT_DIGITS : UINT_SLICE(bound - 1).size;
    struct hole hole = {kind, word->size, width, bound};
    if (kind == 'v')
        hole = (struct hole){'r', word->size + 1, MIN(width - 1, VALUE_DIGITS), VALUE_HEADS};
    VECTOR_PUSH(&rounds->holes, hole);
    while (width--) buffer_append_byte(word, (char)('a' + rng_below(&rounds->rng, 26)));
}

static void add_word(struct rounds *rounds, struct slice pattern) {
    struct buffer word = {0};
    size_t first_hole = rounds->holes.count;
    while (pattern.size) {
        buffer_append(&word, slice_split(&pattern, '{'));
        if (!pattern.size) break;
        struct slice hole = slice_split(&pattern, '}');
        uint64_t bound;
        REQUIRE(hole.size > 2 && number_parse_uint(slice_skip(hole, 2), &bound) && bound > 0);
        add_hole(rounds, &word, *hole.data, bound);
    }
    resp_write_bulk(&rounds->text, buffer_slice(&word));
    for (size_t i = first_hole; i < rounds->holes.count; i++)
        rounds->holes.items[i].offset += rounds->text.size - word.size - 2;
    buffer_free(&word);
}

struct rounds *rounds_create(const char *template, uint64_t seed) {
    struct rounds *rounds = NEW(struct rounds, .rng = rng_create(seed));
    slice_vector words = {0};
    for (struct slice rest = slice_of(template); rest.size;) {
        struct slice word = slice_split(&rest, ' ');
        if (!slice_is(word, ";")) VECTOR_PUSH(&words, word);
        if (!slice_is(word, ";") && rest.size) continue;
        resp_write_header(&rounds->text, '*', (int64_t)words.count);
        for (size_t i = 0; i < words.count; i++) add_word(rounds, words.items[i]);
        words.count = 0;
        rounds->commands++;
    }
    VECTOR_FREE(&words);
    return rounds;
}

int64_t rounds_commands(const struct rounds *rounds) { return rounds->commands; }

static uint32_t number_for(struct rounds *rounds, const struct hole *hole, uint64_t shared) {
    if (hole->kind == 'i') return rounds->written % hole->bound;
    if (hole->kind == 'q') return rounds->written / hole->bound;
    return (__uint128_t)(hole->kind == 'k' ? shared : rng_next(&rounds->rng)) * hole->bound >> 64;
}

void rounds_write(struct rounds *rounds, struct buffer *out, int64_t count) {
    for (; count > 0; count--, rounds->written++) {
        buffer_append(out, buffer_slice(&rounds->text));
        char *round = out->data + out->size - rounds->text.size;
        uint64_t shared = rng_next(&rounds->rng);
        for (size_t i = 0; i < rounds->holes.count; i++) {
            struct hole hole = rounds->holes.items[i];
            uint32_t number = number_for(rounds, &hole, shared);
            for (; hole.width--; number /= 10) round[hole.offset + hole.width] = '0' + number % 10;
        }
    }
}
