#include "extensions/timeseries/value/gorilla.h"

#include "extensions/timeseries/value/bit_stream.h"
#include "formats/rdb/rdb_input.h"

enum {
    MOST_ONES = 6,
    LEADING_BITS = 5,
    WIDTH_BITS = 6,
    SAMPLE_ROOM = 19 + BIT_STREAM_PADDING, /* For the longest sample, in bytes. */
};

static const unsigned change_widths[MOST_ONES + 1] = {0, 5, 8, 11, 15, 32, 64};

/* Its window is empty, so the first xor must open one. */
static const struct gorilla_header empty_header = {.leading = 32, .trailing = 32};

static unsigned window_width(const struct gorilla_header *state) {
    return (unsigned)(64 - state->leading - state->trailing);
}

/* Writing */

void gorilla_empty(struct gorilla_chunk *chunk) {
    chunk->header = empty_header;
    chunk->bytes.size = 0;
    *buffer_reserve(&chunk->bytes, 1) = 0;
}

static void put_time(struct gorilla_header *state, struct bit_stream *out, uint64_t time) {
    uint64_t step = time - state->last_time, change = step - state->last_step;
    unsigned ones = change != 0;
    while (ones && sign_extend(change, change_widths[ones]) != (int64_t)change) ones++;
    bits_put(out, low_bits(UINT64_MAX, ones), MIN(ones + 1, MOST_ONES));
    bits_put(out, low_bits(change, change_widths[ones]), change_widths[ones]);
    state->last_step = step;
}

static void put_value(struct gorilla_header *state, struct bit_stream *out, uint64_t value) {
    uint64_t difference = value ^ state->last_value;
    bits_put(out, difference != 0, 1);
    if (!difference) return;
    unsigned leading = MIN(64 - bit_width(difference), (1 << LEADING_BITS) - 1);
    unsigned trailing = (unsigned)__builtin_ctzll(difference), width = 64 - leading - trailing;
    bool keeps_window = leading >= state->leading && trailing >= state->trailing &&
                        window_width(state) < LEADING_BITS + WIDTH_BITS + width;
    bits_put(out, !keeps_window, 1);
    if (!keeps_window) {
        bits_put(out, leading, LEADING_BITS);
        bits_put(out, width - 1, WIDTH_BITS);
        state->leading = leading;
        state->trailing = trailing;
    }
    bits_put(out, difference >> state->trailing, window_width(state));
}

void gorilla_append(struct gorilla_chunk *chunk, struct sample sample) {
    struct gorilla_header *state = &chunk->header;
    uint64_t time = (uint64_t)sample.time, value = bits_of_double(sample.value);
    if (state->count++ == 0) {
        state->first_time = time;
        state->first_value = value;
    } else {
        buffer_reserve(&chunk->bytes, SAMPLE_ROOM);
        struct bit_stream out = {(unsigned char *)chunk->bytes.data, state->bit_count};
        put_time(state, &out, time);
        put_value(state, &out, value);
        state->bit_count = out.position;
        chunk->bytes.size = bit_stream_size(&out);
    }
    state->last_time = time;
    state->last_value = value;
}

/* Reading */

static void get_time(struct gorilla_header *state, struct bit_stream *in) {
    unsigned ones = (unsigned)__builtin_ctzll(~bits_peek(in) | 1 << MOST_ONES);
    in->position += MIN(ones + 1, MOST_ONES);
    unsigned width = change_widths[ones];
    state->last_step += (uint64_t)sign_extend(bits_get(in, width), width);
    state->last_time += state->last_step;
}

static bool get_value(struct gorilla_header *state, struct bit_stream *in) {
    if (!bits_get(in, 1)) return true;
    if (bits_get(in, 1)) {
        state->leading = bits_get(in, LEADING_BITS);
        uint64_t width = bits_get(in, WIDTH_BITS) + 1;
        if (state->leading + width > 64) return false;
        state->trailing = 64 - state->leading - width;
    }
    state->last_value ^= bits_get(in, window_width(state)) << state->trailing;
    return true;
}

bool gorilla_read(const struct gorilla_header *header, struct slice bytes,
                  bool (*visit)(struct sample sample, void *context), void *context) {
    if (header->bit_count > bytes.size * 8) return false;

    /* With room after the bits, one check for each sample is enough. */
    struct buffer padded = {0};
    buffer_append(&padded, slice_head(bytes, (header->bit_count + 7) / 8));
    memset(buffer_reserve(&padded, SAMPLE_ROOM), 0, SAMPLE_ROOM);
    struct bit_stream in = {(unsigned char *)padded.data};

    struct gorilla_header state = empty_header;
    state.last_time = header->first_time;
    state.last_value = header->first_value;
    bool is_sound = true;
    for (uint64_t i = 0; is_sound && i < header->count; i++) {
        if (i > 0) {
            get_time(&state, &in);
            is_sound = get_value(&state, &in) && in.position <= header->bit_count;
        }
        struct sample sample = {(int64_t)state.last_time, double_of_bits(state.last_value)};
        is_sound = is_sound && visit(sample, context);
    }
    buffer_free(&padded);
    return is_sound;
}
