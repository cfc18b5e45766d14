#include "text/glob.h"

#include "base/macros.h"

enum { MOST_STARS = 1000, LONGEST_STRETCH = 1024 };

struct matcher {
    const char *at, *end;
    bool any_case;
};

/* Ranges compare signed bytes, as Redis's do. */
static signed char fold(const struct matcher *matcher, char c) {
    return (signed char)(matcher->any_case ? ascii_lower(c) : c);
}

/* Consumes a class, from after its `[` to its `]` or, if unclosed, to the end of the pattern. */
static bool class_accepts(struct matcher *matcher, signed char c) {
    const char *at = matcher->at, *end = matcher->end;
    bool negated = at < end && *at == '^', found = false;
    for (at += negated; at < end && *at != ']'; at++) {
        if (*at == '\\' && end - at >= 2) {
            found |= fold(matcher, *++at) == c;
        } else if (end - at >= 3 && at[1] == '-') {
            signed char from = fold(matcher, at[0]), to = fold(matcher, at[2]);
            found |= c >= MIN(from, to) && c <= MAX(from, to);
            at += 2;
        } else {
            found |= fold(matcher, *at) == c;
        }
    }
    matcher->at = at + (at < end);
    return found != negated;
}

/* Consumes one element of the pattern, which is not a star. */
static bool element_accepts(struct matcher *matcher, char c) {
    char element = *matcher->at++;
    if (element == '?') return true;
    if (element == '[') return class_accepts(matcher, fold(matcher, c));
    if (element == '\\' && matcher->at < matcher->end) element = *matcher->at++;
    return fold(matcher, element) == fold(matcher, c);
}

/* Only the latest star ever needs to take more text, so there is one point to go back to. */
static bool match(struct slice pattern, struct slice text, bool any_case) {
    if (text.size == 0) return pattern.size == 0 || slice_equal(pattern, S("*"));
    struct matcher matcher = {pattern.data, pattern.data + pattern.size, any_case};
    const char *after_star = NULL;
    size_t at = 0, star_took_until = 0, stars = 0;
    while (at < text.size) {
        if (matcher.at < matcher.end && *matcher.at == '*') {
            stars += matcher.at != after_star;
            if (stars > MOST_STARS) return false;
            after_star = ++matcher.at;
            if (after_star == matcher.end) return true;
            star_took_until = at;
        } else if (matcher.at < matcher.end && element_accepts(&matcher, text.data[at])) {
            at++;
        } else if (after_star) {
            matcher.at = after_star;
            at = ++star_took_until;
        } else {
            return false;
        }
    }
    while (matcher.at < matcher.end && *matcher.at == '*') matcher.at++;
    return matcher.at == matcher.end;
}

bool glob_match(struct slice pattern, struct slice text) { return match(pattern, text, false); }

bool glob_match_any_case(struct slice pattern, struct slice text) {
    return match(pattern, text, true);
}

bool glob_is_affordable(struct slice pattern) {
    if (pattern.size <= LONGEST_STRETCH) return true;
    struct matcher matcher = {pattern.data, pattern.data + pattern.size};
    const char *stretch = matcher.at;
    for (bool has_star = false, follows_star = false; matcher.at < matcher.end;) {
        bool is_star = *matcher.at == '*';
        if (!has_star || (is_star && !follows_star)) stretch = matcher.at;
        has_star |= is_star;
        follows_star = is_star;
        element_accepts(&matcher, '\0');
        if (matcher.at - stretch > LONGEST_STRETCH) return false;
    }
    return true;
}

bool glob_is_literal(struct slice pattern) {
    for (size_t i = 0; i < pattern.size; i++)
        if (pattern.data[i] && strchr("*?[\\", pattern.data[i])) return false;
    return true;
}
