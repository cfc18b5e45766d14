#include "engine/acl/acl_user.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

enum { HASH_SIZE = 2 * SHA256_DIGEST_LENGTH };

const char rule_is_unclosed[] = "Unmatched parenthesis in acl selector";
static const char hex_digits[] = "0123456789abcdef";

const char *user_check_name(struct slice name) {
    if (!name.size) return "Usernames can't be empty";
    return term_is_plain(name) ? NULL : "Usernames can't contain spaces or null characters";
}

static void keep_selectors(struct user *user, size_t count) {
    while (user->selectors.count > count)
        selector_destroy(user->selectors.items[--user->selectors.count]);
}

static void reset(struct user *user) {
    user->is_enabled = user->needs_no_password = user->skips_sanitizing = false;
    terms_clear(&user->password_hashes);
    keep_selectors(user, 0);
    VECTOR_PUSH(&user->selectors, selector_create());
}

struct user *user_create(struct slice name) {
    struct user *user =
        NEW(struct user, .references = 1, .name = {memory_copy_text(name), name.size});
    reset(user);
    return user;
}

struct user *user_copy(const struct user *user) {
    struct user *copy = user_create(user->name);
    copy->is_enabled = user->is_enabled;
    copy->needs_no_password = user->needs_no_password;
    copy->skips_sanitizing = user->skips_sanitizing;
    copy->password_hashes = terms_copy(&user->password_hashes);
    keep_selectors(copy, 0);
    for (size_t i = 0; i < user->selectors.count; i++)
        VECTOR_PUSH(&copy->selectors, selector_copy(user->selectors.items[i]));
    return copy;
}

struct user *user_retain(struct user *user) {
    user->references++;
    return user;
}

void user_release(struct user *user) {
    if (!user || --user->references > 0) return;
    keep_selectors(user, 0);
    VECTOR_FREE(&user->selectors);
    terms_clear(&user->password_hashes);
    memory_free((void *)user->name.data);
    memory_free(user);
}

void users_release(user_vector *users) {
    for (size_t i = 0; i < users->count; i++) user_release(users->items[i]);
    VECTOR_FREE(users);
}

/* Passwords */

static struct slice hash_password(struct slice password, char out[HASH_SIZE]) {
    unsigned char sum[SHA256_DIGEST_LENGTH];
    REQUIRE(SHA256((const unsigned char *)password.data, password.size, sum));
    for (size_t i = 0; i < sizeof sum; i++) {
        out[2 * i] = hex_digits[sum[i] / 16];
        out[2 * i + 1] = hex_digits[sum[i] % 16];
    }
    return (struct slice){out, HASH_SIZE};
}

static bool is_hash(struct slice text) {
    for (size_t i = 0; i < text.size; i++)
        if (!memchr(hex_digits, text.data[i], sizeof hex_digits - 1)) return false;
    return text.size == HASH_SIZE;
}

/* > and < add and remove a password, and # and ! do the same by its hash. */
static const char *apply_password_rule(struct user *user, char sign, struct slice text) {
    char digits[HASH_SIZE];
    struct slice hash = sign == '>' || sign == '<' ? hash_password(text, digits) : text;
    if (!is_hash(hash))
        return "The password hash must be exactly 64 characters and contain only lowercase "
               "hexadecimal characters";
    if (sign == '>' || sign == '#') {
        terms_include(&user->password_hashes, hash);
        user->needs_no_password = false;
        return NULL;
    }
    struct term *known = terms_find(&user->password_hashes, hash);
    if (!known) return "The password you are trying to remove from the user does not exist";
    terms_remove(&user->password_hashes, known);
    return NULL;
}

static void forget_passwords(struct user *user, bool needs_none) {
    terms_clear(&user->password_hashes);
    user->needs_no_password = needs_none;
}

void user_set_password(struct user *user, struct slice password) {
    forget_passwords(user, true);
    if (password.size) apply_password_rule(user, '>', password);
}

/* It hashes first, so that the time taken does not tell which users exist. */
bool user_accepts_password(const struct user *user, struct slice password) {
    char hash[HASH_SIZE];
    hash_password(password, hash);
    if (!user) return false;
    bool matches = user->needs_no_password;
    for (size_t i = 0; i < user->password_hashes.count; i++)
        matches |= CRYPTO_memcmp(hash, user->password_hashes.items[i].text.data, HASH_SIZE) == 0;
    return matches && user->is_enabled;
}

/* Rules */

static bool opens_selector(struct slice word) { return slice_starts_with(word, S("(")); }
static bool closes_selector(struct slice word) {
    return word.size && word.data[word.size - 1] == ')';
}

static const char *add_selector(struct user *user, struct slice rules) {
    struct selector *selector = selector_create();
    VECTOR_PUSH(&user->selectors, selector);
    for (struct slice rule; (rule = term_take(&rules)).size;) {
        const char *failure = selector_apply(selector, rule);
        if (failure) return failure;
        if (closes_selector(rule)) return rule_is_malformed; /* It could not be read back. */
    }
    return NULL;
}

static const char *apply_rule(struct user *user, struct slice rule) {
    if (!rule.size) return NULL;
    if (slice_is(rule, "on") || slice_is(rule, "off"))
        user->is_enabled = slice_is(rule, "on");
    else if (slice_is(rule, "nopass") || slice_is(rule, "resetpass"))
        forget_passwords(user, slice_is(rule, "nopass"));
    else if (slice_is(rule, "sanitize-payload") || slice_is(rule, "skip-sanitize-payload"))
        user->skips_sanitizing = slice_is(rule, "skip-sanitize-payload");
    else if (slice_is(rule, "clearselectors"))
        keep_selectors(user, 1);
    else if (slice_is(rule, "reset"))
        reset(user);
    else if (*rule.data && strchr("><#!", *rule.data))
        return apply_password_rule(user, *rule.data, slice_skip(rule, 1));
    else if (opens_selector(rule))
        return add_selector(user, (struct slice){rule.data + 1, rule.size - 2});
    else
        return selector_apply(user->selectors.items[0], rule);
    return NULL;
}

/* Makes one rule of each selector's words. Returns a first word that nothing closes, or NULL. */
static const struct slice *join_selectors(const struct slice *words, size_t count,
                                          term_vector *rules) {
    const struct slice *opener = NULL;
    struct buffer rule = {0};
    for (size_t i = 0; i < count; i++) {
        if (!opener && opens_selector(words[i])) opener = &words[i];
        buffer_append(&rule, words[i]);
        if (opener && !closes_selector(words[i])) {
            buffer_append_byte(&rule, ' ');
            continue;
        }
        terms_append(rules, buffer_slice(&rule), 0);
        rule.size = 0;
        opener = NULL;
    }
    buffer_free(&rule);
    return opener;
}

const char *user_apply(struct user *user, const struct slice *rules, size_t count,
                       struct buffer *culprit) {
    term_vector joined = {0};
    const struct slice *unclosed = join_selectors(rules, count, &joined);
    const char *failure = unclosed ? rule_is_unclosed : NULL;
    if (unclosed) buffer_append(culprit, *unclosed);
    for (size_t i = 0; i < joined.count && !failure; i++) {
        failure = apply_rule(user, joined.items[i].text);
        if (failure) buffer_append(culprit, joined.items[i].text);
    }
    terms_clear(&joined);
    return failure;
}

size_t user_flags(const struct user *user, const char *names[USER_FLAG_LIMIT]) {
    size_t count = 0;
    names[count++] = user->is_enabled ? "on" : "off";
    if (user->needs_no_password) names[count++] = "nopass";
    names[count++] = user->skips_sanitizing ? "skip-sanitize-payload" : "sanitize-payload";
    return count;
}

void user_describe(const struct user *user, struct buffer *out) {
    buffer_printf(out, "user %s", user->name.data);
    const char *flags[USER_FLAG_LIMIT];
    for (size_t i = 0, count = user_flags(user, flags); i < count; i++)
        buffer_printf(out, " %s", flags[i]);
    for (size_t i = 0; i < user->password_hashes.count; i++)
        buffer_printf(out, " #%s", user->password_hashes.items[i].text.data);
    for (size_t i = 0; i < user->selectors.count; i++) {
        buffer_append(out, i ? S(" (") : S(" "));
        selector_describe(user->selectors.items[i], out);
        if (i) buffer_append_byte(out, ')');
    }
}

/* Judging */

bool user_is_unrestricted(const struct user *user) {
    return selector_is_unrestricted(user->selectors.items[0]);
}

bool user_allows_channel(const struct user *user, struct slice name, bool is_pattern) {
    for (size_t i = 0; i < user->selectors.count; i++)
        if (selector_allows_channel(user->selectors.items[i], name, is_pattern)) return true;
    return false;
}

/* A refusal comes from the selector that got furthest. */
struct verdict user_judge(const struct user *user, const struct request *request, int db_id,
                          struct plan *plan) {
    plan_make(plan, request);
    struct verdict furthest = {DENIED_COMMAND};
    for (size_t i = 0; i < user->selectors.count; i++) {
        struct verdict verdict = selector_judge(user->selectors.items[i], request, db_id, plan);
        if (!verdict.denial) return verdict;
        if (verdict.denial > furthest.denial ||
            (verdict.denial == furthest.denial && verdict.position > furthest.position))
            furthest = verdict;
    }
    return furthest;
}

bool user_reads_any_key(const struct user *user, const struct request *request, int db_id,
                        struct plan *plan) {
    plan_make(plan, request);
    for (size_t i = 0; i < user->selectors.count; i++) {
        const struct selector *selector = user->selectors.items[i];
        if (selector_reads_any_key(selector) &&
            !selector_judge(selector, request, db_id, plan).denial)
            return true;
    }
    return false;
}
