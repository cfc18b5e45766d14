/* Clues are sought by the Shift-And algorithm, with a bit for each of their positions. */
#include "extensions/array/regex/filter.h"

enum { BANK_BITS = 64 };

/* As many clues as fit in a word. */
struct clue_bank {
    uint64_t firsts, lasts;            /* Each clue's first position, and its last. */
    uint64_t accepting[UINT8_MAX + 1]; /* For each byte, the positions that take it. */
};

/* Choosing clues */

struct clue {
    const struct regex_node *first; /* It goes on through the parts that follow. */
    int length;
};

/* One of these is in every match of some node. */
struct clues {
    VECTOR(struct clue) all;
    int strength; /* Roughly the bits that the weakest pins down, and one more. 0 for none. */
    bool is_exact;
    bool is_stretchy; /* A match may be longer than its clue, though they are exact. */
};

/* The set that a node takes, if it is a byte or a repeat of one, and how often at least. */
static const struct byte_set *set_of(const struct regex_node *node, int *times) {
    *times = node->kind == REGEX_REPEAT ? node->min : 1;
    if (node->kind == REGEX_REPEAT) node = node->child;
    return node->kind == REGEX_BYTE && *times > 0 ? &node->bytes : NULL;
}

static int strength_of(const struct byte_set *set) {
    uint8_t members = 0; /* Less one. An empty set counts as a full one. */
    for (size_t i = 0; i < COUNT_OF(set->words); i++)
        if (set->words[i]) members += (uint8_t)__builtin_popcountll(set->words[i]);
    members--;
    return members ? __builtin_clz(members) - 24 : 8;
}

/* The clue that starts at `first` and stops before `end`. A repeat of no fixed length can be its
 * beginning or its end, but not its middle. It is exact if it gets all the way. */
static struct clues clue_from(const struct regex_node *first, const struct regex_node *end) {
    struct clue clue = {first};
    struct clues clues = {0};
    const struct regex_node *node = first;
    for (bool goes_on = true; goes_on && node != end; node = node->next) {
        int times;
        const struct byte_set *set = set_of(node, &times);
        if (!set) break;
        int taken = MIN(times, BANK_BITS - clue.length);
        clue.length += taken;
        clues.strength += taken * strength_of(set);
        if (taken < times) break;
        bool is_stretchy = node->kind == REGEX_REPEAT && node->min != node->max;
        clues.is_stretchy |= is_stretchy;
        goes_on = node == first || !is_stretchy;
    }
    if (clue.length == 0) return clues;
    VECTOR_PUSH(&clues.all, clue);
    clues.strength++;
    clues.is_exact = node == end;
    return clues;
}

static void keep_stronger(struct clues *best, struct clues other) {
    other.is_exact = false;
    if (other.strength > best->strength) {
        VECTOR_FREE(&best->all);
        *best = other;
    } else {
        VECTOR_FREE(&other.all);
    }
}

static struct clues clues_of(const struct regex_node *node);

static struct clues clues_of_sequence(const struct regex_node *first) {
    struct clues best = clue_from(first, NULL);
    for (const struct regex_node *part = first; part && !best.is_exact; part = part->next) {
        keep_stronger(&best, clue_from(part, NULL));
        if (part->child) keep_stronger(&best, clues_of(part));
    }
    return best;
}

static struct clues clues_of_choice(const struct regex_node *first) {
    struct clues clues = clues_of(first);
    for (const struct regex_node *part = first->next; part; part = part->next) {
        struct clues more = clues_of(part);
        for (size_t i = 0; i < more.all.count; i++) VECTOR_PUSH(&clues.all, more.all.items[i]);
        VECTOR_FREE(&more.all);
        clues.strength = MIN(clues.strength, more.strength);
        clues.is_exact &= more.is_exact;
        clues.is_stretchy |= more.is_stretchy;
    }
    return clues;
}

static struct clues clues_of(const struct regex_node *node) {
    if (node->kind == REGEX_SEQUENCE) return clues_of_sequence(node->child);
    if (node->kind == REGEX_CHOICE) return clues_of_choice(node->child);
    struct clues best = clue_from(node, node->next);
    if (!best.strength && node->kind == REGEX_REPEAT && node->min > 0)
        keep_stronger(&best, clues_of(node->child));
    return best;
}

static bool is_assertion(const struct regex_node *node, char mark) {
    return node->kind == REGEX_ASSERTION && *node->assertion == mark;
}

/* Ties the filter to the ends of the text, if the pattern is anchors around exact clues. */
static struct clues clues_of_pattern(const struct regex_node *root, struct regex_filter *filter) {
    if (root->kind != REGEX_SEQUENCE || !root->child) return clues_of(root);
    const struct regex_node *first = root->child, *last = first;
    while (last->next) last = last->next;
    bool is_at_start = is_assertion(first, '^'), is_at_end = is_assertion(last, '$');
    if (!is_at_start && !is_at_end) return clues_of(root);

    const struct regex_node *end = is_at_end ? last : NULL;
    if (is_at_start) first = first->next;
    struct clues inside = first && first->next == end ? clues_of(first) : clue_from(first, end);
    if (!inside.is_exact || inside.is_stretchy) {
        VECTOR_FREE(&inside.all);
        return clues_of(root);
    }
    filter->is_at_start = is_at_start;
    filter->is_at_end = is_at_end;
    return inside;
}

/* Seeking them */

static void add_position(struct clue_bank *bank, int position, const struct byte_set *set) {
    for (size_t i = 0; i < COUNT_OF(set->words); i++)
        for (uint64_t bits = set->words[i]; bits; bits &= bits - 1)
            bank->accepting[i * 64 + (size_t)__builtin_ctzll(bits)] |= UINT64_C(1) << position;
}

static void add_clue(struct clue_bank *bank, int position, struct clue clue) {
    int end = position + clue.length, times;
    REQUIRE(position < end && end <= BANK_BITS);
    bank->firsts |= UINT64_C(1) << position;
    bank->lasts |= UINT64_C(1) << (end - 1);
    for (const struct regex_node *node = clue.first; position < end; node = node->next)
        for (const struct byte_set *set = set_of(node, &times); times-- > 0 && position < end;)
            add_position(bank, position++, set);
}

struct regex_filter regex_filter_of(const struct regex_node *root, struct regex_budget *budget) {
    struct regex_filter filter = {0};
    struct clues clues = clues_of_pattern(root, &filter);
    filter.is_exact = clues.is_exact;
    int used = 0;
    for (size_t i = 0; clues.strength && i < clues.all.count; i++) {
        struct clue clue = clues.all.items[i];
        if (i == 0 || used + clue.length > BANK_BITS) {
            if (++budget->filter_banks > REGEX_MAX_FILTER_BANKS) {
                regex_filter_free(&filter);
                break;
            }
            VECTOR_PUSH(&filter.banks, (struct clue_bank){0});
            used = 0;
        }
        add_clue(&filter.banks.items[filter.banks.count - 1], used, clue);
        used += clue.length;
        filter.longest = MAX(filter.longest, (size_t)clue.length);
    }
    VECTOR_FREE(&clues.all);
    return filter;
}

void regex_filter_free(struct regex_filter *filter) {
    VECTOR_FREE(&filter->banks);
    *filter = (struct regex_filter){0};
}

static bool finds_clue(const struct clue_bank *bank, struct slice text) {
    uint64_t reached = 0;
    for (size_t i = 0; i < text.size; i++) {
        reached = (reached << 1 | bank->firsts) & bank->accepting[(unsigned char)text.data[i]];
        if (reached & bank->lasts) return true;
    }
    return false;
}

static bool finds_tied_clue(const struct regex_filter *filter, const struct clue_bank *bank,
                            struct slice text) {
    if (!filter->is_at_start) text = slice_skip(text, text.size - MIN(text.size, filter->longest));
    uint64_t reached = 0, starting = bank->firsts;
    for (size_t i = 0; i < text.size && (reached || starting); i++) {
        reached = (reached << 1 & ~bank->firsts) | starting;
        reached &= bank->accepting[(unsigned char)text.data[i]];
        if (reached & bank->lasts && !filter->is_at_end) return true;
        if (filter->is_at_start) starting = 0;
    }
    return reached & bank->lasts;
}

bool regex_filter_passes(const struct regex_filter *filter, struct slice text) {
    bool is_tied = filter->is_at_start || filter->is_at_end;
    for (size_t i = 0; i < filter->banks.count; i++) {
        const struct clue_bank *bank = &filter->banks.items[i];
        if (is_tied ? finds_tied_clue(filter, bank, text) : finds_clue(bank, text)) return true;
    }
    return filter->banks.count == 0;
}
