#include "extensions/json/path/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/clock.h"
#include "memory/buffer.h"
#include "memory/memory.h"

enum {
    KEPT_PATTERNS = 8,
    MAX_PATTERN = 32 * 1024, /* PCRE2's own limit is 64 KB of compiled code. */
    MAX_BACKTRACKS = 100000, /* From one starting place. */
    MAX_HEAP_KB = 16 * 1024,
    MAX_RECURSION = 100,
    WORKSPACE = 12 * 1024, /* Room for 2,048 ways at once. */
    STEPS_PER_CHECK = 1024,
    FREE_NS = 1000 * 1000 * 1000,
    NS_PER_SEARCH = 4000,
    NS_PER_BYTE = 1000,
};

struct pattern {
    struct buffer text;
    pcre2_code *code; /* NULL if it is invalid. */
};

struct json_matcher {
    struct pattern patterns[KEPT_PATTERNS];
    size_t compiled_count;
    pcre2_match_context *context;
    pcre2_match_data *match;
    size_t steps, step_weight; /* Since the clock was last read, and what each counts as. */
    int64_t deadline_ns, *used_ns;
};

static bool is_late(const struct json_matcher *matcher) {
    return matcher->used_ns && clock_thread_cpu_ns() > matcher->deadline_ns;
}

/* PCRE2's own limits start again at each place in the subject, so it calls here at every step. */
static int on_step(pcre2_callout_block *step, void *context) {
    struct json_matcher *matcher = context;
    matcher->steps += matcher->step_weight;
    if (matcher->steps < STEPS_PER_CHECK) return 0;
    matcher->steps = 0;
    return is_late(matcher) ? PCRE2_ERROR_CALLOUT : 0;
}

struct json_matcher *json_matcher_create(int64_t *used_ns) {
    struct json_matcher *matcher =
        NEW(struct json_matcher, .context = pcre2_match_context_create(NULL),
            .match = pcre2_match_data_create(1, NULL), .used_ns = used_ns,
            .deadline_ns = clock_thread_cpu_ns() + FREE_NS - (used_ns ? *used_ns : 0));
    REQUIRE(matcher->context && matcher->match);
    pcre2_set_callout(matcher->context, on_step, matcher);
    pcre2_set_heap_limit(matcher->context, MAX_HEAP_KB);
    return matcher;
}

void json_matcher_free(struct json_matcher *matcher) {
    if (matcher->used_ns)
        *matcher->used_ns = FREE_NS - (matcher->deadline_ns - clock_thread_cpu_ns());
    for (struct pattern *kept = matcher->patterns; kept < matcher->patterns + KEPT_PATTERNS;
         kept++) {
        buffer_free(&kept->text);
        pcre2_code_free(kept->code);
    }
    pcre2_match_context_free(matcher->context);
    pcre2_match_data_free(matcher->match);
    memory_free(matcher);
}

static pcre2_code *compile(struct slice text) {
    const uint32_t options =
        PCRE2_UTF | PCRE2_UCP | PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT;
    return pcre2_compile((PCRE2_SPTR)text.data, text.size, options, &(int){0}, &(PCRE2_SIZE){0},
                         NULL);
}

static const struct pattern *find(const struct json_matcher *matcher, struct slice text) {
    for (size_t i = 0; i < MIN(matcher->compiled_count, KEPT_PATTERNS); i++)
        if (slice_equal(buffer_slice(&matcher->patterns[i].text), text))
            return &matcher->patterns[i];
    return NULL;
}

static const struct pattern *add(struct json_matcher *matcher, struct slice text) {
    struct pattern *oldest = &matcher->patterns[matcher->compiled_count++ % KEPT_PATTERNS];
    oldest->text.size = 0;
    buffer_append(&oldest->text, text);
    pcre2_code_free(oldest->code);
    oldest->code = compile(text);
    return oldest;
}

static int backtrack(struct json_matcher *matcher, const pcre2_code *code, struct slice subject) {
    pcre2_set_match_limit(matcher->context, MAX_BACKTRACKS);
    pcre2_set_depth_limit(matcher->context, MAX_BACKTRACKS);
    return pcre2_match(code, (PCRE2_SPTR)subject.data, subject.size, 0, PCRE2_NO_UTF_CHECK,
                       matcher->match, matcher->context);
}

/* This is slower as a rule, but takes polynomial time where backtracking does not. */
static int follow_every_way(struct json_matcher *matcher, const pcre2_code *code,
                            struct slice subject) {
    pcre2_set_match_limit(matcher->context, UINT32_MAX);
    pcre2_set_depth_limit(matcher->context, MAX_RECURSION);
    int *workspace = memory_alloc(WORKSPACE * sizeof *workspace);
    int result = pcre2_dfa_match(code, (PCRE2_SPTR)subject.data, subject.size, 0,
                                 PCRE2_DFA_SHORTEST | PCRE2_NO_UTF_CHECK, matcher->match,
                                 matcher->context, workspace, WORKSPACE);
    memory_free(workspace);
    return result;
}

enum json_match json_matcher_search(struct json_matcher *matcher, struct slice pattern,
                                    struct slice subject) {
    const struct pattern *known = find(matcher, pattern);
    if (!known && (pattern.size > MAX_PATTERN || is_late(matcher))) return JSON_MATCH_TOO_COSTLY;
    const pcre2_code *code = (known ? known : add(matcher, pattern))->code;
    if (!code) return JSON_NO_MATCH;

    matcher->deadline_ns += NS_PER_SEARCH + (int64_t)subject.size * NS_PER_BYTE;
    matcher->step_weight = 1 + subject.size / STEPS_PER_CHECK; /* One step may scan it all. */
    int result = backtrack(matcher, code, subject);
    if (result < PCRE2_ERROR_NOMATCH && result != PCRE2_ERROR_CALLOUT)
        result = follow_every_way(matcher, code, subject);
    if (result == PCRE2_ERROR_NOMATCH) return JSON_NO_MATCH;
    return result >= 0 ? JSON_MATCH : JSON_MATCH_TOO_COSTLY;
}
