/* Random ACL files: nothing crashes or leaks, and what is accepted reads back the same once saved.
 */
#include "check.h"
#include "server/config/acl_file.h"

static const char *const pieces[] = {
    "\nuser a", "\r\nUSER b", "\nuser c", " on",    " off", " >p",   " <p",        " nopass",
    " reset",   " ~",         " %R~",     " %W~",   " &",   " +get", " -get",      " +@all",
    " -@read",  " +get|",     " -module", " +xy|z", " +xy", " (",    " (+get",     ")",
    " )",       "*",          "k",        "|",      "\"",   "\t",    " resetkeys", " \xff"};

static void register_commands(void) {
    static const struct command children[] = {{"z", .summary = ""}, {0}};
    static const struct command rows[] = {{"get", .flags = CMD_READONLY, .summary = ""},
                                          {"xy", .subcommands = children, .summary = ""},
                                          {0}};
    registry_add("test", rows);
}

/* Returns whether the text was accepted. */
static bool read_and_save(struct slice text, struct buffer *saved) {
    struct acl_draft draft = {0};
    acl_draft_read(&draft, text, "file");
    bool is_accepted = draft.errors.size == 0 && draft.users.count == map_count(&draft.names);
    saved->size = 0;
    if (is_accepted) acl_file_format(&draft.users, saved);
    acl_draft_free(&draft);
    return is_accepted;
}

static void test_saved_users_read_back(void **state) {
    struct rng rng = seeded_rng();
    register_commands();
    struct buffer text = {0}, saved = {0}, saved_again = {0};
    int accepted = 0;
    for (int round = 0; round < 50000; round++) {
        text.size = 0;
        buffer_append(&text, S("user u"));
        for (size_t left = rng_below(&rng, 12); left > 0; left--)
            buffer_append(&text, slice_of(pieces[rng_below(&rng, COUNT_OF(pieces))]));
        if (round % 8 == 0) text.data[rng_below(&rng, text.size)] = (char)rng_next(&rng);
        if (!read_and_save(buffer_slice(&text), &saved)) continue;
        accepted++;
        CHECK(read_and_save(buffer_slice(&saved), &saved_again));
        assert_string_equal(buffer_text(&saved), buffer_text(&saved_again));
    }
    CHECK(accepted > 5000);
    buffer_free(&text);
    buffer_free(&saved);
    buffer_free(&saved_again);
    VECTOR_FREE(&((struct known_command *)registry_find(S("xy")))->children);
}

RUN_TESTS(TEST(test_saved_users_read_back))
