#include "engine/redaction.h"

#include "engine/settings.h"

enum { MIGRATE_FIRST_OPTION = 6 };

/* Each of these says how many of the words after words[at] are secret. */
typedef size_t secret_finder(const struct slice *words, size_t at);

static size_t after_anything(const struct slice *words, size_t at) { return SIZE_MAX; }

static size_t after_hello_option(const struct slice *words, size_t at) {
    return slice_is(words[at], "auth") && !slice_is(words[at - 1], "setname") ? 2 : 0;
}

static size_t after_migrate_option(const struct slice *words, size_t at) {
    return slice_is(words[at], "auth2") ? 2 : slice_is(words[at], "auth");
}

/* An unknown name may be a secret setting's, mistyped. */
static size_t after_setting_name(const struct slice *words, size_t at) {
    if (at % 2) return 0;
    const struct setting *setting = settings_find(words[at]);
    return !setting || setting->flags & SETTING_SECRET;
}

static const struct rule {
    const char *command;
    size_t first;
    secret_finder *secrets_after;
} rules[] = {
    {"auth", 0, after_anything},           {"acl|setuser", 1, after_anything},
    {"acl|getuser", 1, after_anything},    {"acl|deluser", 1, after_anything},
    {"hello", 1, after_hello_option},      {"migrate", MIGRATE_FIRST_OPTION, after_migrate_option},
    {"config|set", 2, after_setting_name},
};

static struct slice *apply(const struct rule *rule, const struct request *request) {
    struct slice *shown = memory_copy(request->words, request->count * sizeof *shown);
    for (size_t at = rule->first; at < request->count; at++)
        for (size_t left = rule->secrets_after(request->words, at);
             left > 0 && at + 1 < request->count; left--)
            shown[++at] = S("(redacted)");
    return shown;
}

struct slice *redaction_of(const struct request *request) {
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (strcmp(rules[i].command, request->command->full_name) == 0)
            return apply(&rules[i], request);
    return NULL;
}
