#include "settings/settings.h"

#include <inttypes.h>

#include "text/number.h"
#include "text/words.h"

enum { LONGEST_TYPO = 64 };

static VECTOR(const struct setting *) settings;
static struct buffer reason;

void settings_add(const struct setting *rows) {
    for (const struct setting *row = rows; row->name; row++) {
        REQUIRE(!settings_find(slice_of(row->name)) && row->summary);
        if (row->text) *row->text = memory_copy_text(slice_of(*row->text));
        VECTOR_PUSH(&settings, row);
    }
}

size_t settings_count(void) { return settings.count; }
const struct setting *settings_at(size_t index) { return settings.items[index]; }

const struct setting *settings_find(struct slice name) {
    for (size_t i = 0; i < settings.count; i++) {
        const struct setting *setting = settings.items[i];
        if (slice_is(name, setting->name) || (setting->alias && slice_is(name, setting->alias)))
            return setting;
    }
    return NULL;
}

/* How many letters must be added, dropped or changed to turn one into the other. */
static size_t edit_distance(struct slice typed, struct slice name) {
    size_t row[LONGEST_TYPO + 1];
    for (size_t j = 0; j <= typed.size; j++) row[j] = j;
    for (size_t i = 0; i < name.size; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < typed.size; j++) {
            size_t by_change = diagonal + (ascii_lower(typed.data[j]) != name.data[i]);
            size_t by_gap = MIN(row[j], row[j + 1]) + 1;
            diagonal = row[j + 1];
            row[j + 1] = MIN(by_change, by_gap);
        }
    }
    return row[typed.size];
}

const struct setting *settings_nearest(struct slice name) {
    name = slice_head(name, LONGEST_TYPO);
    const struct setting *nearest = NULL;
    size_t least = MAX(name.size / 3, 2) + 1;
    for (size_t i = 0; i < settings.count; i++) {
        size_t distance = edit_distance(name, slice_of(settings.items[i]->name));
        if (distance >= least) continue;
        least = distance;
        nearest = settings.items[i];
    }
    return nearest;
}

static bool needs_quotes(struct slice word) {
    for (size_t i = 0; i < word.size; i++)
        if (word.data[i] <= ' ' || word.data[i] > '~' || strchr("\"'\\", word.data[i])) return true;
    return word.size == 0;
}

void settings_write_line(struct buffer *out, const char *name, const struct slice *words,
                         size_t count) {
    buffer_append(out, slice_of(name));
    for (size_t i = 0; i < count; i++) {
        buffer_append_byte(out, ' ');
        if (needs_quotes(words[i]))
            words_quote(out, words[i]);
        else
            buffer_append(out, words[i]);
    }
    buffer_append_byte(out, '\n');
}

bool settings_parse_bytes(struct slice text, int64_t *bytes) {
    static const struct {
        const char *suffix;
        int64_t factor;
    } units[] = {{"", 1},        {"b", 1},        {"k", 1000},       {"kb", 1 << 10},
                 {"m", 1000000}, {"mb", 1 << 20}, {"g", 1000000000}, {"gb", 1 << 30}};
    size_t digits = 0;
    while (digits < text.size && text.data[digits] >= '0' && text.data[digits] <= '9') digits++;
    uint64_t count = 0; /* As in Redis, no digits mean 0, and the largest number no limit. */
    if (digits && !number_parse_uint(slice_head(text, digits), &count)) return false;
    count = MIN(count, INT64_MAX);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (slice_is(slice_skip(text, digits), units[i].suffix))
            return !__builtin_mul_overflow(count, units[i].factor, bytes);
    return false;
}

static const char *parse_bool(const struct setting *setting, struct slice value) {
    if (!slice_is(value, "yes") && !slice_is(value, "no")) return "argument must be 'yes' or 'no'";
    *setting->number = slice_is(value, "yes");
    return NULL;
}

static const char *parse_number(const struct setting *setting, struct slice value) {
    int64_t number;
    if (setting->kind == SETTING_BYTES && !settings_parse_bytes(value, &number))
        return "argument must be a memory value";
    if (setting->kind == SETTING_INT && !number_parse_int(value, &number))
        return "argument couldn't be parsed into an integer";
    if (number < setting->min || number > setting->max) {
        buffer_printf(&reason, "argument must be between %" PRId64 " and %" PRId64 " inclusive",
                      setting->min, setting->max);
        return buffer_text(&reason);
    }
    *setting->number = number;
    return NULL;
}

static const char *parse_choice(const struct setting *setting, struct slice value) {
    buffer_printf(&reason, "argument(s) must be one of the following: ");
    for (int i = 0; setting->choices[i]; i++) {
        if (slice_is(value, setting->choices[i])) {
            *setting->number = i;
            return NULL;
        }
        buffer_printf(&reason, "%s%s", i ? ", " : "", setting->choices[i]);
    }
    return buffer_text(&reason);
}

static const char *parse_text(const struct setting *setting, struct slice value) {
    if (memchr(value.data, '\0', value.size)) return "argument must not contain a NUL byte";
    memory_free((void *)*setting->text);
    *setting->text = memory_copy_text(value);
    return NULL;
}

const char *setting_parse(const struct setting *setting, struct slice value) {
    reason.size = 0;
    const char *refusal = setting->parse ? setting->parse(value) : NULL;
    if (refusal) return refusal;
    switch (setting->kind) {
    case SETTING_BOOL: return parse_bool(setting, value);
    case SETTING_INT:
    case SETTING_BYTES: return parse_number(setting, value);
    case SETTING_CHOICE: return parse_choice(setting, value);
    case SETTING_TEXT: return parse_text(setting, value);
    case SETTING_CUSTOM:
    case SETTING_LINES: break;
    }
    return NULL;
}

void setting_format(const struct setting *setting, struct buffer *out) {
    switch (setting->kind) {
    case SETTING_BOOL: buffer_append(out, *setting->number ? S("yes") : S("no")); break;
    case SETTING_INT:
    case SETTING_BYTES: buffer_append(out, INT_SLICE(*setting->number)); break;
    case SETTING_CHOICE:
        buffer_append(out, slice_of(setting->choices[atomic_load(setting->number)]));
        break;
    case SETTING_TEXT: buffer_append(out, slice_of(*setting->text)); break;
    case SETTING_CUSTOM: setting->format(out); break;
    case SETTING_LINES: break;
    }
}
