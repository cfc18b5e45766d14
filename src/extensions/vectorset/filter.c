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

static bool is_in_array(struct operand part, struct slice array) {
    struct text_arena arena = {0};
    bool is_found = false;
    for (struct operand each; !is_found && attributes_next(&array, &arena, &each);)
        is_found = are_equal(part, each);
    text_arena_free(&arena);
    return is_found;
}

static bool is_in(const struct filter *filter, struct operand part, struct operand whole) {
    if (part.kind == OPERAND_STRING && whole.kind == OPERAND_STRING)
        return memmem(whole.text.data, whole.text.size, part.text.data, part.text.size);
    for (size_t i = 0; whole.kind == OPERAND_TUPLE && i < whole.count; i++)
        if (are_equal(part, filter->tuple_items.items[whole.first + i])) return true;
    return whole.kind == OPERAND_ARRAY && is_in_array(part, whole.text);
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
                      struct operand b) {
    switch (operation) {
    case OP_OR: return is_true(a) || is_true(b);
    case OP_AND: return is_true(a) && is_true(b);
    case OP_EQUAL: return are_equal(a, b);
    case OP_UNEQUAL: return !are_equal(a, b);
    case OP_IN: return is_in(filter, a, b);
    default: return calculate(operation, number_of(a), number_of(b));
    }
}

static bool read_fields(struct filter *filter, struct slice attributes, struct text_arena *arena) {
    for (size_t i = 0; i < filter->fields.count; i++) {
        struct field *field = &filter->fields.items[i];
        if (!attributes_field(attributes, field->name, arena, &field->value)) return false;
    }
    return true;
}

static bool run(struct filter *filter) {
    struct operand *end = filter->stack;
    for (size_t i = 0; i < filter->steps.count; i++) {
        const struct step *step = &filter->steps.items[i];
        if (step->operation == PUSH_LITERAL) {
            *end++ = step->literal;
        } else if (step->operation == PUSH_FIELD) {
            *end++ = filter->fields.items[step->field].value;
        } else if (step->operation == OP_NOT) {
            end[-1] = (struct operand){OPERAND_NUMBER, .number = !is_true(end[-1])};
        } else {
            end--;
            double result = combine(filter, step->operation, end[-1], end[0]);
            end[-1] = (struct operand){OPERAND_NUMBER, .number = result};
        }
    }
    return is_true(filter->stack[0]);
}

bool filter_matches(struct filter *filter, struct slice attributes) {
    struct text_arena arena = {0};
    bool matches = read_fields(filter, attributes, &arena) && run(filter);
    text_arena_free(&arena);
    return matches;
}
