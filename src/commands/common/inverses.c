#include "commands/common/inverses.h"

#include "memory/memory.h"
#include "types/hash/hash.h"
#include "types/set/set.h"
#include "types/stream/stream.h"
#include "types/zset/zset.h"

/* Lists */

static void drop_front(union value *value, const struct inverse *inverse) {
    list_drop(&value->list, FRONT, (size_t)inverse->number);
}

static void drop_back(union value *value, const struct inverse *inverse) {
    list_drop(&value->list, BACK, (size_t)inverse->number);
}

static void push_element(union value *value, const struct inverse *inverse) {
    list_push(&value->list, (enum end)inverse->number, inverse->text);
}

static void set_element(union value *value, const struct inverse *inverse) {
    list_set(&value->list, (size_t)inverse->number, inverse->text);
}

static void insert_element(union value *value, const struct inverse *inverse) {
    list_insert(&value->list, (size_t)inverse->number, inverse->text);
}

void invert_push(struct edit *edit, enum end end, size_t count) {
    if (LIKELY(!edit->needs_inverses)) return;
    db_note_inverse(
        edit, (struct inverse){end == FRONT ? drop_front : drop_back, .number = (int64_t)count});
}

void invert_drop(struct edit *edit, enum end end, size_t count) {
    if (LIKELY(!edit->needs_inverses) || count == 0) return;
    for (struct list_walk walk = list_walk(&edit->value->list, end, 0); count > 0; count--)
        db_note_inverse(edit,
                        (struct inverse){push_element, .text = list_next(&walk), .number = end});
}

void invert_set_index(struct edit *edit, size_t index) {
    if (LIKELY(!edit->needs_inverses)) return;
    struct list_walk walk = list_walk(&edit->value->list, FRONT, index);
    db_note_inverse(
        edit, (struct inverse){set_element, .text = list_next(&walk), .number = (int64_t)index});
}

void invert_remove_equal(struct edit *edit, enum end origin, struct slice text, size_t most) {
    if (LIKELY(!edit->needs_inverses)) return;
    struct list_walk walk = list_walk(&edit->value->list, origin, 0);
    struct element wanted = ELEMENT_OF(text);
    size_t length = list_length(&edit->value->list);
    for (size_t seen = 0, removed = 0; seen < length && removed < most; seen++) {
        if (!element_equal(list_next_element(&walk), wanted)) continue;
        size_t index = origin == FRONT ? seen - removed : length - 1 - seen;
        db_note_inverse(edit,
                        (struct inverse){insert_element, .text = text, .number = (int64_t)index});
        removed++;
    }
}

/* Hashes, sets and sorted sets */

static void put_field(union value *value, const struct inverse *inverse) {
    if (inverse->text.data)
        hash_set(&value->hash, inverse->name, inverse->text, inverse->number);
    else
        hash_remove(&value->hash, inverse->name);
}

void invert_field(struct edit *edit, struct slice name) {
    if (LIKELY(!edit->needs_inverses)) return;
    char digits[INT_TEXT_LIMIT];
    struct field old = hash_get(&edit->value->hash, name, digits);
    db_note_inverse(edit, (struct inverse){put_field, name, old.value, .number = old.deadline_ms});
}

static void put_member(union value *value, const struct inverse *inverse) {
    (inverse->number ? set_add : set_remove)(&value->set, inverse->name);
}

void invert_member(struct edit *edit, struct slice member) {
    if (LIKELY(!edit->needs_inverses)) return;
    bool is_member = set_contains(&edit->value->set, member);
    db_note_inverse(edit, (struct inverse){put_member, member, .number = is_member});
}

static void put_score(union value *value, const struct inverse *inverse) {
    zset_put(&value->zset, inverse->name, inverse->score);
}

static void remove_scored(union value *value, const struct inverse *inverse) {
    zset_remove(&value->zset, inverse->name);
}

void invert_score(struct edit *edit, struct slice member) {
    if (LIKELY(!edit->needs_inverses)) return;
    double score = 0;
    bool is_member = zset_score(&edit->value->zset, member, &score);
    db_note_inverse(
        edit, (struct inverse){is_member ? put_score : remove_scored, member, .score = score});
}

void invert_remove_ranks(struct edit *edit, size_t first, size_t count) {
    if (LIKELY(!edit->needs_inverses) || count == 0) return;
    struct zset_walk walk;
    zset_walk_start(&walk, &edit->value->zset, first, count, false);
    for (struct scored each; zset_next(&walk, &each);)
        db_note_inverse(edit, (struct inverse){put_score, each.member, .score = each.score});
}

/* Streams */

static void take_back_entry(union value *value, const struct inverse *inverse) {
    struct stream_history history;
    memcpy(&history, inverse->text.data, sizeof history);
    stream_take_back_last(&value->stream);
    stream_set_history(&value->stream, history);
}

void invert_append(struct edit *edit) {
    if (LIKELY(!edit->needs_inverses)) return;
    struct stream_history history = stream_history(&edit->value->stream);
    db_note_inverse(
        edit, (struct inverse){take_back_entry, .text = {(const char *)&history, sizeof history}});
}

static void put_block_back(union value *value, const struct inverse *inverse) {
    stream_put_block_back(&value->stream, inverse->thing);
}

static void release_block(void *block) { block_release(block); }

/* A stream changes only a copy of a block that is shared. */
void invert_block_change(struct stream_block *block, void *edit) {
    if (LIKELY(!((struct edit *)edit)->needs_inverses)) return;
    block_share(block);
    db_note_inverse(edit,
                    (struct inverse){put_block_back, .thing = block, .release = release_block});
}

static void put_totals(union value *value, const struct inverse *inverse) {
    struct producer_totals totals;
    memcpy(&totals, inverse->text.data, sizeof totals);
    producers_set_totals(stream_producers_to_edit(&value->stream), totals);
}

void invert_producer_totals(struct edit *edit) {
    if (LIKELY(!edit->needs_inverses)) return;
    struct producer_totals totals = producers_totals(stream_producers(&edit->value->stream));
    db_note_inverse(edit,
                    (struct inverse){put_totals, .text = {(const char *)&totals, sizeof totals}});
}

static void put_message_back(union value *value, const struct inverse *inverse) {
    struct message *message = inverse->thing;
    message->name = (struct message_name){inverse->name, inverse->text};
    producers_put_back(stream_producers_to_edit(&value->stream), message);
    memory_free(message);
}

void invert_message_drop(const struct message *message, void *edit) {
    if (LIKELY(!((struct edit *)edit)->needs_inverses)) return;
    db_note_inverse(edit,
                    (struct inverse){put_message_back, message->name.producer, message->name.iid,
                                     .thing = memory_copy(message, sizeof *message),
                                     .release = memory_free});
}

static void take_back_message(union value *value, const struct inverse *inverse) {
    producers_take_back(stream_producers_to_edit(&value->stream),
                        (struct message_name){inverse->name, inverse->text});
}

void invert_added_message(struct edit *edit, struct message_name name) {
    if (LIKELY(!edit->needs_inverses)) return;
    db_note_inverse(edit, (struct inverse){take_back_message, name.producer, name.iid});
}
