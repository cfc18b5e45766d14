/* Turns a filter's text into steps, by the shunting-yard algorithm. What it accepts, and where it
 * says that a fault is, are as in Redis. */
#include <ctype.h>

#include "extensions/vectorset/filter_layout.h"
#include "structures/tables/map.h"

static const struct spelling {
    const char *text;
    enum operation operation;
} spellings[] = {
    /* Each comes before those that it starts with. */
    {"and", OP_AND},    {"not", OP_NOT},  {"or", OP_OR},       {"in", OP_IN},
    {"&&", OP_AND},     {"||", OP_OR},    {"**", OP_POWER},    {">=", OP_AT_LEAST},
    {"<=", OP_AT_MOST}, {"==", OP_EQUAL}, {"!=", OP_UNEQUAL},  {"!", OP_NOT},
    {">", OP_ABOVE},    {"<", OP_BELOW},  {"+", OP_ADD},       {"-", OP_SUBTRACT},
    {"*", OP_MULTIPLY}, {"/", OP_DIVIDE}, {"%", OP_REMAINDER}, {"(", OP_OPEN},
    {")", OP_CLOSE},
};

static int precedence_of(enum operation operation) {
    switch (operation) {
    case OP_OPEN: return -1;
    case OP_CLOSE:
    case OP_OR: return 0;
    case OP_AND: return 1;
    case OP_ADD:
    case OP_SUBTRACT: return 3;
    case OP_MULTIPLY:
    case OP_DIVIDE:
    case OP_REMAINDER: return 4;
    case OP_POWER: return 5;
    case OP_NOT: return 6;
    default: return 2; /* Comparisons. */
    }
}

struct compiler {
    struct filter *filter;
    struct slice rest;
    VECTOR(enum operation) waiting;
    struct map field_places; /* By name. */
    size_t depth, deepest;   /* Of the stack, when the steps so far have run. */
    bool is_unbalanced;
};

/* Words. A function that fails leaves `rest` at the fault. */

static int byte_at(struct slice text, size_t at) {
    return at < text.size ? (unsigned char)text.data[at] : '\0';
}

static struct slice take_while(struct slice *rest, size_t skipped, int (*belongs)(int)) {
    size_t size = skipped;
    while (belongs(byte_at(*rest, size))) size++;
    struct slice taken = slice_head(*rest, size);
    *rest = slice_skip(*rest, size);
    return taken;
}

static int is_letter(int c) { return ascii_lower((char)c) >= 'a' && ascii_lower((char)c) <= 'z'; }
static int is_in_name(int c) { return is_letter(c) || isdigit(c) || c == '_' || c == '-'; }
static int is_in_numeral(int c) { return isdigit(c) || c == '.' || c == 'e' || c == 'E'; }
static int is_in_operator(int c) { return is_letter(c) || (c && strchr("+-*%/!()<>=|&", c)); }

static int peek(struct slice *rest) {
    take_while(rest, 0, isspace);
    return byte_at(*rest, 0);
}

static bool take_byte(struct slice *rest, int byte) {
    if (peek(rest) != byte) return false;
    *rest = slice_skip(*rest, 1);
    return true;
}

static bool take_number(struct slice *rest, struct operand *literal) {
    literal->kind = OPERAND_NUMBER;
    return attributes_number(take_while(rest, 1, is_in_numeral), &literal->number);
}

/* A backslash keeps the next byte from ending the string, and stays in it. */
static bool take_string(struct slice *rest, struct operand *literal) {
    size_t end = 1;
    while (end < rest->size && rest->data[end] != rest->data[0])
        end += 1 + (rest->data[end] == '\\');
    *literal = (struct operand){OPERAND_STRING, .text = {rest->data + 1, end - 1}};
    bool is_closed = end < rest->size;
    *rest = slice_skip(*rest, is_closed ? end + 1 : rest->size);
    return is_closed;
}

static bool take_tuple(struct compiler *compiler, struct operand *literal) {
    struct slice *rest = &compiler->rest;
    struct filter *filter = compiler->filter;
    *literal = (struct operand){OPERAND_TUPLE, .first = filter->tuple_items.count};
    for (; !take_byte(rest, ']'); literal->count++) {
        struct operand item;
        int first = peek(rest);
        bool is_taken = first == '"' || first == '\''    ? take_string(rest, &item)
                        : isdigit(first) || first == '-' ? take_number(rest, &item)
                                                         : false;
        if (!is_taken || (peek(rest) != ']' && !take_byte(rest, ','))) return false;
        VECTOR_PUSH(&filter->tuple_items, item);
    }
    return true;
}

static bool take_operator(struct slice *rest, struct step *step) {
    if (slice_starts_with(*rest, S("null")) && !is_in_operator(byte_at(*rest, 4))) {
        *rest = slice_skip(*rest, 4);
        *step = (struct step){PUSH_LITERAL, .literal = {OPERAND_NULL}};
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (!slice_starts_with(*rest, slice_of(spellings[i].text))) continue;
        *rest = slice_skip(*rest, strlen(spellings[i].text));
        step->operation = spellings[i].operation;
        return true;
    }
    take_while(rest, 0, is_in_operator);
    return false;
}

static size_t place_of_field(struct compiler *compiler, struct slice name) {
    size_t *place = map_get(&compiler->field_places, name);
    if (place) return *place;
    place = map_add(&compiler->field_places, name, sizeof *place);
    *place = compiler->filter->fields.count;
    VECTOR_PUSH(&compiler->filter->fields, (struct field){name});
    return *place;
}

static bool take_step(struct compiler *compiler, bool follows_value, struct step *step) {
    struct slice *rest = &compiler->rest;
    int first = peek(rest);
    *step = (struct step){PUSH_LITERAL};
    if (isdigit(first) || (first == '-' && !follows_value && isdigit(byte_at(*rest, 1))))
        return take_number(rest, &step->literal);
    if (first == '"' || first == '\'') return take_string(rest, &step->literal);
    if (take_byte(rest, '[')) return take_tuple(compiler, &step->literal);
    if (first != '.') return take_operator(rest, step);
    if (rest->size > 1 && !is_in_name(byte_at(*rest, 1))) return false;
    *rest = slice_skip(*rest, 1);
    struct slice name = take_while(rest, 0, is_in_name);
    *step = (struct step){PUSH_FIELD, .field = place_of_field(compiler, name)};
    return true;
}

/* Ordering */

static void emit(struct compiler *compiler, struct step step) {
    size_t operands = step.operation <= PUSH_FIELD ? 0 : step.operation == OP_NOT ? 1 : 2;
    compiler->is_unbalanced |= compiler->depth < operands || step.operation == OP_OPEN;
    if (compiler->is_unbalanced) return;
    compiler->depth += 1 - operands;
    compiler->deepest = MAX(compiler->deepest, compiler->depth);
    VECTOR_PUSH(&compiler->filter->steps, step);
}

static void emit_waiting(struct compiler *compiler, int lowest_precedence) {
    while (compiler->waiting.count) {
        enum operation last = compiler->waiting.items[compiler->waiting.count - 1];
        if (precedence_of(last) < lowest_precedence) return;
        compiler->waiting.count--;
        emit(compiler, (struct step){last});
    }
}

static void add_operator(struct compiler *compiler, enum operation operation) {
    bool binds_from_right = operation == OP_POWER;
    if (operation != OP_OPEN) emit_waiting(compiler, precedence_of(operation) + binds_from_right);
    if (operation != OP_CLOSE)
        VECTOR_PUSH(&compiler->waiting, operation);
    else if (compiler->waiting.count)
        compiler->waiting.count--;
    else
        compiler->is_unbalanced = true;
}

static bool compile(struct compiler *compiler) {
    for (bool follows_value = false; peek(&compiler->rest);) {
        struct step step;
        if (!take_step(compiler, follows_value, &step)) return false;
        if (step.operation <= PUSH_FIELD)
            emit(compiler, step);
        else
            add_operator(compiler, step.operation);
        follows_value = step.operation <= PUSH_FIELD || step.operation == OP_CLOSE;
    }
    emit_waiting(compiler, precedence_of(OP_OPEN));
    return !compiler->is_unbalanced && compiler->depth == 1;
}

struct filter *filter_compile(struct slice text, struct slice *fault) {
    text = slice_split(&text, '\0');
    struct compiler compiler = {memory_alloc_zeroed(sizeof(struct filter)), text};
    bool is_sound = compile(&compiler);
    VECTOR_FREE(&compiler.waiting);
    map_clear(&compiler.field_places, NULL);
    if (is_sound) {
        compiler.filter->stack = memory_alloc(compiler.deepest * sizeof(struct operand));
        return compiler.filter;
    }
    *fault = compiler.rest.size ? compiler.rest : text;
    filter_destroy(compiler.filter);
    return NULL;
}

void filter_destroy(struct filter *filter) {
    if (!filter) return;
    VECTOR_FREE(&filter->steps);
    VECTOR_FREE(&filter->fields);
    VECTOR_FREE(&filter->tuple_items);
    memory_free(filter->stack);
    memory_free(filter);
}
