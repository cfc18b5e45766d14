#include "engine/acl/acl_selector.h"

#include "engine/acl/acl_databases.h"
#include "engine/acl/acl_terms.h"
#include "engine/registry/absent.h"
#include "settings/settings.h"
#include "text/glob.h"

enum { MAY_READ = 1 << 0, MAY_WRITE = 1 << 1, MAY_READ_AND_WRITE = MAY_READ | MAY_WRITE };

struct selector {
    bool runs[MAX_COMMANDS];
    term_vector first_words; /* Each lets through the command whose id is its tag. */
    bool began_with_all;     /* Whether the rules follow +@all or -@all. */
    term_vector rules;       /* Only to describe it. Each is a name, tagged with + or -. */
    bool all_keys, all_channels;
    term_vector keys; /* Patterns, tagged with what may be done. */
    term_vector channels;
    struct databases databases;
};

static _Atomic int64_t starts_with_channels;
const char rule_is_malformed[] = "Syntax error";
const char rule_names_nothing[] = "Unknown command or category name in ACL";

struct selector *selector_create(void) {
    return NEW(struct selector, .all_channels = starts_with_channels);
}

struct selector *selector_copy(const struct selector *selector) {
    struct selector *copy = memory_copy(selector, sizeof *selector);
    copy->first_words = terms_copy(&selector->first_words);
    copy->rules = terms_copy(&selector->rules);
    copy->keys = terms_copy(&selector->keys);
    copy->channels = terms_copy(&selector->channels);
    copy->databases = databases_copy(&selector->databases);
    return copy;
}

void selector_destroy(struct selector *selector) {
    terms_clear(&selector->first_words);
    terms_clear(&selector->rules);
    terms_clear(&selector->keys);
    terms_clear(&selector->channels);
    VECTOR_FREE(&selector->databases.ids);
    memory_free(selector);
}

/* Rules about commands */

static void set_all_commands(struct selector *selector, bool allowed) {
    memset(selector->runs, allowed, sizeof selector->runs);
    selector->began_with_all = allowed;
    terms_clear(&selector->first_words);
    terms_clear(&selector->rules);
}

static void set_command(struct selector *selector, const struct known_command *command,
                        bool allowed) {
    selector->runs[command->id] = allowed;
    for (size_t i = 0; i < command->children.count; i++)
        selector->runs[command->children.items[i]->id] = allowed;
    term_vector *words = &selector->first_words;
    for (size_t i = words->count; i-- > 0;)
        if (words->items[i].tag == command->id) terms_remove(words, &words->items[i]);
}

static const char *set_category(struct selector *selector, struct slice name, bool allowed) {
    uint64_t category = acl_category_named(name);
    for (unsigned id = 0; id < registry_count(); id++)
        if (registry_at(id)->categories & category) set_command(selector, registry_at(id), allowed);
    return category ? NULL : rule_names_nothing;
}

/* "select|0": a command that has no subcommands, but only with this word after it. */
static const char *allow_first_word(struct selector *selector, struct slice name) {
    const char *bar = memrchr(name.data, '|', name.size);
    if (!bar) return rule_names_nothing;
    struct slice head = {name.data, (size_t)(bar - name.data)};
    struct slice word = slice_skip(name, head.size + 1);
    const struct known_command *command = registry_find_full(head);
    if (!command) return rule_names_nothing;
    if (command->parent) return "Allowing first-arg of a subcommand is not supported";
    if (!word.size || !term_is_plain(word)) return rule_is_malformed;
    if (command->children.count) return rule_names_nothing;
    terms_append(&selector->first_words, word, command->id);
    return NULL;
}

static const char *set_named(struct selector *selector, struct slice name, bool allowed) {
    if (slice_starts_with(name, S("@")))
        return set_category(selector, slice_skip(name, 1), allowed);
    const struct known_command *command = registry_find_full(name);
    if (!command) return allowed ? allow_first_word(selector, name) : rule_names_nothing;
    set_command(selector, command, allowed);
    return NULL;
}

/* A rule replaces those about the same name, and about its subcommands. */
static void record_rule(term_vector *rules, struct slice name, char sign) {
    struct buffer lower = {0};
    for (size_t i = 0; i < name.size; i++) buffer_append_byte(&lower, ascii_lower(name.data[i]));
    name = buffer_slice(&lower);
    for (size_t i = rules->count; i-- > 0;) {
        struct slice old = rules->items[i].text;
        if (slice_starts_with(old, name) && (old.size == name.size || old.data[name.size] == '|'))
            terms_remove(rules, &rules->items[i]);
    }
    terms_append(rules, name, (unsigned)sign);
    buffer_free(&lower);
}

static const char *apply_command_rule(struct selector *selector, char sign, struct slice name) {
    if (slice_is(name, "@all")) {
        set_all_commands(selector, sign == '+');
        return NULL;
    }
    const char *failure = set_named(selector, name, sign == '+');
    if (failure && !(name_is_absent(name) && term_is_plain(name))) return failure;
    record_rule(&selector->rules, name, sign);
    return NULL;
}

/* Rules about keys and channels */

/* Reads "~", "%R~", "%W~" or "%RW~". Gives 0 for anything else. */
static unsigned take_key_rights(struct slice *rule) {
    struct slice prefix = slice_split(rule, '~');
    if (!prefix.size || slice_is(prefix, "%RW") || slice_is(prefix, "%WR"))
        return MAY_READ_AND_WRITE;
    if (slice_is(prefix, "%R")) return MAY_READ;
    return slice_is(prefix, "%W") ? MAY_WRITE : 0;
}

static const char *add_key_pattern(struct selector *selector, struct slice rule) {
    if (selector->all_keys)
        return "Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does "
               "not have any effect. Try 'resetkeys' to start with an empty list of patterns";
    unsigned rights = take_key_rights(&rule);
    if (!rights || !term_is_plain(rule)) return rule_is_malformed;
    terms_include(&selector->keys, rule)->tag |= rights;
    return NULL;
}

static const char *add_channel_pattern(struct selector *selector, struct slice pattern) {
    if (selector->all_channels)
        return "Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and "
               "does not have any effect. Try 'resetchannels' to start with an empty list of "
               "channels";
    if (!term_is_plain(pattern)) return rule_is_malformed;
    terms_include(&selector->channels, pattern);
    return NULL;
}

const char *selector_apply(struct selector *selector, struct slice rule) {
    if (slice_is(rule, "allkeys") || slice_is(rule, "~*") || slice_is(rule, "resetkeys")) {
        selector->all_keys = !slice_is(rule, "resetkeys");
        terms_clear(&selector->keys);
        return NULL;
    }
    if (slice_is(rule, "allchannels") || slice_is(rule, "&*") || slice_is(rule, "resetchannels")) {
        selector->all_channels = !slice_is(rule, "resetchannels");
        terms_clear(&selector->channels);
        return NULL;
    }
    if (databases_take_rule(rule)) return databases_apply(&selector->databases, rule);
    if (slice_is(rule, "allcommands")) rule = S("+@all");
    if (slice_is(rule, "nocommands")) rule = S("-@all");
    switch (rule.size ? *rule.data : '\0') {
    case '~':
    case '%': return add_key_pattern(selector, rule);
    case '&': return add_channel_pattern(selector, slice_skip(rule, 1));
    case '+':
    case '-': return apply_command_rule(selector, *rule.data, slice_skip(rule, 1));
    default: return rule_is_malformed;
    }
}

/* Describing */

static bool has_rights_to_any_key(const struct selector *selector, unsigned rights) {
    if (selector->all_keys) return true;
    const struct term *star = terms_find(&selector->keys, S("*"));
    return star && (star->tag & rights) == rights;
}

void selector_describe_commands(const struct selector *selector, struct buffer *out) {
    buffer_append(out, selector->began_with_all ? S("+@all") : S("-@all"));
    for (size_t i = 0; i < selector->rules.count; i++) {
        const struct term *rule = &selector->rules.items[i];
        buffer_printf(out, " %c%s", (char)rule->tag, rule->text.data);
    }
}

void selector_describe_keys(const struct selector *selector, struct buffer *out) {
    static const char *const prefixes[] = {
        [MAY_READ] = "%R~", [MAY_WRITE] = "%W~", [MAY_READ_AND_WRITE] = "~"};
    if (has_rights_to_any_key(selector, MAY_READ_AND_WRITE)) {
        buffer_append(out, S("~*")); /* Alone, since no pattern could be read back after it. */
        return;
    }
    for (size_t i = 0; i < selector->keys.count; i++) {
        const struct term *pattern = &selector->keys.items[i];
        buffer_printf(out, "%s%s%s", i ? " " : "", prefixes[pattern->tag], pattern->text.data);
    }
}

void selector_describe_channels(const struct selector *selector, struct buffer *out) {
    if (selector->all_channels) buffer_append(out, S("&*"));
    for (size_t i = 0; i < selector->channels.count; i++)
        buffer_printf(out, "%s&%s", i ? " " : "", selector->channels.items[i].text.data);
}

void selector_describe_databases(const struct selector *selector, struct buffer *out) {
    databases_describe(&selector->databases, out);
}

/* Databases are named only if they are limited, so that Redis can read the rest. */
void selector_describe(const struct selector *selector, struct buffer *out) {
    selector_describe_keys(selector, out);
    if (selector->all_keys || selector->keys.count) buffer_append_byte(out, ' ');
    if (!selector->all_channels) buffer_append(out, S("resetchannels "));
    selector_describe_channels(selector, out);
    if (selector->all_channels || selector->channels.count) buffer_append_byte(out, ' ');
    if (selector_limits_databases(selector)) {
        selector_describe_databases(selector, out);
        buffer_append_byte(out, ' ');
    }
    selector_describe_commands(selector, out);
}

/* Judging */

static bool allows_command(const struct selector *selector, const struct request *request) {
    const struct known_command *command = request->command;
    if (selector->runs[command->id] || command->row.flags & CMD_NO_AUTH) return true;
    for (size_t i = 0; i < selector->first_words.count && request->count > 1; i++) {
        const struct term *word = &selector->first_words.items[i];
        if (word->tag == command->id && slice_is(request->words[1], word->text.data)) return true;
    }
    return false;
}

/* A command that neither reveals nor changes the value, such as EXISTS, needs either right. */
static bool allows_key(const struct selector *selector, struct slice key, unsigned use) {
    unsigned needed = (use & KEY_ACCESS ? MAY_READ : 0U) |
                      (use & (KEY_INSERT | KEY_UPDATE | KEY_DELETE) ? MAY_WRITE : 0U);
    for (size_t i = 0; i < selector->keys.count; i++) {
        const struct term *pattern = &selector->keys.items[i];
        if (!key.size && pattern->text.size) continue; /* Not even by a star, as in Redis. */
        if ((pattern->tag & needed) == needed && glob_match(pattern->text, key)) return true;
    }
    return selector->all_keys;
}

bool selector_allows_channel(const struct selector *selector, struct slice name, bool is_pattern) {
    for (size_t i = 0; i < selector->channels.count; i++) {
        struct slice pattern = selector->channels.items[i].text;
        if (is_pattern ? slice_equal(pattern, name) : glob_match(pattern, name)) return true;
    }
    return selector->all_channels;
}

/* The position of the first channel that is not allowed, or 0. Anyone may unsubscribe. */
static size_t find_refused_channel(const struct selector *selector, const struct request *request) {
    enum channel_spec spec = request->command->row.channels;
    bool is_pattern = spec == ALL_PATTERNS;
    for (size_t at = 1; spec && at < (spec == ONE_CHANNEL ? 2 : request->count); at++)
        if (!selector_allows_channel(selector, request->words[at], is_pattern)) return at;
    return 0;
}

struct verdict selector_judge(const struct selector *selector, const struct request *request,
                              int db_id, const struct plan *plan) {
    if (!allows_command(selector, request)) return (struct verdict){DENIED_COMMAND};
    size_t position;
    if (!databases_allow(&selector->databases, request, db_id, &position))
        return (struct verdict){DENIED_DATABASE, position};
    /* A malformed count names no keys: the handler refuses it before touching any. */
    for (size_t i = 0; !plan->is_malformed && i < plan->keys.count; i++) {
        struct planned_key key = plan->keys.items[i];
        if (!allows_key(selector, key.key.bytes, key.use))
            return (struct verdict){DENIED_KEY, key.position};
    }
    size_t channel = find_refused_channel(selector, request);
    return (struct verdict){channel ? DENIED_CHANNEL : DENIED_NOTHING, channel};
}

bool selector_limits_databases(const struct selector *selector) {
    return selector->databases.are_limited;
}

bool selector_reads_key(const struct selector *selector, struct slice key) {
    return allows_key(selector, key, USE_READ);
}

bool selector_reads_any_key(const struct selector *selector) {
    return has_rights_to_any_key(selector, MAY_READ);
}

bool selector_is_unrestricted(const struct selector *selector) {
    return selector->all_keys && selector->all_channels && !selector_limits_databases(selector) &&
           !memchr(selector->runs, false, registry_count());
}

static const char *const channel_defaults[] = {"resetchannels", "allchannels", NULL};

const struct setting selector_settings[] = {
    {"acl-pubsub-default", SETTING_CHOICE, &starts_with_channels, .choices = channel_defaults,
     .summary = "Whether a new user may use every channel, or none."},
    {0},
};
