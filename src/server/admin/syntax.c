#include "server/admin/syntax.h"

#include "memory/vector.h"

enum shape { VALUE, TOKEN, BLOCK, CHOICE };

struct node;
typedef VECTOR(struct node) node_vector;

struct node {
    enum shape shape;
    struct slice name, token;
    struct slice source; /* Its own text, to recognise "a [a ...]". */
    bool optional, multiple;
    node_vector children;
};

static void free_nodes(node_vector *nodes) {
    for (size_t i = 0; i < nodes->count; i++) free_nodes(&nodes->items[i].children);
    VECTOR_FREE(nodes);
}

/* Parsing */

static struct node parse_group(const char **at);

static struct node parse_item(const char **at) {
    const char *start = *at;
    struct node node;
    if (*start == '[' || *start == '<') {
        ++*at;
        node = parse_group(at);
        node.optional |= *start == '[';
        *at += **at != '\0';
    } else {
        *at += strcspn(start, " []<>|");
        struct slice word = {start, (size_t)(*at - start)};
        bool is_value = *start >= 'a' && *start <= 'z';
        node = (struct node){is_value ? VALUE : TOKEN, word, is_value ? (struct slice){0} : word};
    }
    node.source = (struct slice){start, (size_t)(*at - start)};
    return node;
}

/* Several nodes as one. A leading token moves onto what it introduces. */
static struct node join(node_vector nodes, enum shape shape) {
    struct node *first = nodes.items;
    struct slice token = {0};
    if (shape == BLOCK && nodes.count > 1 && first->shape == TOKEN && !first->optional &&
        !first[1].token.data && !first[1].optional) {
        token = first->token;
        memmove(first, first + 1, --nodes.count * sizeof *first);
    }
    struct node joined = {shape, first->name, .children = nodes};
    if (nodes.count == 1) {
        joined = *first;
        VECTOR_FREE(&nodes);
    }
    if (token.data) joined.token = token;
    return joined;
}

/* Folds "[a b ...]" into the "a b" just before it, if that is there. */
static void absorb_repeat(node_vector *nodes) {
    struct node *repeat = &nodes->items[nodes->count - 1];
    if (!repeat->multiple || !slice_starts_with(repeat->source, S("["))) return;
    struct slice repeated = {repeat->source.data + 1, repeat->source.size - strlen("[ ...]")};
    for (size_t first = 0; first + 1 < nodes->count; first++) {
        const char *start = nodes->items[first].source.data;
        if (!slice_equal(repeated,
                         (struct slice){start, (size_t)(repeat->source.data - start) - 1}))
            continue;
        for (size_t i = first; i + 1 < nodes->count; i++) free_nodes(&nodes->items[i].children);
        repeat->optional = false;
        nodes->items[first] = *repeat;
        nodes->count = first + 1;
        return;
    }
}

static node_vector parse_sequence(const char **at, bool *repeats) {
    node_vector nodes = {0};
    while (*(*at += strspn(*at, " ")) && !strchr("]>|", **at)) {
        struct node node = parse_item(at);
        if (slice_equal(node.source, S("..."))) {
            *repeats = true;
            continue;
        }
        VECTOR_PUSH(&nodes, node);
        absorb_repeat(&nodes);
    }
    REQUIRE(nodes.count > 0);
    return nodes;
}

static struct node parse_group(const char **at) {
    node_vector choices = {0};
    bool repeats = false;
    for (bool more = true; more; *at += more) {
        struct node choice = join(parse_sequence(at, &repeats), BLOCK);
        VECTOR_PUSH(&choices, choice);
        more = **at == '|';
    }
    struct node group = join(choices, CHOICE);
    group.multiple |= repeats;
    return group;
}

/* Replying */

static const char *type_of(const struct node *node) {
    static const char *const types[] = {"string", "pure-token", "block", "oneof"};
    bool is_key = slice_is(node->name, "key") || slice_is(node->name, "newkey") ||
                  slice_is(node->name, "source") || slice_is(node->name, "destination");
    return node->shape == VALUE && is_key ? "key" : types[node->shape];
}

static void reply_nodes(struct reply *reply, const node_vector *nodes) {
    reply_array(reply, nodes->count);
    for (const struct node *node = nodes->items; node < nodes->items + nodes->count; node++) {
        size_t flags = (size_t)node->optional + node->multiple;
        reply_map(reply,
                  2U + (node->token.data != NULL) + (flags > 0) + (node->children.count > 0));
        reply_text(reply, "name"), reply_string(reply, node->name);
        reply_text(reply, "type"), reply_text(reply, type_of(node));
        if (node->token.data) reply_text(reply, "token"), reply_string(reply, node->token);
        if (flags) reply_text(reply, "flags"), reply_set(reply, flags);
        if (node->optional) reply_simple(reply, "optional");
        if (node->multiple) reply_simple(reply, "multiple");
        if (node->children.count)
            reply_text(reply, "arguments"), reply_nodes(reply, &node->children);
    }
}

void syntax_reply_arguments(struct reply *reply, const char *syntax) {
    node_vector nodes = parse_sequence(&syntax, &(bool){false});
    reply_nodes(reply, &nodes);
    free_nodes(&nodes);
}
