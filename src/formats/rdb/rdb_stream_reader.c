#include "formats/rdb/rdb_packed.h"
#include "formats/rdb/rdb_stream.h"
#include "text/words.h"
#include "types/stream/stream_group.h"

static struct stream_id get_id(struct rdb_in *in) {
    uint64_t ms = rdb_get_length(in);
    return (struct stream_id){ms, rdb_get_length(in)};
}

static struct stream_id get_raw_id(struct rdb_in *in) {
    uint64_t ms = __builtin_bswap64(rdb_get_fixed(in, 8));
    return (struct stream_id){ms, __builtin_bswap64(rdb_get_fixed(in, 8))};
}

/* Counts down, for as long as the input is sound. */
static bool one_more(const struct rdb_in *in, uint64_t *left) {
    return rdb_ok(in) && (*left)-- > 0;
}

/* Entries */

/* A field's name or value. An integer's text is kept in `digits`, with no pointer to it, because
 * the vector may move. */
struct word {
    struct slice text; /* Its data is NULL if the text is in `digits`. */
    char digits[INT_TEXT_LIMIT];
};
typedef VECTOR(struct word) word_vector;

struct node {
    struct packed walk;
    struct stream_id base;
    word_vector names, words;
    size_t names_size;
    slice_vector fields;
};

static struct slice text_of(const struct word *word) {
    return (struct slice){word->text.data ? word->text.data : word->digits, word->text.size};
}

/* Returns their size in all. */
static size_t get_words(struct packed *walk, uint64_t count, word_vector *words) {
    size_t size = 0;
    words->count = 0;
    while (one_more(walk->in, &count)) {
        struct word word = {0};
        word.text = packed_text(walk, word.digits);
        if (word.text.data >= word.digits && word.text.data < word.digits + INT_TEXT_LIMIT) {
            memmove(word.digits, word.text.data, word.text.size);
            word.text.data = NULL;
        }
        size += word.text.size;
        VECTOR_PUSH(words, word);
    }
    return size;
}

static uint64_t get_field_count(struct packed *walk) {
    int64_t count = packed_integer(walk);
    return rdb_check(walk->in, count > 0, "an entry has no fields") ? (uint64_t)count : 0;
}

/* Returns whether the entry is live. */
static bool read_entry(struct node *node, struct stream *stream) {
    struct packed *walk = &node->walk;
    struct rdb_in *in = walk->in;
    size_t count_before = walk->count;
    int64_t flags = packed_integer(walk);
    struct stream_id id = node->base;
    id.ms += (uint64_t)packed_integer(walk);
    id.sequence += (uint64_t)packed_integer(walk);
    bool shares_names = flags & RDB_ENTRY_SHARES_NAMES;
    uint64_t word_count = shares_names ? node->names.count : 2 * get_field_count(walk);
    size_t size = get_words(walk, word_count, &node->words) + (shares_names ? node->names_size : 0);
    int64_t elements = (int64_t)(walk->count - count_before);
    rdb_check(in, packed_integer(walk) == elements, "an entry has the wrong size");
    if (flags & RDB_ENTRY_DELETED) return false;
    rdb_check(in, size <= STREAM_ENTRY_BYTE_LIMIT, "an entry is too large");
    if (!rdb_check(in, id_below(stream_history(stream).last_id, id), "entries are out of order"))
        return false;

    node->fields.count = 0;
    for (size_t i = 0; i < node->words.count; i++) {
        if (shares_names) VECTOR_PUSH(&node->fields, text_of(&node->names.items[i]));
        VECTOR_PUSH(&node->fields, text_of(&node->words.items[i]));
    }
    stream_append(stream, id, node->fields.items, node->fields.count / 2);
    return true;
}

static void read_node(struct rdb_in *in, struct node *node, struct stream *stream) {
    struct slice base = rdb_get_string(in, &in->scratch[0]);
    if (!rdb_check(in, base.size == sizeof node->base, "a node's ID has the wrong size")) return;
    struct rdb_in base_in = rdb_in_of_bytes(base);
    node->base = get_raw_id(&base_in);

    struct packed *walk = &node->walk;
    *walk = packed_open(in, PACKED_LISTPACK, rdb_get_string(in, &in->scratch[0]));
    uint64_t live = (uint64_t)packed_integer(walk);
    uint64_t deleted = (uint64_t)packed_integer(walk);
    node->names_size = get_words(walk, get_field_count(walk), &node->names);
    rdb_check(in, packed_integer(walk) == 0, "a node's names do not end");
    while (packed_has_more(walk)) {
        if (read_entry(node, stream))
            live--;
        else
            deleted--;
    }
    rdb_check(in, live == 0 && deleted == 0, "a node miscounts its entries");
}

static void read_nodes(struct rdb_in *in, struct stream *stream) {
    struct node node = {0};
    for (uint64_t left = rdb_get_length(in); one_more(in, &left);) read_node(in, &node, stream);
    VECTOR_FREE(&node.names);
    VECTOR_FREE(&node.words);
    VECTOR_FREE(&node.fields);
}

static void read_history(struct rdb_in *in, struct stream *stream, enum rdb_code code) {
    uint64_t length = rdb_get_length(in);
    struct stream_history history = {.last_id = get_id(in), .entries_added = length};
    if (code >= RDB_STREAM_HISTORY) {
        get_id(in); /* The first entry's, which the stream knows. */
        history.max_deleted_id = get_id(in);
        uint64_t added = rdb_get_length(in);
        history.entries_added = MIN(added, (uint64_t)INT64_MAX); /* Redis counts on past it. */
    }
    rdb_check(in, length == stream_length(stream), "the length differs from that of the entries");
    rdb_check(in, history.entries_added >= length, "the count of added entries is impossible");
    if (rdb_check(in, !id_below(history.last_id, stream_top_id(stream)), "the last ID is too low"))
        stream_set_history(stream, history);
}

/* Groups */

static void read_pending(struct rdb_in *in, struct stream_group *group) {
    struct stream_id id = get_raw_id(in);
    if (!rdb_check(in, !id_map_get(&group->pending, id), "an ID is pending twice")) return;
    struct stream_pending pending = {id};
    pending.delivered_ms = (int64_t)rdb_get_fixed(in, 8);
    pending.deliveries = (int64_t)rdb_get_length(in);
    if (rdb_check(in, pending.delivered_ms >= 0 && pending.deliveries >= 0,
                  "a delivery's time or count is negative"))
        group_deliver(group, pending);
}

static bool check_unowned(struct rdb_in *in, struct stream_group *group, struct stream_id id) {
    const struct stream_pending *pending = id_map_get(&group->pending, id);
    return rdb_check(in, pending && !pending->owner, "an ID is not pending, or has two owners");
}

/* Returns how many pending entries the consumer owns. */
static size_t read_consumer(struct rdb_in *in, struct stream_group *group, enum rdb_code code) {
    struct slice name = rdb_get_string(in, &in->scratch[0]);
    int64_t seen_ms = (int64_t)rdb_get_fixed(in, 8);
    int64_t active_ms = code >= RDB_STREAM_ACTIVE_TIMES ? (int64_t)rdb_get_fixed(in, 8) : seen_ms;
    struct stream_consumer *consumer = group_add_consumer(group, name, seen_ms);
    rdb_check(in, seen_ms >= 0 && active_ms >= NEVER_ACTIVE, "a consumer's time is negative");
    if (!rdb_check(in, consumer, "a consumer appears twice") || !consumer) return 0;
    consumer->active_ms = active_ms;
    for (uint64_t left = rdb_get_length(in); one_more(in, &left);) {
        struct stream_id id = get_raw_id(in);
        if (check_unowned(in, group, id)) group_set_owner(group, id, consumer);
    }
    return consumer->pending.count;
}

/* Reads the IDs that XNACK released, and returns how many. They are already pending, and have no
 * owner, but must take their turns in this order. */
static size_t read_released(struct rdb_in *in, struct stream_group *group) {
    struct id_map released = {0};
    for (uint64_t left = rdb_get_length(in); one_more(in, &left);) {
        struct stream_id id = get_raw_id(in);
        rdb_check(in, !id_map_get(&released, id), "an ID is released twice");
        if (!check_unowned(in, group, id)) break;
        id_map_add(&released, &id, sizeof id);
        group_deliver(group, *(const struct stream_pending *)id_map_get(&group->pending, id));
    }
    size_t count = released.count;
    id_map_clear(&released);
    return count;
}

/* The oldest form has no entries-read and no record of deletions. The count can be inferred only
 * for a group at the start or the end of the stream. */
static int64_t infer_entries_read(const struct stream *stream, struct stream_id last_id) {
    int64_t length = (int64_t)stream_length(stream);
    if (length == 0 || id_below(last_id, stream_first_id(stream))) return 0;
    if (id_equal(last_id, stream_history(stream).last_id)) return length;
    return id_equal(last_id, stream_first_id(stream)) ? 1 : UNKNOWN_COUNT;
}

static void read_group(struct rdb_in *in, struct stream *stream, enum rdb_code code) {
    struct slice name = rdb_get_string(in, &in->scratch[0]);
    struct stream_id last_id = get_id(in);
    int64_t entries_read = code >= RDB_STREAM_HISTORY ? (int64_t)rdb_get_length(in)
                                                      : infer_entries_read(stream, last_id);
    rdb_check(in, entries_read >= UNKNOWN_COUNT, "a group's count of entries is negative");
    struct stream_group *group = stream_add_group(stream, name, last_id, entries_read);
    if (!rdb_check(in, group, "a group appears twice") || !group) return;

    for (uint64_t left = rdb_get_length(in); one_more(in, &left);) read_pending(in, group);
    size_t placed = 0;
    for (uint64_t left = rdb_get_length(in); one_more(in, &left);)
        placed += read_consumer(in, group, code);
    if (code >= RDB_STREAM_RELEASED) placed += read_released(in, group);
    rdb_check(in, placed == group->pending.count, "a pending ID has no consumer");
}

/* Producers */

static int64_t get_limit(struct rdb_in *in, uint64_t most) {
    uint64_t limit = rdb_get_length(in);
    return rdb_check(in, limit >= 1 && limit <= most, "an IDMP limit is out of range")
               ? (int64_t)limit
               : 1;
}

/* Redis writes limits for every stream. Those that need not have come from XCFGSET are not taken as
 * the stream's own, so that it is still written in a form that older servers read. */
static void read_limits(struct rdb_in *in, struct producers *producers) {
    struct producer_limits limits;
    limits.seconds = get_limit(in, MOST_PRODUCER_SECONDS);
    limits.messages = get_limit(in, MOST_PRODUCER_MESSAGES);
    *producers = producers_create(limits);
    if (!producer_limits_equal(limits, USUAL_PRODUCER_LIMITS) &&
        !producer_limits_equal(limits, stream_default_producer_limits()))
        producers_set_limits(producers, limits);
}

struct message_list {
    struct rdb_in *in;
    uint64_t left;
};

static bool get_message(void *context, struct slice *iid, struct stream_id *entry) {
    struct message_list *list = context;
    if (!one_more(list->in, &list->left)) return false;
    *iid = rdb_get_string(list->in, &list->in->scratch[1]);
    *entry = get_id(list->in);
    return rdb_ok(list->in);
}

static void read_producer(struct rdb_in *in, struct producers *producers) {
    struct slice name = rdb_get_string(in, &in->scratch[0]);
    struct message_list list = {in, rdb_get_length(in)};
    rdb_check(in, producers_load(producers, name, get_message, &list), "a producer appears twice");
}

static void read_producers(struct rdb_in *in, struct producers *producers) {
    read_limits(in, producers);
    for (uint64_t left = rdb_get_length(in); one_more(in, &left);) read_producer(in, producers);
    struct producer_totals totals;
    totals.added = rdb_get_length(in);
    totals.duplicates = rdb_get_length(in);
    if (totals.added || totals.duplicates) producers_set_totals(producers, totals);
}

struct stream rdb_get_stream(struct rdb_in *in, enum rdb_code code) {
    struct stream stream = stream_create();
    read_nodes(in, &stream);
    read_history(in, &stream, code);
    for (uint64_t left = rdb_get_length(in); one_more(in, &left);) read_group(in, &stream, code);
    if (code >= RDB_STREAM_PRODUCERS) read_producers(in, stream_producers_to_edit(&stream));
    return stream;
}
