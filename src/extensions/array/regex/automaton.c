#include "extensions/array/regex/automaton.h"

#include <limits.h>
#include <tre/tre.h>

#include "base/clock.h"
#include "memory/vector.h"

enum {
    MAX_ATOMS = 8192,      /* With repeats written out. Matching needs stack for each. */
    MAX_TEXT = 256 * 1024, /* Of the plain form. */
    MAX_COMPILE_STEPS = 1 << 28,
    RECORD_SIZE = 64,          /* About what TRE takes for a transition, or a member of a set. */
    STEPS_PER_CHECK = 1 << 20, /* Of matching, between looks at the clock. */
};

struct automaton {
    regex_t compiled;
    size_t bytes_per_check;
};

/* TRE works on wide characters. It takes NUL for the end of the text, and brackets cannot hold the
 * others just anywhere. So these bytes get codes of their own, in patterns and in text. */
static const unsigned char MOVED_BYTES[] = {'\0', '-', '[', ']', '^'};
enum { FIRST_MOVED_CODE = UINT8_MAX + 1, UNUSED_CODE = FIRST_MOVED_CODE + sizeof MOVED_BYTES };

static wchar_t code_of(unsigned char byte) {
    static const uint8_t places[UINT8_MAX + 1] = {
        [0] = 1, ['-'] = 2, ['['] = 3, [']'] = 4, ['^'] = 5};
    return places[byte] ? FIRST_MOVED_CODE + places[byte] - 1 : byte;
}

/* Costing. TRE builds Glushkov's automaton, in which each range that can end one part has a
 * transition to each that can start the next. Doubles cannot overflow. */

struct outline {
    double firsts, lasts; /* How many ranges can start a match of some part, and end one. */
    double fan;           /* The most transitions that one of the lasts has so far. */
    bool may_be_empty;
};

struct writer {
    VECTOR(wchar_t) text;
    double atoms, most_ranges, transitions, set_members, compile_steps;
};

static const struct outline EMPTY = {.may_be_empty = true};

/* Returns the new fan. To add a transition, TRE passes all that its state has already. */
static double connect(struct writer *writer, struct outline from, struct outline to) {
    writer->transitions += from.lasts * to.firsts;
    writer->compile_steps += from.lasts * to.firsts * (from.fan + to.firsts);
    return from.fan + to.firsts;
}

static struct outline in_sequence(struct writer *writer, struct outline a, struct outline b) {
    double fan = connect(writer, a, b);
    struct outline both = {a.firsts, b.lasts, b.fan, a.may_be_empty && b.may_be_empty};
    if (a.may_be_empty) {
        both.firsts += b.firsts;
        writer->set_members += both.firsts + b.firsts;
    }
    if (b.may_be_empty) {
        both.lasts += a.lasts;
        both.fan = MAX(b.fan, fan);
        writer->set_members += both.lasts;
    }
    return both;
}

static struct outline in_choice(struct writer *writer, struct outline a, struct outline b) {
    struct outline either = {a.firsts + b.firsts, a.lasts + b.lasts, MAX(a.fan, b.fan),
                             a.may_be_empty || b.may_be_empty};
    writer->set_members += either.firsts + either.lasts;
    return either;
}

static bool is_too_large(const struct writer *writer) {
    return writer->atoms > MAX_ATOMS || writer->text.count > MAX_TEXT ||
           writer->compile_steps * writer->most_ranges > MAX_COMPILE_STEPS;
}

/* Writing the plain form: brackets of ranges, assertions, (?:...), and | * + ? */

static void put(struct writer *writer, const char *text) {
    while (*text) VECTOR_PUSH(&writer->text, (unsigned char)*text++);
}

static void put_range(struct writer *writer, wchar_t low, wchar_t high) {
    VECTOR_PUSH(&writer->text, low);
    put(writer, "-");
    VECTOR_PUSH(&writer->text, high);
}

static struct outline write_set(struct writer *writer, const struct byte_set *set) {
    double ranges = 0;
    put(writer, "[");
    for (wchar_t code = 0, low = 0, high = 0; code <= UNUSED_CODE; code++) {
        if (code < FIRST_MOVED_CODE && code_of((unsigned char)code) != code) continue;
        if (code < UNUSED_CODE &&
            byte_set_has(set, code < FIRST_MOVED_CODE ? (unsigned)code
                                                      : MOVED_BYTES[code - FIRST_MOVED_CODE])) {
            low = low ? low : code;
            high = code;
        } else if (low) {
            put_range(writer, low, high);
            ranges++, low = 0;
        }
    }
    if (ranges == 0) put_range(writer, UNUSED_CODE, UNUSED_CODE), ranges++;
    put(writer, "]");
    writer->atoms++;
    writer->most_ranges = MAX(writer->most_ranges, ranges);
    writer->set_members += ranges * (ranges + 1);
    return (struct outline){ranges, ranges};
}

static struct outline write_node(struct writer *writer, const struct regex_node *node);

static struct outline write_group(struct writer *writer, const struct regex_node *group) {
    bool is_choice = group->kind == REGEX_CHOICE;
    put(writer, "(?:");
    struct outline all = group->child ? write_node(writer, group->child) : EMPTY;
    for (const struct regex_node *part = group->child; part && (part = part->next);) {
        if (is_choice) put(writer, "|");
        all = (is_choice ? in_choice : in_sequence)(writer, all, write_node(writer, part));
    }
    put(writer, ")");
    return all;
}

/* Up to `count` copies, as (x(x(x)?)?)?, which needs fewer transitions than x?x?x? would. */
static struct outline write_optional(struct writer *writer, const struct regex_node *node,
                                     int count) {
    struct outline one = EMPTY, all = EMPTY;
    for (int i = 0; i < count; i++) {
        put(writer, "(?:");
        one = write_node(writer, node);
    }
    for (int i = 0; i < count; i++) {
        put(writer, ")?");
        all = in_sequence(writer, one, all);
        all.may_be_empty = true;
    }
    return all;
}

static struct outline write_loop(struct writer *writer, const struct regex_node *node,
                                 bool is_needed) {
    struct outline loop = write_node(writer, node);
    put(writer, is_needed ? "+" : "*");
    loop.fan = connect(writer, loop, loop);
    loop.may_be_empty |= !is_needed;
    return loop;
}

/* In the forms that TRE would choose, since it treats assertions differently in equivalent ones. */
static struct outline write_repeat(struct writer *writer, const struct regex_node *repeat) {
    bool loops = repeat->max == REGEX_UNBOUNDED, is_plus = loops && repeat->min == 1;
    struct outline all = EMPTY;
    put(writer, "(?:");
    for (int i = is_plus; i < repeat->min; i++)
        all = in_sequence(writer, all, write_node(writer, repeat->child));
    struct outline rest = loops ? write_loop(writer, repeat->child, is_plus)
                                : write_optional(writer, repeat->child, repeat->max - repeat->min);
    put(writer, ")");
    return in_sequence(writer, all, rest);
}

static struct outline write_node(struct writer *writer, const struct regex_node *node) {
    if (is_too_large(writer)) return EMPTY;
    switch (node->kind) {
    case REGEX_BYTE: return write_set(writer, &node->bytes);
    case REGEX_ASSERTION: put(writer, node->assertion); return EMPTY;
    case REGEX_REPEAT: return write_repeat(writer, node);
    default: return write_group(writer, node);
    }
}

struct automaton *automaton_create(const struct regex_node *root, struct regex_budget *budget) {
    regex_spend_time(budget, 0); /* Starts the budget's clock. */
    int64_t started_us = clock_steady_us();
    struct writer writer = {0};
    struct outline accepting = {1, 1};
    struct outline whole = in_sequence(&writer, write_node(&writer, root), accepting);
    double records = writer.transitions + writer.set_members + (double)writer.text.count;
    double steps_per_byte = whole.firsts + writer.transitions;

    struct automaton *automaton =
        NEW(struct automaton, .bytes_per_check = 1 + (size_t)(STEPS_PER_CHECK / steps_per_byte));
    if (is_too_large(&writer) || !regex_spend_memory(budget, (uint64_t)records * RECORD_SIZE) ||
        tre_regwncomp(&automaton->compiled, writer.text.items, writer.text.count,
                      REG_EXTENDED | REG_NOSUB) != REG_OK) {
        budget->is_overdrawn = true;
        memory_free(automaton);
        automaton = NULL;
    }
    VECTOR_FREE(&writer.text);
    regex_spend_time(budget, (uint64_t)(clock_steady_us() - started_us));
    return automaton;
}

void automaton_free(struct automaton *automaton) {
    if (automaton) tre_regfree(&automaton->compiled);
    memory_free(automaton);
}

/* Matching */

struct reader {
    struct slice text;
    size_t at, checked_at, bytes_per_check;
    int64_t checked_us;
    struct regex_budget *budget;
};

static bool check_time(struct reader *reader) {
    int64_t before_us = reader->checked_us;
    reader->checked_us = clock_steady_us();
    reader->budget->bytes_read += reader->at - reader->checked_at;
    reader->checked_at = reader->at;
    return regex_spend_time(reader->budget, (uint64_t)(reader->checked_us - before_us));
}

/* Returns whether the text has ended. */
static int read_code(wchar_t *code, unsigned *width, void *context) {
    struct reader *reader = context;
    bool has_ended =
        reader->at == reader->text.size ||
        (reader->at - reader->checked_at == reader->bytes_per_check && !check_time(reader));
    *code = has_ended ? L'\0' : code_of((unsigned char)reader->text.data[reader->at++]);
    *width = 1;
    return has_ended;
}

bool automaton_matches(const struct automaton *automaton, struct slice text,
                       struct regex_budget *budget) {
    budget->is_overdrawn |= text.size >= INT_MAX; /* TRE counts positions in an int. */
    if (budget->is_overdrawn) return false;
    struct reader reader = {text, .bytes_per_check = automaton->bytes_per_check,
                            .checked_us = clock_steady_us(), .budget = budget};
    tre_str_source source = {read_code, .context = &reader};
    int result = tre_reguexec(&automaton->compiled, &source, 0, NULL, 0);
    budget->is_overdrawn |= result != REG_OK && result != REG_NOMATCH;
    return check_time(&reader) && result == REG_OK;
}
