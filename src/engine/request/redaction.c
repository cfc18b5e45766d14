#include "engine/request/redaction.h"

#include "settings/settings.h"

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
    {"auth", 0, after_anything},         {"acl|setuser", 1, after_anything},
    {"acl|getuser", 1, after_anything},  {"acl|deluser", 1, after_anything},
    {"hello", 1, after_hello_option},    {"migrate", MIGRATE_FIRST_OPTION, after_migrate_option},
    {"cluster|peer", 2, after_anything}, {"config|set", 2, after_setting_name},
};

/* Commands that take another command as their last words. */
static const struct wrapper {
    const char *command;
    size_t own_words;
} wrappers[] = {{"acl|dryrun", 3}, {"command|getkeys", 2}, {"command|getkeysandflags", 2}};

static size_t own_words_of(const struct known_command *command) {
    for (size_t i = 0; command && i < COUNT_OF(wrappers); i++)
        if (strcmp(wrappers[i].command, command->full_name) == 0) return wrappers[i].own_words;
    return 0;
}

static struct slice *apply(const struct rule *rule, const struct request *request, size_t start) {
    struct slice *shown = memory_copy(request->words, request->count * sizeof *shown);
    for (size_t at = start + rule->first; at < request->count; at++)
        for (size_t left = rule->secrets_after(request->words + start, at - start);
             left > 0 && at + 1 < request->count; left--)
            shown[++at] = S("(redacted)");
    return shown;
}

struct slice *redaction_of(const struct request *request) {
    const struct known_command *command = request->command;
    size_t start = 0;
    for (size_t own; (own = own_words_of(command)) && (start += own) < request->count;)
        command = registry_resolve_logged(request->words + start, request->count - start);
    for (size_t i = 0; command && i < COUNT_OF(rules); i++)
        if (strcmp(rules[i].command, command->full_name) == 0)
            return apply(&rules[i], request, start);
    return NULL;
}
