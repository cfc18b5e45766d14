#include "extensions/timeseries/query/answers.h"

#include <stdlib.h>

#include "extensions/timeseries/query/reduce.h"
#include "extensions/timeseries/query/sample_text.h"

void answers_free(answer_vector *answers) {
    for (size_t i = 0; i < answers->count; i++) VECTOR_FREE(&answers->items[i].rows);
    VECTOR_FREE(answers);
}

static int compare_keys(const void *a, const void *b) {
    return slice_compare(((const struct series_answer *)a)->key,
                         ((const struct series_answer *)b)->key);
}

void answers_sort(answer_vector *answers) {
    if (answers->count) qsort(answers->items, answers->count, sizeof *answers->items, compare_keys);
}

/* RESP3 has a map from names to labels' values, or to series. RESP2 has an array for each name. */

static enum status reply_named_things(struct reply *reply, size_t count) {
    return (reply->resp3 ? reply_map : reply_array)(reply, count);
}

static void reply_label(struct reply *reply, struct slice name, struct slice value) {
    if (!reply->resp3) reply_array(reply, 2);
    reply_string(reply, name);
    reply_string_or_null(reply, value);
}

/* `notes` is how many maps RESP3 has between the labels and the samples. */
static void reply_series_name(struct reply *reply, struct slice name, size_t notes) {
    if (!reply->resp3) reply_array(reply, 3);
    reply_string(reply, name);
    if (reply->resp3) reply_array(reply, 2 + notes);
}

static void reply_note(struct reply *reply, const char *name, size_t count) {
    reply_map(reply, 1);
    reply_text(reply, name);
    reply_array(reply, count);
}

enum status reply_labels(struct reply *reply, const struct labels *labels) {
    reply_named_things(reply, labels_count(labels));
    for (struct label label = {0}; labels_next(labels, &label);)
        reply_label(reply, label.name, label.value);
    return STATUS_OK;
}

static enum status reply_shown_labels(struct reply *reply, const struct multi_query *query,
                                      const struct labels *labels) {
    if (query->shows_all_labels) return reply_labels(reply, labels);
    reply_named_things(reply, query->shown_count);
    for (size_t i = 0; i < query->shown_count; i++)
        reply_label(reply, query->shown_labels[i], labels_get(labels, query->shown_labels[i]));
    return STATUS_OK;
}

/* Each series by itself */

enum status reply_queryindex(struct reply *reply, answer_vector *answers) {
    reply_set(reply, answers->count);
    for (size_t i = 0; i < answers->count; i++) reply_string(reply, answers->items[i].key);
    return STATUS_OK;
}

enum status reply_mget(struct reply *reply, const struct multi_query *query,
                       answer_vector *answers) {
    reply_named_things(reply, answers->count);
    for (size_t i = 0; i < answers->count; i++) {
        const struct series_answer *answer = &answers->items[i];
        reply_series_name(reply, answer->key, 0);
        reply_shown_labels(reply, query, answer->labels);
        answer->rows.count ? reply_sample_row(reply, answer->rows.items, 1) : reply_array(reply, 0);
    }
    return STATUS_OK;
}

static void reply_range_answer(struct reply *reply, const struct multi_query *query,
                               const struct series_answer *answer) {
    reply_series_name(reply, answer->key, 1);
    reply_shown_labels(reply, query, answer->labels);
    if (reply->resp3) {
        reply_note(reply, "aggregators", query->range.aggregator_count);
        for (size_t i = 0; i < query->range.aggregator_count; i++)
            reply_text(reply, aggregator_name(query->range.aggregators[i]));
    }
    size_t width = range_row_width(&query->range);
    reply_sample_rows(reply, answer->rows.items, answer->rows.count / width, width);
}

/* GROUPBY */

struct group_member {
    struct slice value; /* Of the label that groups it. */
    const struct series_answer *answer;
};

struct series_group {
    const struct group_member *members;
    size_t count;
};

static int compare_members(const void *a, const void *b) {
    const struct group_member *first = a, *second = b;
    int order = slice_compare(first->value, second->value);
    return order ? order : compare_keys(first->answer, second->answer);
}

/* A group has the label that made it, and two that describe it. RESP3 has notes for those, and so
 * shows them only by name. */
static void reply_group_labels(struct reply *reply, const struct multi_query *query,
                               struct series_group group) {
    struct buffer sources = {0};
    for (size_t i = 0; i < group.count; i++) {
        if (i > 0) buffer_append_byte(&sources, ',');
        buffer_append(&sources, group.members[i].answer->key);
    }
    const struct label labels[] = {{query->group_label, group.members->value},
                                   {S("__reducer__"), slice_of(aggregator_name(query->reducer))},
                                   {S("__source__"), buffer_slice(&sources)}};
    size_t count = reply->resp3 && query->shows_all_labels ? 1 : COUNT_OF(labels);

    reply_named_things(reply, query->shows_all_labels ? count : query->shown_count);
    for (size_t i = 0; query->shows_all_labels && i < count; i++)
        reply_label(reply, labels[i].name, labels[i].value);
    for (size_t i = 0; i < query->shown_count; i++) {
        size_t at = 0;
        while (at < count && !slice_equal(labels[at].name, query->shown_labels[i])) at++;
        reply_label(reply, query->shown_labels[i],
                    at < count ? labels[at].value : (struct slice){0});
    }
    buffer_free(&sources);
}

static void reply_reduced_rows(struct reply *reply, const struct multi_query *query,
                               struct series_group group) {
    sample_vector *inputs = memory_alloc(group.count * sizeof *inputs);
    for (size_t i = 0; i < group.count; i++) inputs[i] = group.members[i].answer->rows;
    sample_vector rows = reduce_rows(inputs, group.count, query->reducer, &query->range);
    reply_sample_rows(reply, rows.items, rows.count, 1);
    VECTOR_FREE(&rows);
    memory_free(inputs);
}

static void reply_group(struct reply *reply, const struct multi_query *query,
                        struct series_group group) {
    struct buffer name = {0};
    buffer_append(&name, query->group_label);
    buffer_append_byte(&name, '=');
    buffer_append(&name, group.members->value);
    reply_series_name(reply, buffer_slice(&name), 2);
    buffer_free(&name);

    reply_group_labels(reply, query, group);
    if (reply->resp3) {
        reply_note(reply, "reducers", 1);
        reply_text(reply, aggregator_name(query->reducer));
        reply_note(reply, "sources", group.count);
        for (size_t i = 0; i < group.count; i++) reply_string(reply, group.members[i].answer->key);
    }
    reply_reduced_rows(reply, query, group);
}

static enum status reply_groups(struct reply *reply, const struct multi_query *query,
                                const answer_vector *answers) {
    VECTOR(struct group_member) members = {0};
    for (size_t i = 0; i < answers->count; i++) {
        struct slice value = labels_get(answers->items[i].labels, query->group_label);
        if (value.data) VECTOR_PUSH(&members, (struct group_member){value, &answers->items[i]});
    }
    if (members.count) qsort(members.items, members.count, sizeof *members.items, compare_members);

    VECTOR(struct series_group) groups = {0};
    for (size_t i = 0; i < members.count; i++) {
        if (i == 0 || !slice_equal(members.items[i].value, members.items[i - 1].value))
            VECTOR_PUSH(&groups, (struct series_group){&members.items[i]});
        groups.items[groups.count - 1].count++;
    }
    reply_named_things(reply, groups.count);
    for (size_t i = 0; i < groups.count; i++) reply_group(reply, query, groups.items[i]);
    VECTOR_FREE(&groups);
    VECTOR_FREE(&members);
    return STATUS_OK;
}

enum status reply_mrange(struct reply *reply, const struct multi_query *query,
                         answer_vector *answers) {
    if (query->reducer) return reply_groups(reply, query, answers);
    reply_named_things(reply, answers->count);
    for (size_t i = 0; i < answers->count; i++)
        reply_range_answer(reply, query, &answers->items[i]);
    return STATUS_OK;
}
