#include "extensions/timeseries/value/predictor.h"

enum {
    ESCAPE_ZEROS = 12,
    WIDTH_BITS = 6,
    RESCALING_COST = 32, /* In bits, roughly. */
};

static uint64_t zigzag(uint64_t number) { return number << 1 ^ -(number >> 63); }
static uint64_t unzigzag(uint64_t code) { return code >> 1 ^ -(code & 1); }

/* Predicting. The writer and the reader take the same steps. */

static uint16_t averaged(uint16_t average, uint64_t miss) {
    return (uint16_t)(average - average / 4 + 4 * bit_width(zigzag(miss)));
}

static unsigned order_for(unsigned average) { return MIN((average + 4) / 16, 63); }

static uint64_t next_time(const struct predictor *predictor) {
    return predictor->time + predictor->time_step;
}

static uint64_t next_number(const struct predictor *predictor) {
    bool is_counter = predictor->counter_miss < predictor->gauge_miss;
    return predictor->number + (is_counter ? predictor->number_step : 0);
}

static unsigned number_order(const struct predictor *predictor) {
    return order_for(MIN(predictor->counter_miss, predictor->gauge_miss));
}

static bool is_fresh(const struct predictor *predictor) { return predictor->scale == NO_SCALE; }

static void learn_time(struct predictor *predictor, uint64_t time) {
    if (LIKELY(!is_fresh(predictor))) {
        predictor->time_miss = averaged(predictor->time_miss, time - next_time(predictor));
        predictor->time_step = time - predictor->time;
    }
    predictor->time = time;
}

static void learn_value(struct predictor *predictor, struct scaled value) {
    uint64_t step = 0;
    if (LIKELY(value.scale == predictor->scale)) {
        step = (uint64_t)value.number - predictor->number;
        predictor->gauge_miss = averaged(predictor->gauge_miss, step);
        predictor->counter_miss = averaged(predictor->counter_miss, step - predictor->number_step);
    }
    predictor->number = (uint64_t)value.number;
    predictor->number_step = step;
    predictor->scale = (uint8_t)value.scale;
}

/* Writing */

/* Fails, and writes nothing, if the miss is too wide for the order. */
static bool put_miss(struct bit_stream *out, uint64_t miss, unsigned order) {
    uint64_t code = zigzag(miss), high = code >> order;
    if (UNLIKELY(high >= (1 << ESCAPE_ZEROS) - 1)) return false;
    unsigned zeros = bit_width(high + 1) - 1, prefix_width = 2 * zeros + 1;
    uint64_t prefix = (low_bits(high + 1, zeros) << 1 | 1) << zeros, rest = low_bits(code, order);
    if (LIKELY(prefix_width + order <= NARROW_FIELD)) {
        bits_put_narrow(out, prefix | rest << prefix_width, prefix_width + order);
    } else {
        bits_put_narrow(out, prefix, prefix_width);
        bits_put(out, rest, order);
    }
    return true;
}

static void put_literal(struct bit_stream *out, uint64_t number) {
    unsigned width = bit_width(zigzag(number) | 1);
    bits_put(out, width - 1, WIDTH_BITS);
    bits_put(out, zigzag(number), width);
}

static void put_time(struct predictor *predictor, struct bit_stream *out, uint64_t time) {
    if (UNLIKELY(is_fresh(predictor)) ||
        !put_miss(out, time - next_time(predictor), order_for(predictor->time_miss))) {
        bits_put(out, 0, ESCAPE_ZEROS);
        put_literal(out, time);
    }
    learn_time(predictor, time);
}

/* A scale stays while values fit it, unless another saves more than the change costs. That is how a
 * series of decimals recovers from one NaN. */
static struct scaled choose_scale(const struct predictor *predictor, double value) {
    struct scaled kept;
    if (UNLIKELY(!scale_try(value, predictor->scale, &kept))) return scale_best(value);
    unsigned cost = bit_width(zigzag((uint64_t)kept.number - next_number(predictor)));
    if (LIKELY(cost <= RESCALING_COST)) return kept;
    struct scaled best = scale_best(value);
    return RESCALING_COST + bit_width(zigzag((uint64_t)best.number)) < cost ? best : kept;
}

static void put_value(struct predictor *predictor, struct bit_stream *out, double value) {
    struct scaled scaled = choose_scale(predictor, value);
    if (UNLIKELY(scaled.scale != predictor->scale) ||
        !put_miss(out, (uint64_t)scaled.number - next_number(predictor), number_order(predictor))) {
        bits_put(out, scaled.scale << ESCAPE_ZEROS, ESCAPE_ZEROS + SCALE_BITS);
        put_literal(out, (uint64_t)scaled.number);
    }
    learn_value(predictor, scaled);
}

/* It works on copies, which a store of bytes cannot alias, so they stay in registers. */
FLATTEN void predictor_write(struct predictor *predictor, struct bit_stream *out,
                             struct sample sample) {
    struct predictor state = *predictor;
    struct bit_stream stream = *out;
    put_time(&state, &stream, (uint64_t)sample.time);
    put_value(&state, &stream, sample.value);
    *predictor = state;
    out->position = stream.position;
}

/* Reading */

/* Fails at an escape, which it consumes. */
static bool get_miss(struct bit_stream *in, unsigned order, uint64_t *miss) {
    uint64_t bits = bits_peek(in);
    unsigned zeros = (unsigned)__builtin_ctzll(bits | 1 << ESCAPE_ZEROS);
    if (UNLIKELY(zeros == ESCAPE_ZEROS)) {
        in->position += ESCAPE_ZEROS;
        return false;
    }
    uint64_t high = low_bits(bits >> (zeros + 1), zeros) + (UINT64_C(1) << zeros) - 1;
    in->position += 2 * zeros + 1;
    *miss = unzigzag(high << order | bits_get(in, order));
    return true;
}

static uint64_t get_literal(struct bit_stream *in) {
    unsigned width = (unsigned)bits_get(in, WIDTH_BITS) + 1;
    return unzigzag(bits_get(in, width));
}

static int64_t get_time(struct predictor *predictor, struct bit_stream *in) {
    /* Most series are regular, and then there is nothing to learn. */
    if (predictor->time_miss < 4 && bits_peek(in) & 1) {
        in->position++;
        return (int64_t)(predictor->time = next_time(predictor));
    }
    uint64_t miss;
    bool is_near = get_miss(in, order_for(predictor->time_miss), &miss);
    learn_time(predictor, is_near ? next_time(predictor) + miss : get_literal(in));
    return (int64_t)predictor->time;
}

static double get_value(struct predictor *predictor, struct bit_stream *in) {
    struct scaled scaled = {.scale = predictor->scale};
    uint64_t miss;
    if (get_miss(in, number_order(predictor), &miss)) {
        scaled.number = (int64_t)(next_number(predictor) + miss);
    } else {
        scaled.scale = (unsigned)bits_get(in, SCALE_BITS);
        scaled.number = (int64_t)get_literal(in);
    }
    learn_value(predictor, scaled);
    return scaled_value(scaled);
}

FLATTEN size_t predictor_read(const unsigned char *bytes, size_t count, int64_t until,
                              struct sample *out) {
    struct predictor predictor = FRESH_PREDICTOR;
    struct bit_stream in = {(unsigned char *)bytes};
    for (size_t i = 0; i < count; i++) {
        out[i].time = get_time(&predictor, &in);
        out[i].value = get_value(&predictor, &in);
        if (out[i].time >= until) return i + 1;
    }
    return count;
}
