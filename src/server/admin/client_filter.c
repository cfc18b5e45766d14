#include "server/admin/client_filter.h"

#include <stdlib.h>

#include "engine/acl/acl_directory.h"
#include "engine/client/client_description.h"
#include "store/keyspace/context.h"
#include "text/number.h"

/* One option, as it was given. */
struct condition {
    bool is_given, is_negated;
    enum filter_purpose purpose;
    struct slice text; /* Its first value. */
    int64_t number;
    VECTOR(int64_t) ids;
};

/* Reading values */

static void read_text(struct args *args, struct condition *condition) { args_next(args); }

static bool starts_option(const struct args *args);

/* The list ends at the next option, and may be empty. As in Redis, KILL heeds only its last ID. */
static void read_ids(struct args *args, struct condition *condition) {
    bool kills = condition->purpose == FILTER_TO_KILL, is_first = true;
    const char *not_positive = "ERR client-id should be greater than 0";
    if (kills && !condition->is_negated) condition->ids.count = 0;
    for (int64_t id; args_more(args) && !starts_option(args); is_first = false) {
        if (!number_parse_int(args_next(args), &id)) {
            if (condition->is_negated || (kills && !is_first))
                args_reject(args, ERR_SYNTAX);
            else
                args_fail(args, "%s", kills ? not_positive : "ERR Invalid client ID");
            return;
        }
        if (id <= 0) args_fail(args, "%s", not_positive);
        VECTOR_PUSH(&condition->ids, id);
    }
}

static void read_kind(struct args *args, struct condition *condition) {
    int kind = ARGS_PICK(args, [KIND_NORMAL] = "normal", [KIND_REPLICA] = "replica",
                         [KIND_PUBSUB] = "pubsub", [KIND_MASTER] = "master");
    if (kind < 0 && args_take(args, "slave")) kind = KIND_REPLICA;
    if (kind < 0 && args_take(args, "primary")) kind = KIND_MASTER;
    if (kind < 0) args_fail(args, "ERR Unknown client type '%.*s'", SLICE_ARGS(condition->text));
    condition->number = kind;
}

static void read_user(struct args *args, struct condition *condition) {
    struct user *user = directory_find(args_next(args));
    if (!user) args_fail(args, "ERR No such user '%.*s'", SLICE_ARGS(condition->text));
    user_release(user);
}

static void read_number(struct args *args, struct condition *condition, const char *name) {
    if (!number_parse_int(args_next(args), &condition->number))
        args_fail(args, "ERR %s is not an integer or out of range", name);
}

static void read_seconds(struct args *args, struct condition *condition, const char *name) {
    read_number(args, condition, name);
    if (condition->number <= 0) args_fail(args, "ERR %s should be greater than 0", name);
}

static void read_age(struct args *args, struct condition *condition) {
    read_seconds(args, condition, "maxage");
}

static void read_idle(struct args *args, struct condition *condition) {
    read_seconds(args, condition, "idle");
}

static void read_database(struct args *args, struct condition *condition) {
    const char *name = condition->is_negated ? "NOT-DB" : "DB";
    read_number(args, condition, name);
    if (condition->number < 0 || condition->number >= database_count())
        args_fail(args, "ERR %s number should be between 0 and %d", name, database_count() - 1);
}

static int64_t letter_bit(char letter) { return INT64_C(1) << (letter - 'A'); }

static void read_letters(struct args *args, struct condition *condition, const char *known,
                         const char *noun, const char *negated_name) {
    struct slice letters = args_next(args);
    condition->number = 0;
    for (size_t i = 0; i < letters.size; i++) {
        if (!letters.data[i] || !strchr(known, letters.data[i])) {
            args_fail(args, "ERR Unknown %s found in the %s filter: %.*s", noun,
                      condition->is_negated ? negated_name : "provided", SLICE_ARGS(letters));
            return;
        }
        condition->number |= letter_bit(letters.data[i]);
    }
}

static void read_flags(struct args *args, struct condition *condition) {
    read_letters(args, condition, "ABEIMNOPRSTUbcdeirtux", "flags", "NOT-FLAGS");
}

static void read_capabilities(struct args *args, struct condition *condition) {
    read_letters(args, condition, "r", "capa", "NOT-CAPA");
}

/* Testing clients */

static int by_number(const void *a, const void *b) {
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

static bool has_id(const struct client *client, const struct condition *wanted) {
    int64_t id = (int64_t)client->id;
    return wanted->ids.count &&
           bsearch(&id, wanted->ids.items, wanted->ids.count, sizeof id, by_number);
}

static bool has_kind(const struct client *client, const struct condition *wanted) {
    return client_kind(client->facts.flags) == wanted->number;
}

static bool is_text(const char *text, const struct condition *wanted) {
    return text && slice_equal(slice_of(text), wanted->text);
}

static bool has_user(const struct client *client, const struct condition *wanted) {
    return is_text(client_user_name(client), wanted);
}

static bool has_address(const struct client *client, const struct condition *wanted) {
    return is_text(client->address.text, wanted);
}

static bool has_local_address(const struct client *client, const struct condition *wanted) {
    return is_text(client->local_address.text, wanted);
}

static bool has_name(const struct client *client, const struct condition *wanted) {
    return is_text(client->name, wanted);
}

static bool has_library(const struct client *client, const struct condition *wanted) {
    return is_text(client->library_name, wanted);
}

static bool has_version(const struct client *client, const struct condition *wanted) {
    return is_text(client->library_version, wanted);
}

static bool has_ip(const struct client *client, const struct condition *wanted) {
    const char *text = client->address.text, *port = strrchr(text, ':');
    if (!port || client->address.is_unix) return false;
    size_t bracket = *text == '[';
    return slice_equal((struct slice){text + bracket, (size_t)(port - text) - 2 * bracket},
                       wanted->text);
}

static bool has_database(const struct client *client, const struct condition *wanted) {
    return client->facts.db_id == wanted->number;
}

static bool is_as_old(const struct client *client, const struct condition *wanted) {
    return client_age_seconds(client) >= wanted->number;
}

static bool is_as_idle(const struct client *client, const struct condition *wanted) {
    return client_idle_seconds(client) >= wanted->number;
}

static bool includes(struct letters letters, const struct condition *wanted) {
    int64_t missing = wanted->number;
    for (const char *letter = letters.text; *letter; letter++) missing &= ~letter_bit(*letter);
    return missing == 0;
}

static bool has_flags(const struct client *client, const struct condition *wanted) {
    return includes(client_flag_letters(client), wanted);
}

static bool has_capabilities(const struct client *client, const struct condition *wanted) {
    return includes(client_capability_letters(client), wanted);
}

/* Options */

static const struct option {
    const char *names[2]; /* The second, if there is one, chooses the clients that fail the test. */
    void (*read)(struct args *args, struct condition *condition);
    bool (*test)(const struct client *client, const struct condition *wanted);
} options[] = {
    {{"ID", "NOT-ID"}, read_ids, has_id},
    {{"TYPE", "NOT-TYPE"}, read_kind, has_kind},
    {{"USER", "NOT-USER"}, read_user, has_user},
    {{"ADDR", "NOT-ADDR"}, read_text, has_address},
    {{"LADDR", "NOT-LADDR"}, read_text, has_local_address},
    {{"IP", "NOT-IP"}, read_text, has_ip},
    {{"NAME", "NOT-NAME"}, read_text, has_name},
    {{"LIB-NAME", "NOT-LIB-NAME"}, read_text, has_library},
    {{"LIB-VER", "NOT-LIB-VER"}, read_text, has_version},
    {{"DB", "NOT-DB"}, read_database, has_database},
    {{"FLAGS", "NOT-FLAGS"}, read_flags, has_flags},
    {{"CAPA", "NOT-CAPA"}, read_capabilities, has_capabilities},
    {{"MAXAGE"}, read_age, is_as_old},
    {{"IDLE"}, read_idle, is_as_idle},
};

/* Each option has two conditions, in the order of its names. */
enum { CONDITIONS = 2 * COUNT_OF(options), SKIP_ME = CONDITIONS, NO_OPTION };

struct client_filter {
    struct condition conditions[CONDITIONS];
    const struct client *spared;
};

/* The index of the condition that the next word names, if a value follows that. */
static size_t next_option(const struct args *args) {
    if (args_left(args) < 2) return NO_OPTION;
    struct slice word = args->words[args->next];
    for (size_t i = 0; i < CONDITIONS; i++) {
        const char *name = options[i / 2].names[i % 2];
        if (name && slice_is(word, name)) return i;
    }
    return slice_is(word, "SKIPME") ? SKIP_ME : NO_OPTION;
}

static bool starts_option(const struct args *args) { return next_option(args) != NO_OPTION; }

struct client_filter *client_filter_read(struct args *args, const struct client *caller,
                                         enum filter_purpose purpose) {
    struct client_filter *filter = memory_alloc_zeroed(sizeof *filter);
    int skips_caller = purpose == FILTER_TO_KILL;
    for (size_t i; args_more(args) && (i = next_option(args)) != NO_OPTION;) {
        args_next(args);
        if (i == SKIP_ME) {
            skips_caller = ARGS_PICK(args, "NO", "YES");
            if (skips_caller < 0) args_reject(args, ERR_SYNTAX);
            continue;
        }
        struct condition *condition = &filter->conditions[i];
        *condition = (struct condition){true, i % 2, purpose, args->words[args->next],
                                        .ids = condition->ids};
        options[i / 2].read(args, condition);
    }
    args_finish(args);
    filter->spared = skips_caller ? caller : NULL;
    for (struct condition *each = filter->conditions; each < filter->conditions + CONDITIONS;
         each++)
        if (each->ids.count) qsort(each->ids.items, each->ids.count, sizeof(int64_t), by_number);
    return filter;
}

void client_filter_free(struct client_filter *filter) {
    for (size_t i = 0; i < CONDITIONS; i++) VECTOR_FREE(&filter->conditions[i].ids);
    memory_free(filter);
}

bool client_filter_matches(const struct client_filter *filter, const struct client *client) {
    for (size_t i = 0; i < CONDITIONS; i++) {
        const struct condition *condition = &filter->conditions[i];
        if (condition->is_given && options[i / 2].test(client, condition) == condition->is_negated)
            return false;
    }
    return client != filter->spared;
}
