#include "server/config/acl_file.h"

#include "text/words.h"

enum { ERRORS_LIMIT = 4096, QUOTED_LIMIT = 128 }; /* In bytes. */

/* The error quotes only a rule about a command. Any other could be a mistyped password, so the
 * error gives its position instead. `words` starts with the user's name. */
static void note_bad_rule(struct buffer *errors, const char *where, struct slice rule,
                          const char *reason, const struct slice *words, size_t count) {
    buffer_printf(errors, "%s: ", where);
    if (reason == rule_names_nothing && *rule.data != '(')
        buffer_printf(errors, "Error in applying operation '%.*s': ",
                      SLICE_ARGS(slice_head(rule, QUOTED_LIMIT)));
    buffer_append(errors, slice_of(reason));
    for (size_t i = 1; i < count; i++)
        if (slice_equal(words[i], rule)) buffer_printf(errors, " (word %zu after the name)", i);
    buffer_append(errors, S(". "));
}

void acl_draft_add(struct acl_draft *draft, const struct slice *words, size_t count,
                   const char *where) {
    struct slice name = words[0];
    const char *failure = user_check_name(name);
    if (failure) {
        buffer_printf(&draft->errors, "%s: %s. ", where, failure);
        return;
    }
    if (!map_get(&draft->names, name)) {
        map_add(&draft->names, name, 1);
    } else if (count < 2 || !slice_is(words[1], "reset")) {
        buffer_printf(&draft->errors, "%s: Duplicate user '%.*s' found. ", where,
                      SLICE_ARGS(slice_head(name, QUOTED_LIMIT)));
        return;
    }
    struct user *user = user_create(name);
    VECTOR_PUSH(&draft->users, user);
    struct buffer culprit = {0};
    failure = user_apply(user, words + 1, count - 1, &culprit);
    if (failure)
        note_bad_rule(&draft->errors, where, buffer_slice(&culprit), failure, words, count);
    buffer_free(&culprit);
}

static void read_line(struct acl_draft *draft, struct slice line, const char *where) {
    static const struct slice byte_order_mark = {"\xef\xbb\xbf", 3};
    if (slice_starts_with(line, byte_order_mark)) line = slice_skip(line, byte_order_mark.size);
    struct slice keyword = term_take(&line);
    if (!keyword.size || *keyword.data == '#') return;
    slice_vector words = {0};
    for (struct slice word; (word = term_take(&line)).size;) VECTOR_PUSH(&words, word);
    if (slice_is(keyword, "user") && words.count)
        acl_draft_add(draft, words.items, words.count, where);
    else
        buffer_printf(&draft->errors,
                      "%s should start with user keyword followed by the username. ", where);
    VECTOR_FREE(&words);
}

/* A line ends with LF, CR LF or CR. */
void acl_draft_read(struct acl_draft *draft, struct slice text, const char *file_name) {
    struct buffer where = {0};
    struct slice lines = S("");
    for (size_t number = 1; (text.size || lines.size) && draft->errors.size < ERRORS_LIMIT;
         number++) {
        if (!lines.size) lines = slice_split(&text, '\n');
        where.size = 0;
        buffer_printf(&where, "%s:%zu", file_name, number);
        struct slice line = slice_split(&lines, '\r');
        if (memchr(line.data, '\0', line.size)) {
            buffer_printf(&draft->errors, "%s: A NUL byte: save the file as UTF-8 text. ",
                          buffer_text(&where));
            break; /* In UTF-16, every line has some. */
        }
        read_line(draft, line, buffer_text(&where));
    }
    buffer_free(&where);
}

void acl_draft_free(struct acl_draft *draft) {
    users_release(&draft->users);
    map_clear(&draft->names, NULL);
    buffer_free(&draft->errors);
}

void acl_file_format(const user_vector *users, struct buffer *out) {
    for (size_t i = 0; i < users->count; i++) {
        user_describe(users->items[i], out);
        buffer_append_byte(out, '\n');
    }
}
