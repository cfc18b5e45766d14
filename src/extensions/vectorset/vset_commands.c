/* The commands about a vector set's elements, and about the set as a whole. */
#include "commands/common/sampling.h"
#include "extensions/vectorset/vset_type.h"
#include "store/changelog/events.h"
#include "text/number.h"

/* Elements */

static enum status cmd_vrem(struct db *db, struct args *args, struct reply *reply) {
    struct edit edit;
    struct vset *set = db_edit_vset(db, args_next(args), &edit);
    if (!set) return ERR_WRONG_TYPE;
    uint32_t element;
    bool found = vset_find(set, args_next(args), &element);
    if (found) vset_remove(set, element);
    db_commit(&edit, NULL, found);
    return reply_bool(reply, found);
}

static enum status cmd_vsetattr(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args), name = args_next(args), attributes = args_next(args);
    if (attributes.size >= UINT32_MAX) return ERR_STRING_TOO_LONG;
    struct edit edit;
    struct vset *set = db_edit_vset(db, key, &edit);
    if (!set) return ERR_WRONG_TYPE;
    uint32_t element;
    bool found = vset_find(set, name, &element);
    if (found) vset_set_attributes(set, element, attributes);
    db_commit(&edit, NULL, found);
    return reply_bool(reply, found);
}

static enum status cmd_vgetattr(struct db *db, struct args *args, struct reply *reply) {
    const struct vset *set = db_read_vset(db, args_next(args));
    if (!set) return ERR_WRONG_TYPE;
    uint32_t element;
    if (!vset_find(set, args_next(args), &element)) return reply_null(reply);
    return reply_string_or_null(reply, vset_attributes(set, element));
}

static enum status cmd_vismember(struct db *db, struct args *args, struct reply *reply) {
    const struct vset *set = db_read_vset(db, args_next(args));
    return set ? reply_bool(reply, vset_find(set, args_next(args), &(uint32_t){0}))
               : ERR_WRONG_TYPE;
}

static enum status cmd_vlinks(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args), name = args_next(args);
    bool with_scores = args_take(args, "WITHSCORES");
    if (args_left(args)) return ERR_ARITY;
    const struct vset *set = db_read_vset(db, key);
    if (!set) return ERR_WRONG_TYPE;
    uint32_t element;
    if (!vset_find(set, name, &element)) return reply_null(reply);

    const struct hnsw *graph = vset_graph(set);
    reply_array(reply, hnsw_level(graph, element) + 1);
    for (unsigned layer = hnsw_level(graph, element) + 1; layer-- > 0;) {
        struct hnsw_links links = hnsw_links(graph, element, layer);
        (with_scores ? reply_map : reply_array)(reply, links.count);
        for (const uint32_t *other = links.nodes; other < links.nodes + links.count; other++) {
            reply_string(reply, vset_name(set, *other));
            if (with_scores)
                reply_double(reply, (float)similarity_for(hnsw_distance(graph, element, *other)));
        }
    }
    return STATUS_OK;
}

/* Random elements */

static void list_names(const void *set, struct sample *samples, struct text_arena *arena) {
    for (uint32_t i = 0; i < vset_count(set); i++) samples[i].name = vset_name(set, i);
}

static struct sample pick_name(const void *set, struct rng *rng) {
    return (struct sample){vset_name(set, (uint32_t)rng_below(rng, vset_count(set)))};
}

static void emit_name(struct reply *reply, struct sample sample, bool paired) {
    reply_string(reply, sample.name);
}

static enum status cmd_vrandmember(struct db *db, struct args *args, struct reply *reply) {
    if (args_left(args) > 2) return ERR_ARITY;
    struct slice key = args_next(args);
    bool has_count = args_more(args);
    int64_t count =
        has_count ? args_int_in(args, -INT64_MAX, INT64_MAX, "ERR COUNT value is not an integer")
                  : 1;
    if (args_error(args)) return args_error(args);
    if (count == 0) return reply_array(reply, 0);

    const struct vset *set = db_read_vset(db, key);
    if (!set) return ERR_WRONG_TYPE;
    struct population names = {set, vset_count(set), list_names, pick_name, emit_name};
    if (has_count) return sampling_reply((struct sampling){count}, &names, reply);
    return set->body ? reply_string(reply, pick_name(set, rng_of_thread()).name)
                     : reply_null(reply);
}

/* Ranges of names */

struct bound {
    char mark; /* One of - + [ ( */
    struct slice name;
};

static struct bound take_bound(struct args *args, const char *which) {
    struct slice text = args_next(args);
    if (text.size && memchr(text.size == 1 ? "-+" : "[(", text.data[0], 2))
        return (struct bound){text.data[0], slice_skip(text, 1)};
    args_fail(args, "ERR invalid %s range format", which);
    return (struct bound){0};
}

static bool is_within(struct slice name, struct bound end) {
    return end.mark == '+' || slice_compare(name, end.name) < (end.mark == '[');
}

static enum status cmd_vrange(struct db *db, struct args *args, struct reply *reply) {
    enum { COUNT_AT = 4 };
    if (args->count > COUNT_AT + 1) return ERR_ARITY;
    int64_t most = -1;
    if (args->count > COUNT_AT && !number_parse_int(args->words[COUNT_AT], &most))
        return args_fail(args, "ERR invalid COUNT value");
    struct slice key = args_next(args);
    struct bound start = take_bound(args, "start"), end = take_bound(args, "end");
    if (start.mark == '+' || end.mark == '-')
        args_fail(args, "ERR '-' can only be used as first argument, '+' only as second");
    if (args_error(args)) return args_error(args);
    const struct vset *set = db_read_vset(db, key);
    if (!set) return ERR_WRONG_TYPE;
    if (!set->body) return reply_array(reply, 0);

    size_t mark = reply_mark(reply), count = 0;
    struct name_walk walk = vset_seek(set, start.name);
    for (struct slice name;
         count < (size_t)most && vset_next(set, &walk, &name) && is_within(name, end);) {
        if (start.mark == '(' && slice_equal(name, start.name)) continue;
        reply_string(reply, name);
        count++;
    }
    return reply_array_at(reply, mark, count);
}

/* The set */

static enum status cmd_vcard(struct db *db, struct args *args, struct reply *reply) {
    const struct vset *set = db_read_vset(db, args_next(args));
    return set ? reply_count(reply, vset_count(set)) : ERR_WRONG_TYPE;
}

static enum status cmd_vdim(struct db *db, struct args *args, struct reply *reply) {
    const struct vset *set = db_read_vset(db, args_next(args));
    if (!set) return ERR_WRONG_TYPE;
    if (!set->body) return args_fail(args, "ERR key does not exist");
    return reply_count(reply, vset_shape(set)->form.dimensions);
}

static enum status cmd_vinfo(struct db *db, struct args *args, struct reply *reply) {
    const struct vset *set = db_read_vset(db, args_next(args));
    if (!set) return ERR_WRONG_TYPE;
    if (!set->body) return reply_null_array(reply);
    const struct vset_shape *shape = vset_shape(set);
    const struct hnsw *graph = vset_graph(set);
    struct vset_facts facts = vset_facts(set);
    const struct {
        const char *name;
        uint64_t value;
    } figures[] = {
        {"hnsw-m", shape->m},
        {"vector-dim", shape->form.dimensions},
        {"projection-input-dim", shape->input_dimensions},
        {"size", vset_count(set)},
        {"max-level", hnsw_level(graph, hnsw_entry(graph))},
        {"attributes-count", facts.with_attributes},
        {"vset-uid", facts.serial},
        {"hnsw-max-node-uid", facts.additions},
    };
    reply_map(reply, 1 + COUNT_OF(figures));
    reply_simple(reply, "quant-type");
    reply_simple(reply, quantization_name(shape->form.quantization));
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        reply_simple(reply, figures[i].name);
        reply_count(reply, figures[i].value);
    }
    return STATUS_OK;
}

enum { QUICK_READ = CMD_READONLY | CMD_FAST };

// clang-format off
static const struct command commands[] = {
    {"VREM", cmd_vrem, .arity = 3, .flags = CMD_WRITE, .keys = {KEY_AT(1, USE_READ_UPDATE)},
     .member = 2, .syntax = "key element", .summary = "Removes an element from a vector set."},
    {"VSETATTR", cmd_vsetattr, .arity = 4, .flags = CMD_WRITE | CMD_FAST,
     .keys = {KEY_AT(1, USE_READ_UPDATE)}, .member = 2, .syntax = "key element json",
     .summary = "Sets an element's attributes, or with an empty string removes them."},
    {"VGETATTR", cmd_vgetattr, .arity = 3, .flags = QUICK_READ, .keys = {KEY_AT(1, USE_READ)},
     .member = 2, .syntax = "key element", .summary = "Gets an element's attributes."},
    {"VISMEMBER", cmd_vismember, .arity = 3, .flags = CMD_READONLY, .keys = {KEY_AT(1, USE_READ)},
     .member = 2, .syntax = "key element", .summary = "Says whether a vector set has an element."},
    {"VLINKS", cmd_vlinks, .arity = -3, .flags = QUICK_READ, .keys = {KEY_AT(1, USE_READ)},
     .member = 2, .syntax = "key element [WITHSCORES]",
     .summary = "Lists an element's neighbours in each layer of the graph, from the highest."},
    {"VRANDMEMBER", cmd_vrandmember, .arity = -2, .flags = CMD_READONLY,
     .keys = {KEY_AT(1, USE_READ)}, .syntax = "key [count]",
     .summary = "Picks elements of a vector set at random."},
    {"VRANGE", cmd_vrange, .arity = -4, .flags = CMD_READONLY, .keys = {KEY_AT(1, USE_READ)},
     .syntax = "key start end [count]",
     .summary = "Lists a vector set's elements between two names, in order."},
    {"VCARD", cmd_vcard, .arity = 2, .flags = QUICK_READ, .keys = {KEY_AT(1, USE_READ)},
     .syntax = "key", .summary = "Counts a vector set's elements."},
    {"VDIM", cmd_vdim, .arity = 2, .flags = QUICK_READ, .keys = {KEY_AT(1, USE_READ)},
     .syntax = "key", .summary = "Gives the number of dimensions that a vector set keeps."},
    {"VINFO", cmd_vinfo, .arity = 2, .flags = QUICK_READ, .keys = {KEY_AT(1, USE_READ)},
     .syntax = "key", .summary = "Describes a vector set."},
    {0},
};
// clang-format on

struct type_descriptor vset_type = {
    .id = NEXT_TYPE,
    .ops = &vset_ops,
    .codec = &vset_codec,
    .event_class = EVENT_MODULE,
    .group = "vectorset",
    .module = "vectorset",
    .acl_category = "vectorset",
    .commands = (const struct command *const[]){vset_vector_commands, commands, NULL},
};
