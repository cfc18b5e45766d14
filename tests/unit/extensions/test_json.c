/* Random edits of a document, beside the same edits of a plain tree. */
#include "check.h"
#include "extensions/json/json_type.h"
#include "extensions/json/text/parser.h"
#include "extensions/json/text/printer.h"
#include "extensions/json/tree/journal.h"
#include "extensions/json/tree/large.h"
#include "text/number.h"

static struct rng rng;

static size_t below(size_t limit) { return rng_below(&rng, limit); }

/* The model. It uses malloc, so that memory_used counts only documents. */

struct node {
    enum json_kind kind; /* An integer, a string of 'x's or a container. */
    int64_t number;      /* The integer, or the string's size. */
    int64_t name;        /* If it is a member. */
    size_t count;
    struct node *children;
};

static void node_free(struct node *node) {
    for (size_t i = 0; i < node->count; i++) node_free(&node->children[i]);
    free(node->children);
}

static void node_insert(struct node *parent, size_t index, struct node child) {
    parent->children = reallocarray(parent->children, parent->count + 1, sizeof child);
    struct node *at = parent->children + index;
    memmove(at + 1, at, (parent->count++ - index) * sizeof child);
    *at = child;
}

static void node_remove(struct node *parent, size_t index, size_t count) {
    struct node *at = parent->children + index;
    for (size_t i = 0; i < count; i++) node_free(at + i);
    parent->count -= count;
    memmove(at, at + count, (parent->count - index) * sizeof *at);
}

static int64_t new_name(void) {
    static int64_t names;
    return ++names;
}

/* Now and then a name is long enough for each of the other forms of string. */
static struct slice name_text(int64_t name) {
    static char text[PACKED_MAX_WIDTH + INT_TEXT_LIMIT];
    size_t padding = name % 499 == 0 ? PACKED_MAX_WIDTH : name % 61 == 0 ? 126 : 0;
    memset(text, 'n', padding);
    return (struct slice){text, padding + number_format_int(text + padding, name).size};
}

static struct slice letters(size_t count) {
    static char text[1 << 16];
    return (struct slice){memset(text, 'x', count), count};
}

static struct node random_node(unsigned depth) {
    size_t choice = below(depth ? 10 : 7);
    if (choice < 4) return (struct node){JSON_KIND_INTEGER, (int64_t)rng_next(&rng) >> below(64)};
    if (choice < 7) return (struct node){JSON_KIND_STRING, below(below(40) ? 12 : 3000)};
    struct node node = {below(2) ? JSON_KIND_ARRAY : JSON_KIND_OBJECT};
    size_t count = below(below(12) ? 6 : 160);
    for (size_t i = 0; i < count; i++) {
        node_insert(&node, i, random_node(count > 6 ? 0 : depth - 1));
        node.children[i].name = new_name();
    }
    return node;
}

static void node_print(const struct node *node, struct buffer *out) {
    if (node->kind == JSON_KIND_INTEGER) {
        buffer_append(out, INT_SLICE(node->number));
    } else if (node->kind == JSON_KIND_STRING) {
        buffer_append_byte(out, '"');
        buffer_append(out, letters(node->number));
        buffer_append_byte(out, '"');
    } else {
        bool is_object = node->kind == JSON_KIND_OBJECT;
        buffer_append_byte(out, is_object ? '{' : '[');
        for (size_t i = 0; i < node->count; i++) {
            if (i) buffer_append_byte(out, ',');
            if (is_object) {
                buffer_append_byte(out, '"');
                buffer_append(out, name_text(node->children[i].name));
                buffer_append(out, S("\":"));
            }
            node_print(&node->children[i], out);
        }
        buffer_append_byte(out, is_object ? '}' : ']');
    }
}

/* Both at once */

static struct json_builder parsed(struct slice text) {
    struct json_builder builder = {0};
    CHECK(json_parse(&builder, text, JSON_AS_GIVEN, &(struct json_fault){0}));
    return builder;
}

static struct json_builder built(const struct node *node) {
    struct buffer text = {0};
    node_print(node, &text);
    struct json_builder builder = parsed(buffer_slice(&text));
    buffer_free(&text);
    return builder;
}

static struct json document_of(const struct node *node) {
    struct json json = {0};
    struct json_builder builder = built(node);
    json_adopt(&json, &builder);
    return json;
}

static void check_text(const struct json *json, struct slice expected) {
    struct buffer text = {0};
    json_append_text(&text, json_root(json));
    CHECK(slice_equal(buffer_slice(&text), expected));
    buffer_free(&text);
}

/* The document must be all that is allocated. */
static void check_whole(const struct json *json, const struct node *model) {
    CHECK(json_ops.memory((union value){json->body}) == memory_used());
    struct buffer expected = {0};
    node_print(model, &expected);
    check_text(json, buffer_slice(&expected));
    buffer_free(&expected);
}

static struct node *enter(struct json_cursor *cursor, struct node *node, size_t index) {
    struct json_value parent = json_cursor_value(cursor);
    CHECK(json_length_of(parent) == node->count);
    uint32_t position = (uint32_t)index;
    struct json_value child =
        node->kind == JSON_KIND_ARRAY
            ? json_child_at(parent, position)
            : json_member(parent, name_text(node->children[index].name), &position);
    CHECK(child.at && json_kind_of(child) == node->children[index].kind);
    json_cursor_enter(cursor, position, child);
    return &node->children[index];
}

static void add_child(struct json_cursor *cursor, struct node *node, unsigned depth) {
    struct node child = random_node(depth);
    struct json_builder value = built(&child);
    size_t index = node->count;
    if (node->kind == JSON_KIND_OBJECT) {
        struct slice name = name_text(child.name = new_name());
        CHECK(!json_member(json_cursor_value(cursor), name, &(uint32_t){0}).at);
        json_add_member(cursor, name, json_builder_first(&value));
    } else {
        index = below(3) ? below(2) * node->count : below(node->count + 1);
        json_insert_element(cursor, (uint32_t)index, json_builder_first(&value));
    }
    node_insert(node, index, child);
    json_builder_free(&value);
}

static void remove_children(struct json_cursor *cursor, struct node *node, size_t most) {
    size_t index = below(node->count), count = 1 + below(MIN(most, node->count - index));
    if (node->kind == JSON_KIND_OBJECT) count = 1;
    enter(cursor, node, index);
    uint32_t position = json_cursor_leave(cursor);
    json_remove_children(cursor, position, (uint32_t)count);
    json_tidy(cursor, count);
    node_remove(node, index, count);
}

static void replace(struct json_cursor *cursor, struct node *node) {
    struct node fresh = random_node(2);
    struct json_builder value = built(&fresh);
    json_replace(cursor, json_builder_first(&value));
    json_builder_free(&value);
    fresh.name = node->name;
    node_free(node);
    *node = fresh;
}

static void edit_somewhere(struct json *json, struct node *node) {
    struct json_cursor cursor;
    json_cursor_start(&cursor, json);
    while (node->count && below(cursor.depth ? 3 : 8))
        node = enter(&cursor, node, below(node->count));
    if (cursor.depth && below(4) == 0) {
        replace(&cursor, node);
    } else if (node->kind == JSON_KIND_STRING) {
        struct slice suffix = letters(below(below(4) ? 100 : 2000));
        json_extend_string(&cursor, suffix);
        node->number += (int64_t)suffix.size;
    } else if (node->kind == JSON_KIND_INTEGER) {
        CHECK(json_integer_of(json_cursor_value(&cursor)) == node->number);
    } else if (node->count > 8 && below(2)) {
        remove_children(&cursor, node, 3);
    } else {
        add_child(&cursor, node, 2);
    }
}

static size_t compact(struct json *json) {
    struct value_cursor cursor = {0};
    size_t steps = 1;
    while (json_ops.compact((union value *)json, &cursor)) steps++;
    cursor = (struct value_cursor){rng_next(&rng), rng_next(&rng)};
    json_ops.compact((union value *)json, &cursor);
    return steps;
}

static void test_edits_match_the_model_and_leave_twins_alone(void **state) {
    rng = seeded_rng();
    for (int round = 0; round < 12; round++) {
        struct node model = {round % 2 ? JSON_KIND_ARRAY : JSON_KIND_OBJECT};
        struct json json = document_of(&model);
        for (int batch = 0; batch < 12; batch++) {
            struct buffer before = {0};
            node_print(&model, &before);
            struct json twin = batch % 3 ? json_twin(&json) : (struct json){0};
            for (int step = 0; step < 10 * batch; step++) edit_somewhere(&json, &model);
            if (twin.body) check_text(&twin, buffer_slice(&before));
            json_free(&twin);
            buffer_free(&before);
            compact(&json);
            check_whole(&json, &model);

            if (batch % 4) continue;
            struct json copy = {json_ops.copy((union value){json.body}).body};
            json_free(&json);
            json = copy;
        }
        json_free(&json);
        node_free(&model);
    }
}

/* Enough children for three levels of a rope, and for an index to be built again several times. */
static void test_a_container_grows_and_shrinks(void **state) {
    rng = seeded_rng();
    for (enum json_kind kind = JSON_KIND_ARRAY; kind <= JSON_KIND_OBJECT; kind++) {
        struct node model = {kind};
        struct json json = document_of(&model), twin = {0};
        struct json_cursor cursor;
        json_cursor_start(&cursor, &json);
        while (model.count < 3000) add_child(&cursor, &model, 0);
        CHECK(compact(&json) > 2);
        check_whole(&json, &model);

        json_cursor_start(&cursor, &json);
        for (size_t step = 0; model.count > 0; step++) {
            if (step % 100 == 0) {
                json_free(&twin);
                if (step % 500 == 0) check_whole(&json, &model);
                twin = json_twin(&json);
            }
            remove_children(&cursor, &model, step % 50 ? 2 : 100);
        }
        json_free(&twin);
        check_whole(&json, &model);
        CHECK(memory_used() < 200);
        json_free(&json);
        node_free(&model);
    }
}

static struct node wide_object(size_t count) {
    struct node model = {JSON_KIND_OBJECT};
    for (size_t i = 0; i < count; i++) {
        node_insert(&model, i, random_node(1));
        model.children[i].name = new_name();
    }
    return model;
}

static void test_a_write_after_a_twin_copies_only_its_way(void **state) {
    rng = seeded_rng();
    struct node model = wide_object(2000);
    struct json json = document_of(&model);
    size_t before = memory_used();
    struct json twin = json_twin(&json);
    struct json_cursor cursor;
    json_cursor_start(&cursor, &json);
    enter(&cursor, &model, 1000);
    json_replace_boolean(&cursor, true);
    CHECK(before > 150000 && memory_used() < before + 6000);
    json_free(&twin);
    json_free(&json);
    node_free(&model);
}

/* Every member must be found at each stage of a sweep, whichever kind of change drives it. */
static void test_an_index_is_replaced_a_little_at_a_time(void **state) {
    rng = seeded_rng();
    struct node model = {JSON_KIND_OBJECT};
    struct json json = document_of(&model);
    struct json_cursor cursor;
    size_t steps_in_sweeps = 0;
    for (size_t step = 0; step < 12000; step++) {
        json_cursor_start(&cursor, &json);
        bool grows = step / 1500 % 2 == 0;
        if (model.count < 200 || below(8) < (grows ? 7 : 2))
            add_child(&cursor, &model, 0);
        else
            remove_children(&cursor, &model, 1);
        const uint8_t *root = json_root(&json).at;
        if (!packed_is_reference(root) || !large_of(root)->sweep.old_index) continue;
        if (++steps_in_sweeps % 8) continue;
        struct json copy = json_duplicate(&json);
        json_free(&json);
        json = copy;
        json_cursor_start(&cursor, &json);
        for (size_t i = 0; i < model.count; i++, json_cursor_leave(&cursor))
            enter(&cursor, &model, i);
        check_whole(&json, &model);
    }
    CHECK(steps_in_sweeps > 100);
    json_free(&json);
    node_free(&model);
}

static void change_with_journal(struct json *json, struct json_journal *journal) {
    struct json_cursor cursor;
    json_cursor_start(&cursor, json);
    struct json_value value = json_root(json);
    while (json_kind_is_container(json_kind_of(value)) && json_length_of(value) && below(4)) {
        struct json_walk walk = json_walk_of(value);
        for (size_t skipped = below(json_length_of(value)) + 1; skipped--;) json_walk_next(&walk);
        json_cursor_enter(&cursor, walk.position, value = walk.value);
    }
    struct node fresh = random_node(1);
    struct json_builder builder = built(&fresh);
    if (json_kind_of(value) == JSON_KIND_OBJECT && below(200)) {
        json_journal_new_member(journal, &cursor);
        json_add_member(&cursor, name_text(new_name()), json_builder_first(&builder));
    } else {
        json_journal_replacement(journal, &cursor);
        json_replace(&cursor, json_builder_first(&builder));
    }
    json_builder_free(&builder);
    node_free(&fresh);
}

static void test_a_journal_takes_changes_back(void **state) {
    rng = seeded_rng();
    struct node model = wide_object(300);
    struct json json = document_of(&model);
    struct json_cursor cursor;
    for (int round = 0; round < 30; round++) {
        json_cursor_start(&cursor, &json);
        for (int i = 0; i < 6; i++) remove_children(&cursor, &model, 1);
        struct json twin = round % 2 ? json_twin(&json) : (struct json){0};
        struct json_journal journal = {0};
        for (size_t steps = below(300); steps--;) change_with_journal(&json, &journal);
        json_journal_undo(&journal);
        json_free(&twin);
        check_whole(&json, &model);
        json_cursor_start(&cursor, &json);
        for (size_t i = 0; i < model.count; i++, json_cursor_leave(&cursor))
            enter(&cursor, &model, i);
    }
    struct json_journal journal = {0};
    for (int step = 0; step < 300; step++) change_with_journal(&json, &journal);
    json_journal_free(&journal);
    CHECK(json_ops.memory((union value){json.body}) == memory_used());
    json_free(&json);
    node_free(&model);
}

static bool go_on(struct json_value match, struct json_trail trail, void *context) { return true; }

static void test_paths_share_their_time_for_patterns(void **state) {
    struct json_builder document = parsed(S("[\"a\"]"));
    struct json_value root = json_builder_first(&document);
    struct json_path path;
    CHECK(json_path_compile(&path, S("$[?(@ =~ 'a')]")));
    struct json_allowance allowance = json_allowance_for(root);
    CHECK(json_select(&path, root, &allowance, go_on, NULL) && allowance.pattern_ns != 0);
    allowance.pattern_ns = 2000000000;
    CHECK(!json_select(&path, root, &allowance, go_on, NULL));
    json_path_free(&path);
    json_builder_free(&document);
}

RUN_TESTS(TEST(test_edits_match_the_model_and_leave_twins_alone),
          TEST(test_a_container_grows_and_shrinks),
          TEST(test_a_write_after_a_twin_copies_only_its_way),
          TEST(test_an_index_is_replaced_a_little_at_a_time),
          TEST(test_a_journal_takes_changes_back), TEST(test_paths_share_their_time_for_patterns))
