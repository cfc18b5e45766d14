#include "server/reference/syntax.h"

#include "memory/vector.h"
#include "server/reference/fields.h"

enum shape { VALUE, TOKEN, BLOCK, CHOICE };

struct node;
typedef VECTOR(struct node) node_vector;

struct node {
    enum shape shape;
    struct slice name, text, token;
    struct slice source; /* As it was written, to recognise "a [a ...]". */
    struct slice since, deprecated_since;
    const char *type; /* NULL for that of its shape. */
    bool has_key_spec;
    int key_spec;
    bool optional, multiple, repeats_token;
    node_vector children;
};

static void free_nodes(node_vector *nodes) {
    for (size_t i = 0; i < nodes->count; i++) free_nodes(&nodes->items[i].children);
    VECTOR_FREE(nodes);
}

/* Parsing */

static struct slice take(const char **at, size_t size) {
    *at += size;
    return (struct slice){*at - size, size};
}

static struct slice take_label(const char **at) {
    size_t size = strspn(*at, "abcdefghijklmnopqrstuvwxyz0123456789-_");
    if (size == 0 || (*at)[size] != '=') return (struct slice){0};
    return slice_head(take(at, size + 1), size);
}

/* Removes a mark and all that follows it from the text, and returns what followed. */
static struct slice cut_at(struct slice *text, const char *mark) {
    const char *found = memmem(text->data, text->size, mark, strlen(mark));
    if (!found) return (struct slice){0};
    struct slice rest = slice_skip(*text, (size_t)(found - text->data) + strlen(mark));
    text->size = (size_t)(found - text->data);
    return rest;
}

/* Applies the marks that end the text, and returns the word before them. */
static struct slice apply_marks(struct node *node, struct slice text) {
    static const struct {
        const char *mark, *type;
    } types[] = {{":int", "integer"},
                 {":double", "double"},
                 {":time", "unix-time"},
                 {":pattern", "pattern"},
                 {":string", "string"}};
    struct slice deprecated_since = cut_at(&text, "!"), since = cut_at(&text, "@");
    if (deprecated_since.size) node->deprecated_since = deprecated_since;
    if (since.size) node->since = since;
    if (cut_at(&text, "...").data) node->multiple = true, node->repeats_token = node->token.data;
    struct slice key_spec = cut_at(&text, "#");
    if (key_spec.size) node->key_spec = *key_spec.data - '0';
    node->has_key_spec |= key_spec.size || slice_equal(text, S("key"));
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (cut_at(&text, types[i].mark).data) node->type = types[i].type;
    return text;
}

static struct node parse_group(const char **at, bool is_labelled);

static struct node parse_item(const char **at) {
    const char *start = *at;
    struct slice label = take_label(at);
    char first = **at;
    bool is_group = first == '[' || first == '<';
    struct node node = {first >= 'a' && first <= 'z' ? VALUE : TOKEN};
    if (is_group) {
        ++*at;
        node = parse_group(at, label.size);
        node.optional |= first == '[';
        *at += **at != '\0';
    }
    struct slice word = apply_marks(&node, take(at, strcspn(*at, " []<>|")));
    if (!is_group) node.name = word;
    if (!is_group && node.shape == TOKEN) node.token = slice_is(word, "\"\"") ? S("") : word;
    if (!is_group && node.shape == VALUE) node.text = word;
    if (label.size) node.name = label;
    node.source = (struct slice){start, (size_t)(*at - start)};
    return node;
}

static bool starts_with_leading_token(const node_vector *nodes) {
    const struct node *first = nodes->items;
    return nodes->count > 1 && first->shape == TOKEN && slice_equal(first->source, first->token) &&
           !first[1].token.data && !first[1].optional;
}

/* Several nodes as one. A leading token moves onto what it introduces. */
static struct node join(node_vector nodes, enum shape shape, bool keeps_single) {
    struct node *first = nodes.items;
    struct slice token = {0};
    if (shape == BLOCK && starts_with_leading_token(&nodes)) {
        token = first->token;
        memmove(first, first + 1, --nodes.count * sizeof *first);
    }
    struct node joined = {shape, first->name, .children = nodes};
    if (nodes.count == 1 && !keeps_single) {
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

static struct node parse_group(const char **at, bool is_labelled) {
    node_vector choices = {0};
    bool repeats = false;
    for (bool more = true; more; *at += more) {
        node_vector sequence = parse_sequence(at, &repeats);
        more = **at == '|';
        struct node choice = join(sequence, BLOCK, is_labelled && !more && choices.count == 0);
        VECTOR_PUSH(&choices, choice);
    }
    struct node group = join(choices, CHOICE, false);
    group.multiple |= repeats;
    return group;
}

/* Replying */

static const char *type_of(const struct node *node) {
    static const char *const types[] = {"string", "pure-token", "block", "oneof"};
    return node->type ? node->type : node->has_key_spec ? "key" : types[node->shape];
}

static void reply_lower_case(struct reply *reply, struct slice word) {
    struct buffer lower = {0};
    for (size_t i = 0; i < word.size; i++) buffer_append_byte(&lower, ascii_lower(word.data[i]));
    reply_string(reply, buffer_slice(&lower));
    buffer_free(&lower);
}

static void reply_nodes(struct reply *reply, const node_vector *nodes);

static void reply_node(struct reply *reply, const struct node *node) {
    struct fields fields = fields_begin(reply);
    reply_lower_case(field(&fields, "name"), node->name);
    reply_text(field(&fields, "type"), type_of(node));
    if (node->children.count == 0)
        reply_lower_case(field(&fields, "display_text"), node->text.size ? node->text : node->name);
    if (node->has_key_spec) reply_int(field(&fields, "key_spec_index"), node->key_spec);
    if (node->token.data) reply_string(field(&fields, "token"), node->token);
    if (node->since.size) reply_string(field(&fields, "since"), node->since);
    if (node->deprecated_since.size)
        reply_string(field(&fields, "deprecated_since"), node->deprecated_since);
    size_t flags = (size_t)node->optional + node->multiple + node->repeats_token;
    if (flags) reply_set(field(&fields, "flags"), flags);
    if (node->optional) reply_simple(reply, "optional");
    if (node->multiple) reply_simple(reply, "multiple");
    if (node->repeats_token) reply_simple(reply, "multiple_token");
    if (node->children.count) reply_nodes(field(&fields, "arguments"), &node->children);
    fields_end(&fields);
}

static void reply_nodes(struct reply *reply, const node_vector *nodes) {
    reply_array(reply, nodes->count);
    for (size_t i = 0; i < nodes->count; i++) reply_node(reply, &nodes->items[i]);
}

void syntax_reply_arguments(struct reply *reply, const char *syntax) {
    node_vector nodes = parse_sequence(&syntax, &(bool){false});
    reply_nodes(reply, &nodes);
    free_nodes(&nodes);
}
