#include "commands/keys/sort_pattern.h"

#include "store/fields.h"

struct sort_pattern sort_pattern_parse(struct slice text) {
    struct sort_pattern pattern = {.is_element = slice_equal(text, S("#")), .after = text};
    pattern.before = slice_split(&pattern.after, '*');
    pattern.has_star = pattern.before.size < text.size;

    const char *arrow = memmem(pattern.after.data, pattern.after.size, "->", 2);
    if (!arrow) return pattern;
    size_t arrow_at = (size_t)(arrow - pattern.after.data);
    pattern.field = slice_skip(pattern.after, arrow_at + 2);
    if (pattern.field.size) pattern.after.size = arrow_at;
    return pattern;
}

struct slice sort_pattern_look_up(struct db *db, const struct sort_pattern *pattern,
                                  struct slice element, struct buffer *key, char *digits) {
    struct slice none = {0}, string;
    if (!pattern->has_star) return pattern->is_element ? element : none;
    key->size = 0;
    buffer_append(key, pattern->before);
    buffer_append(key, element);
    buffer_append(key, pattern->after);
    if (!pattern->field.size) return db_read_string(db, buffer_slice(key), &string) ? string : none;

    const struct hash *hash = db_read_fields(db, buffer_slice(key), one_field(&pattern->field));
    if (!hash) return none;
    struct field field = hash_get(hash, pattern->field, digits);
    return db_field_is_live(db, &field) ? field.value : none;
}
