/* Runs a filter's steps on an element's attributes. */
#include <math.h>

#include "extensions/vectorset/filter_layout.h"

/* Anything that is not a number, or a string that spells one, counts as 0. */
static double number_of(struct operand value) {
    double number;
    if (value.kind == OPERAND_NUMBER) return value.number;
    return value.kind == OPERAND_STRING && attributes_number(value.text, &number) ? number : 0;
}

static bool is_true(struct operand value) {
    if (value.kind == OPERAND_NUMBER) return value.number != 0;
    return value.kind == OPERAND_STRING ? value.text.size > 0 : value.kind != OPERAND_NULL;
}

static bool are_equal(struct operand a, struct operand b) {
    if (a.kind == OPERAND_STRING && b.kind == OPERAND_STRING) return slice_equal(a.text, b.text);
    if (a.kind == OPERAND_NULL || b.kind == OPERAND_NULL) return a.kind == b.kind;
    return number_of(a) == number_of(b);
}

static bool is_in(const struct filter *filter, struct operand part, struct operand whole,
                  struct text_arena *arena) {
    if (part.kind == OPERAND_STRING && whole.kind == OPERAND_STRING)
        return memmem(whole.text.data, whole.text.size, part.text.data, part.text.size);
    for (size_t i = 0; whole.kind == OPERAND_TUPLE && i < whole.count; i++)
        if (are_equal(part, filter->tuple_items.items[whole.first + i])) return true;
    for (struct operand each;
         whole.kind == OPERAND_ARRAY && attributes_next(&whole.text, arena, &each);)
        if (are_equal(part, each)) return true;
    return false;
}

static double calculate(enum operation operation, double a, double b) {
    switch (operation) {
    case OP_ABOVE: return a > b;
    case OP_AT_LEAST: return a >= b;
    case OP_BELOW: return a < b;
    case OP_AT_MOST: return a <= b;
    case OP_ADD: return a + b;
    case OP_SUBTRACT: return a - b;
    case OP_MULTIPLY: return a * b;
    case OP_DIVIDE: return a / b;
    case OP_REMAINDER: return fmod(a, b);
    default: return pow(a, b);
    }
}

static double combine(const struct filter *filter, enum operation operation, struct operand a,
                      struct operand b, struct text_arena *arena) {
    switch (operation) {
    case OP_OR: return is_true(a) || is_true(b);
    case OP_AND: return is_true(a) && is_true(b);
    case OP_EQUAL: return are_equal(a, b);
    case OP_UNEQUAL: return !are_equal(a, b);
    case OP_IN: return is_in(filter, a, b, arena);
    default: return calculate(operation, number_of(a), number_of(b));
    }
}

static bool run(struct filter *filter, struct slice attributes, struct text_arena *arena) {
    struct operand *end = filter->stack;
    for (size_t i = 0; i < filter->steps.count; i++) {
        const struct step *step = &filter->steps.items[i];
        if (step->operation == PUSH_LITERAL) {
            *end++ = step->operand;
        } else if (step->operation == PUSH_FIELD) {
            if (!attributes_field(attributes, step->operand.text, arena, end++)) return false;
        } else if (step->operation == OP_NOT) {
            end[-1] = (struct operand){OPERAND_NUMBER, .number = !is_true(end[-1])};
        } else {
            end--;
            double result = combine(filter, step->operation, end[-1], end[0], arena);
            end[-1] = (struct operand){OPERAND_NUMBER, .number = result};
        }
    }
    return is_true(filter->stack[0]);
}

bool filter_matches(struct filter *filter, struct slice attributes) {
    struct text_arena arena = {0};
    bool matches = run(filter, attributes, &arena);
    text_arena_free(&arena);
    return matches;
}
