/* The commands of vector sets that take or give a vector. */
#include "engine/client/limits.h"
#include "extensions/vectorset/filter.h"
#include "extensions/vectorset/projection.h"
#include "extensions/vectorset/vset_type.h"
#include "text/number.h"

#define BAD_VECTOR "ERR invalid vector specification"
#define WRONG_DIMENSIONS "ERR Vector dimension mismatch - got %zu but set has %zu"
#define WRONG_INPUT                                                                                \
    "ERR Input dimension mismatch for projection - got %zu but projection expects %zu"

enum {
    BUILD_EFFORT = 200,
    SEARCH_EFFORT = 100,
    MOST_EFFORT = 1000000,
    MATCHES = 10,
    FILTER_EFFORT_PER_MATCH = 100,
};

/* A vector as a client sends it. */
struct input {
    float *values;
    size_t dimensions;
};

static struct input input_of_size(size_t dimensions) {
    return (struct input){memory_alloc(dimensions * sizeof(float)), dimensions};
}

static struct input take_values(struct args *args) {
    size_t count = (size_t)args_int_in(args, 1, VSET_MAX_DIMENSIONS, BAD_VECTOR);
    if (count > args_left(args)) args_fail(args, BAD_VECTOR);
    if (args_error(args)) return (struct input){0};
    struct input input = input_of_size(count);
    for (size_t i = 0; i < count; i++) {
        double value = 0;
        if (!number_parse_double(args_next(args), &value)) args_fail(args, BAD_VECTOR);
        input.values[i] = (float)value;
    }
    return input;
}

static struct input take_input(struct args *args) {
    if (args_take_with(args, "VALUES", 1)) return take_values(args);
    struct slice bytes = args_take_with(args, "FP32", 1) ? args_next(args) : S("");
    if (!bytes.size || bytes.size % sizeof(float) ||
        bytes.size > VSET_MAX_DIMENSIONS * sizeof(float))
        args_fail(args, BAD_VECTOR);
    if (args_error(args)) return (struct input){0};
    return (struct input){memory_copy(bytes.data, bytes.size), bytes.size / sizeof(float)};
}

static struct input input_of_element(const struct vset *set, uint32_t element) {
    struct embedding_form form = vset_shape(set)->form;
    struct input input = input_of_size(form.dimensions);
    embedding_decode(form, hnsw_vector(vset_graph(set), element), input.values);
    return input;
}

static void project(struct input *input, const struct vset_shape *shape) {
    struct input projected = input_of_size(shape->form.dimensions);
    projection_apply(shape->matrix, projected.dimensions, input->values, projected.values);
    memory_free(input->values);
    *input = projected;
}

static void *stored_form_of(struct input input, const struct vset_shape *shape) {
    ASSERT(input.dimensions == shape->form.dimensions);
    void *stored = memory_alloc(embedding_space(shape->form).size);
    embedding_encode(shape->form, input.values, stored);
    return stored;
}

/* VADD */

struct addition {
    struct input input;
    struct slice name, attributes;
    size_t reduced_dimensions; /* Or 0. */
    enum quantization quantization;
    unsigned m;
    size_t effort;
};

static struct addition take_addition(struct args *args) {
    struct addition add = {.quantization = QUANT_Q8, .m = VSET_DEFAULT_M, .effort = BUILD_EFFORT};
    if (args_take(args, "REDUCE"))
        add.reduced_dimensions = (size_t)args_int_in(args, 1, VSET_MAX_DIMENSIONS, BAD_VECTOR);
    add.input = take_input(args);
    if (add.reduced_dimensions > add.input.dimensions) args_fail(args, BAD_VECTOR);
    if (!args_left(args)) args_reject(args, ERR_ARITY);
    add.name = args_next(args);
    while (args_more(args)) {
        int quantization = ARGS_PICK(args, "NOQUANT", "Q8", "BIN");
        if (quantization >= 0)
            add.quantization = (enum quantization)quantization;
        else if (args_take_with(args, "EF", 1))
            add.effort = (size_t)args_int_in(args, 1, MOST_EFFORT, "ERR invalid EF");
        else if (args_take_with(args, "M", 1))
            add.m = (unsigned)args_int_in(args, VSET_MIN_M, VSET_MAX_M, "ERR invalid M");
        else if (args_take_with(args, "SETATTR", 1))
            add.attributes = args_next(args);
        else if (!args_take(args, "CAS")) /* It only asks Redis to use another thread. */
            args_fail(args, "ERR invalid option after element");
    }
    if (add.name.size >= UINT32_MAX || add.attributes.size >= UINT32_MAX)
        args_reject(args, ERR_STRING_TOO_LONG);
    return add;
}

static enum status create_for(const struct addition *add, struct vset *set, struct args *args) {
    struct vset_shape shape = {{add->quantization, add->input.dimensions}, add->m};
    if (add->reduced_dimensions) {
        shape.input_dimensions = add->input.dimensions;
        shape.form.dimensions = add->reduced_dimensions;
        size_t size = shape.form.dimensions * shape.input_dimensions * sizeof(float);
        if (size > (size_t)limits_bulk_size(args->caller))
            return args_fail(args, "ERR the projection's matrix would exceed proto-max-bulk-len");
        shape.matrix = projection_create(shape.form.dimensions, shape.input_dimensions);
        if (!shape.matrix) return ERR_NO_MEMORY;
    }
    vset_create(set, shape);
    return STATUS_OK;
}

static enum status check_fit(const struct addition *add, const struct vset *set,
                             struct args *args) {
    const struct vset_shape *shape = vset_shape(set);
    size_t given = add->input.dimensions, kept = shape->form.dimensions;
    bool reduces = add->reduced_dimensions;
    if (add->quantization != shape->form.quantization)
        return args_fail(args, "ERR asked quantization mismatch with existing vector set");
    if (add->m != shape->m)
        return args_fail(args, "ERR asked M value mismatch with existing vector set");
    if (!shape->matrix && given != kept) return args_fail(args, WRONG_DIMENSIONS, given, kept);
    if (!shape->matrix && reduces)
        return args_fail(args, "ERR cannot add projection to existing set without projection");
    if (shape->matrix && add->reduced_dimensions != kept)
        return args_fail(args, WRONG_DIMENSIONS, given, kept);
    if (shape->matrix && given != shape->input_dimensions)
        return args_fail(args, WRONG_INPUT, given, shape->input_dimensions);
    return vset_count(set) < HNSW_MAX_NODES ? STATUS_OK : args_fail(args, "ERR the set is full");
}

static enum status add_to(struct db *db, struct slice key, struct addition *add, struct args *args,
                          struct reply *reply) {
    struct edit edit;
    struct vset *set = db_edit_vset(db, key, &edit);
    if (!set) return ERR_WRONG_TYPE;
    enum status status = set->body ? check_fit(add, set, args) : create_for(add, set, args);
    if (status != STATUS_OK) return status;

    if (add->reduced_dimensions) project(&add->input, vset_shape(set));
    void *vector = stored_form_of(add->input, vset_shape(set));
    uint32_t element;
    bool is_new = !vset_find(set, add->name, &element);
    if (is_new) {
        vset_add(set, add->name, add->attributes, vector, add->effort);
    } else {
        vset_move(set, element, vector, add->effort);
        if (add->attributes.data) vset_set_attributes(set, element, add->attributes);
    }
    memory_free(vector);
    db_commit(&edit, NULL, 1);
    return reply_bool(reply, is_new);
}

static enum status cmd_vadd(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    struct addition add = take_addition(args);
    enum status status = args_error(args) ? args_error(args) : add_to(db, key, &add, args, reply);
    memory_free(add.input.values);
    return status;
}

/* VSIM */

struct search {
    const struct vset *set;
    struct hnsw_query query;
    struct filter *filter;
    double epsilon;
    bool with_scores, with_attributes;
};

/* An input that has only the reduced number of dimensions is taken as already reduced. */
static struct input take_query(struct args *args, const struct vset *set) {
    if (args_take(args, "ELE")) {
        uint32_t element;
        if (vset_find(set, args_next(args), &element)) return input_of_element(set, element);
        args_fail(args, "ERR element not found in set");
        return (struct input){0};
    }
    const struct vset_shape *shape = vset_shape(set);
    struct input input = take_input(args);
    if (args_error(args)) return input;
    if (shape->matrix && input.dimensions == shape->input_dimensions) project(&input, shape);
    if (input.dimensions == shape->form.dimensions) return input;
    if (shape->matrix)
        args_fail(args, WRONG_INPUT, input.dimensions, shape->input_dimensions);
    else
        args_fail(args, WRONG_DIMENSIONS, input.dimensions, shape->form.dimensions);
    return input;
}

static bool passes_filter(uint32_t element, void *context) {
    struct search *search = context;
    struct slice attributes = vset_attributes(search->set, element);
    return attributes.size && filter_matches(search->filter, attributes);
}

static void take_filter(struct args *args, struct search *search) {
    struct slice text = args_next(args), fault;
    if (text.size > FILTER_MAX_SIZE) {
        args_fail(args, "ERR a FILTER expression may have at most %d bytes", FILTER_MAX_SIZE);
        return;
    }
    filter_destroy(search->filter);
    search->filter = filter_compile(text, &fault);
    search->query.accepts = passes_filter;
    if (!search->filter)
        args_fail(args, "ERR syntax error in FILTER expression near: %.*s", SLICE_ARGS(fault));
}

static void take_options(struct args *args, struct search *search) {
    struct hnsw_query *query = &search->query;
    while (args_more(args)) {
        if (args_take(args, "WITHSCORES")) {
            search->with_scores = true;
        } else if (args_take(args, "WITHATTRIBS")) {
            search->with_attributes = true;
        } else if (args_take(args, "TRUTH")) {
            query->is_exact = true;
        } else if (args_take_with(args, "COUNT", 1)) {
            query->count = (size_t)args_int_in(args, 1, INT64_MAX, "ERR invalid COUNT");
        } else if (args_take_with(args, "EF", 1)) {
            query->effort = (size_t)args_int_in(args, 1, MOST_EFFORT, "ERR invalid EF");
        } else if (args_take_with(args, "FILTER-EF", 1)) {
            query->most_effort = (size_t)args_int_in(args, 1, INT64_MAX, "ERR invalid FILTER-EF");
        } else if (args_take_with(args, "FILTER", 1)) {
            take_filter(args, search);
        } else if (args_take_with(args, "EPSILON", 1)) {
            if (!number_parse_double(args_next(args), &search->epsilon) || search->epsilon <= 0)
                args_fail(args, "ERR invalid EPSILON");
        } else if (!args_take(args, "NOTHREAD")) { /* Every search runs on the calling worker. */
            args_fail(args, "ERR syntax error in VSIM command");
        }
    }
    query->count = MIN(query->count, vset_count(search->set));
    if (!query->most_effort) query->most_effort = FILTER_EFFORT_PER_MATCH * query->count;
    /* Redis's nodes have more links, so it meets more elements for each that it explores. */
    query->most_effort *= 2;
}

static void reply_matches(struct reply *reply, const struct search *search, hnsw_matches matches) {
    while (matches.count && matches.items[matches.count - 1].distance / 2 > (float)search->epsilon)
        matches.count--;
    size_t extras = (size_t)search->with_scores + search->with_attributes;
    bool is_map = reply->resp3 && extras;
    is_map ? reply_map(reply, matches.count) : reply_array(reply, matches.count * (1 + extras));
    for (const struct hnsw_match *match = matches.items; match < matches.items + matches.count;
         match++) {
        reply_string(reply, vset_name(search->set, match->node));
        if (is_map && extras > 1) reply_array(reply, extras);
        if (search->with_scores) reply_double(reply, similarity_for(match->distance));
        if (search->with_attributes)
            reply_string_or_null(reply, vset_attributes(search->set, match->node));
    }
}

static enum status cmd_vsim(struct db *db, struct args *args, struct reply *reply) {
    const struct vset *set = db_read_vset(db, args_next(args));
    if (!set) return ERR_WRONG_TYPE;
    if (!set->body) return reply_array(reply, 0);
    struct search search = {
        set, {.count = MATCHES, .effort = SEARCH_EFFORT, .context = &search}, .epsilon = 1};
    struct input input = take_query(args, set);
    take_options(args, &search);
    if (!args_error(args)) {
        void *vector = stored_form_of(input, vset_shape(set));
        search.query.vector = vector;
        hnsw_matches matches = hnsw_search(vset_graph(set), &search.query);
        reply_matches(reply, &search, matches);
        VECTOR_FREE(&matches);
        memory_free(vector);
    }
    filter_destroy(search.filter);
    memory_free(input.values);
    return args_error(args);
}

/* VEMB */

static enum status reply_raw(struct reply *reply, const struct vset *set, uint32_t element) {
    struct embedding_form form = vset_shape(set)->form;
    struct embedding parts = embedding_parts(form, hnsw_vector(vset_graph(set), element));
    bool has_range = form.quantization == QUANT_Q8;
    reply_array(reply, 3 + has_range);
    reply_simple(reply, quantization_name(form.quantization));
    reply_string(reply, parts.components);
    reply_double(reply, parts.norm);
    return has_range ? reply_double(reply, parts.range) : STATUS_OK;
}

static enum status cmd_vemb(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args), name = args_next(args);
    bool is_raw = args_more(args);
    while (args_more(args))
        if (!args_take(args, "RAW")) return args_fail(args, "ERR invalid option");
    const struct vset *set = db_read_vset(db, key);
    if (!set) return ERR_WRONG_TYPE;
    uint32_t element;
    if (!vset_find(set, name, &element)) return reply_null(reply);
    if (is_raw) return reply_raw(reply, set, element);

    struct input vector = input_of_element(set, element);
    reply_array(reply, vector.dimensions);
    for (size_t i = 0; i < vector.dimensions; i++) reply_double(reply, vector.values[i]);
    memory_free(vector.values);
    return STATUS_OK;
}

// clang-format off
const struct command vset_vector_commands[] = {
    {"VADD", cmd_vadd, .arity = -5, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {KEY_AT(1, USE_READ_UPDATE)},
     .syntax = "key [REDUCE dim] <FP32 blob | VALUES num value [value ...]> element [CAS] "
               "[NOQUANT | Q8 | BIN] [EF effort] [SETATTR attributes] [M numlinks]",
     .summary = "Adds an element to a vector set, or gives it a new vector."},
    {"VSIM", cmd_vsim, .arity = -4, .flags = CMD_READONLY, .keys = {KEY_AT(1, USE_READ)},
     .syntax = "key <ELE element | FP32 blob | VALUES num value [value ...]> [WITHSCORES] "
               "[WITHATTRIBS] [COUNT count] [EPSILON distance] [EF effort] [FILTER expression] "
               "[FILTER-EF effort] [TRUTH] [NOTHREAD]",
     .summary = "Finds the elements of a vector set that are most like a vector or an element."},
    {"VEMB", cmd_vemb, .arity = -3, .flags = CMD_READONLY | CMD_FAST,
     .keys = {KEY_AT(1, USE_READ)}, .member = 2, .syntax = "key element [RAW]",
     .summary = "Gets an element's vector, as nearly as it was kept."},
    {0},
};
// clang-format on
