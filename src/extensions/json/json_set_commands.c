/* The commands that set and delete values of any kind. */
#include "commands/common/replay.h"
#include "extensions/json/json_targets.h"
#include "extensions/json/tree/journal.h"
#include "store/changelog/effects.h"

#define NOT_PLAIN "Err wrong static path"

/* Setting */

enum condition { ALWAYS, IF_MISSING, IF_PRESENT };

struct assignment {
    struct slice path, text;
    enum condition condition;
    enum json_precision precision;
    bool merges;
    struct json_journal *journal; /* NULL unless it may have to be taken back. A merge cannot be. */
};

/* Each of these returns whether it changed the document, and records any error in `args`. */

static bool create_member(struct json_targets *targets, const struct assignment *assignment,
                          const struct json_builder *value, struct args *args) {
    const struct json_part *step = targets->dead_end;
    struct json_value parent = json_cursor_value(&targets->cursor);
    enum json_kind kind = json_kind_of(parent);
    if (step->next) return false;
    if (step->kind == PART_INDEX && kind == JSON_KIND_ARRAY)
        args_fail(args, "ERR array index out of range");
    if (step->kind != PART_NAME || kind != JSON_KIND_OBJECT) return false;
    if (json_length_of(parent) == JSON_MAX_CHILDREN) args_fail(args, JSON_TOO_MANY);
    if (!json_may_nest(targets->cursor.depth + 1, value->deepest, args)) return false;
    json_journal_new_member(assignment->journal, &targets->cursor);
    json_add_member(&targets->cursor, step->name, json_builder_first(value));
    return true;
}

/* An object takes more bytes than it has members, so only a huge one need be looked into. */
static bool has_room_to_merge(struct json_value target, struct json_value patch) {
    if (json_kind_of(patch) != JSON_KIND_OBJECT || json_kind_of(target) != JSON_KIND_OBJECT ||
        json_memory_of(target) + json_memory_of(patch) <= JSON_MAX_CHILDREN)
        return true;
    for (struct json_walk walk = json_walk_of(patch); json_walk_next(&walk);) {
        struct json_value member = json_member(target, walk.name, &(uint32_t){0});
        if (member.at && !has_room_to_merge(member, walk.value)) return false;
    }
    return json_length_of(target) + json_length_of(patch) <= JSON_MAX_CHILDREN;
}

static bool update_matches(struct json_targets *targets, const struct assignment *assignment,
                           const struct json_builder *builder, struct args *args) {
    struct json_value value = json_builder_first(builder);
    bool merges = assignment->merges && json_kind_of(value) == JSON_KIND_OBJECT;
    if (!merges) json_targets_keep_outermost(targets);
    for (size_t i = 0; merges && i < targets->count; i++)
        if (!has_room_to_merge(targets->order[i]->value, value)) args_fail(args, JSON_TOO_MANY);
    if (!json_may_nest(targets->order[0]->depth, builder->deepest, args) ||
        !json_targets_may_grow(targets->count, assignment->text.size, args))
        return false;
    for (size_t i = 0; i < targets->count; i++) {
        struct json_cursor *cursor = json_targets_go(targets, targets->order[i]);
        json_journal_replacement(assignment->journal, cursor);
        (merges ? json_merge_patch : json_replace)(cursor, value);
    }
    return true;
}

static bool assign_inside(struct json *json, const struct json_path *path,
                          const struct assignment *assignment, const struct json_builder *value,
                          struct args *args) {
    struct json_targets targets;
    bool changed = false;
    if (json_targets_find(&targets, json, path, args)) {
        enum condition condition = assignment->condition;
        if (targets.count && condition != IF_MISSING)
            changed = update_matches(&targets, assignment, value, args);
        else if (!path->is_plain && condition != IF_PRESENT)
            args_fail(args, NOT_PLAIN);
        else if (!targets.count && condition != IF_PRESENT)
            changed = create_member(&targets, assignment, value, args);
    }
    json_targets_free(&targets);
    return changed;
}

static bool assign_value(struct json *json, const struct json_path *path,
                         const struct assignment *assignment, struct json_builder *value,
                         struct args *args) {
    if (json->body && (path->steps || assignment->merges))
        return assign_inside(json, path, assignment, value, args);
    if (assignment->condition == (json->body ? IF_MISSING : IF_PRESENT)) return false;
    if (path->steps) {
        args_fail(args, "ERR new objects must be created at the root");
        return false;
    }
    if (assignment->journal) {
        struct json_cursor root;
        json_cursor_start(&root, json);
        json_journal_replacement(assignment->journal, &root);
    }
    json_adopt(json, value);
    return true;
}

static bool assign(struct json *json, const struct assignment *assignment, struct args *args) {
    struct json_builder value = {0};
    struct json_path path;
    bool changed = false;
    if (json_args_parse(args, assignment->text, "", assignment->precision, &value) &&
        json_args_compile(args, assignment->path, &path)) {
        changed = assign_value(json, &path, assignment, &value, args);
        json_path_free(&path);
    }
    json_builder_free(&value);
    return changed;
}

static enum status assign_to_key(struct db *db, struct slice key,
                                 const struct assignment *assignment, struct args *args,
                                 struct reply *reply) {
    if (!args_finish(args)) return args_error(args);
    struct edit edit;
    struct json *json = db_edit_json(db, key, &edit);
    if (!json) return args_fail(args, JSON_WRONG_TYPE);
    if (!assign(json, assignment, args))
        return args_error(args) ? args_error(args) : reply_null(reply);
    db_commit(&edit, args->command, 1);
    return reply_ok(reply);
}

static struct assignment take_assignment(struct args *args) {
    struct slice path = args_next(args);
    return (struct assignment){path, args_next(args)};
}

static enum json_precision take_precision(struct args *args) {
    if (!args_left(args)) args_reject(args, ERR_ARITY);
    int choice = ARGS_PICK(args, "FP16", "BF16", "FP32", "FP64");
    if (choice < 0) args_fail(args, "ERR invalid FPHA type");
    return JSON_FP16 + choice;
}

static enum status cmd_set(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    struct assignment assignment = take_assignment(args);
    while (args_more(args)) {
        if (!assignment.condition && args_take(args, "NX"))
            assignment.condition = IF_MISSING;
        else if (!assignment.condition && args_take(args, "XX"))
            assignment.condition = IF_PRESENT;
        else if (!assignment.precision && args_take(args, "FPHA"))
            assignment.precision = take_precision(args);
        else
            return ERR_SYNTAX;
    }
    return assign_to_key(db, key, &assignment, args, reply);
}

static enum status cmd_merge(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    struct assignment assignment = take_assignment(args);
    assignment.merges = true;
    return assign_to_key(db, key, &assignment, args, reply);
}

/* JSON.MSET makes its assignments in order, so each sees those before it. If one fails, those
 * before it are taken back. */

enum { TRIPLET = 3 };

struct mset_item {
    bool changed;

    /* Only the first item with each key has these. */
    struct json *json;
    struct edit edit;
    size_t changes;
};

static void assign_item(struct db *db, struct mset_item *item, struct mset_item *first,
                        struct json_journal *journal, struct args *args) {
    struct slice key = args_next(args);
    struct assignment assignment = take_assignment(args);
    if (item == first) item->json = db_edit_json(db, key, &item->edit);
    if (!first->json) {
        args_fail(args, JSON_WRONG_TYPE);
        return;
    }
    if (args_left(args) && edit_key_existed(&first->edit)) assignment.journal = journal;
    item->changed = assign(first->json, &assignment, args);
    first->changes += item->changed;

    /* Redis checks each item against the documents as they were, so it may accept one that an
     * earlier item has since made impossible. */
    if (args_are_replayed(args)) args->error = STATUS_OK;
}

static void take_back(struct mset_item *items, size_t count, struct json_journal *journal) {
    json_journal_undo(journal);
    for (struct mset_item *item = items; item < items + count; item++)
        if (item->changes && !edit_key_existed(&item->edit)) json_free(item->json);
}

static enum status cmd_mset(struct db *db, struct args *args, struct reply *reply) {
    if (args_left(args) % TRIPLET) return ERR_ARITY;
    const struct slice *words = args->words + args->next;
    size_t count = args_left(args) / TRIPLET;
    size_t *firsts = json_first_occurrences(words, count, TRIPLET);
    struct mset_item *items = memory_alloc_zeroed(count * sizeof *items);
    struct json_journal journal = {0};
    for (size_t i = 0; args_more(args); i++)
        assign_item(db, &items[i], &items[firsts[i]], &journal, args);
    args_error(args) ? take_back(items, count, &journal) : json_journal_free(&journal);

    for (size_t i = 0; i < count && !args_error(args); i++, words += TRIPLET) {
        db_commit(&items[i].edit, args->command, items[i].changes);
        /* A replica that is Redis would refuse an item that relies on an earlier one. */
        if (items[i].changed) DB_EFFECT(db, S("JSON.SET"), words[0], words[1], words[2]);
    }
    memory_free(items);
    memory_free(firsts);
    return args_error(args) ? args_error(args) : reply_ok(reply);
}

/* Deleting and clearing. Each returns how many values it changed. */

static size_t delete_targets(struct json *json, struct json_targets *targets) {
    bool is_root = targets->count && targets->order[0]->depth == 0;
    for (size_t i = 0, first_sibling = 0; i < targets->count && !is_root; i++) {
        struct json_cursor *parent = json_targets_go(targets, targets->order[i]);
        uint32_t position = json_cursor_leave(parent);
        json_remove_children(parent, position, 1);
        if (i + 1 < targets->count &&
            json_targets_are_siblings(targets, targets->order[i], targets->order[i + 1]))
            continue;
        json_tidy(parent, i + 1 - first_sibling);
        first_sibling = i + 1;
    }
    if (is_root || (targets->count && json_length_of(json_root(json)) == 0)) json_free(json);
    return targets->count;
}

static size_t clear_targets(struct json *json, struct json_targets *targets) {
    size_t cleared = 0;
    for (size_t i = 0; i < targets->count; i++)
        cleared += json_clear(json_targets_go(targets, targets->order[i]));
    return cleared;
}

struct removal {
    size_t (*apply)(struct json *json, struct json_targets *targets);
    const char *event;
    bool needs_key;
};

static enum status remove_values(struct db *db, struct args *args, struct reply *reply,
                                 struct removal removal) {
    struct slice key = args_next(args), path_text = json_args_path(args);
    if (!json_args_finish(args)) return args_error(args);
    struct edit edit;
    struct json *json = db_edit_json(db, key, &edit);
    if (!json) return args_fail(args, JSON_WRONG_TYPE);
    if (!json->body) return removal.needs_key ? args_fail(args, JSON_NO_KEY) : reply_int(reply, 0);

    struct json_path path;
    struct json_targets targets;
    if (!json_args_compile(args, path_text, &path)) return args_error(args);
    if (json_targets_find(&targets, json, &path, args)) {
        json_targets_keep_outermost(&targets);
        size_t changes = removal.apply(json, &targets);
        db_commit(&edit, removal.event, changes);
        reply_count(reply, changes);
    }
    json_targets_free(&targets);
    json_path_free(&path);
    return args_error(args);
}

static enum status cmd_del(struct db *db, struct args *args, struct reply *reply) {
    return remove_values(db, args, reply, (struct removal){delete_targets, "json.del"});
}

static enum status cmd_clear(struct db *db, struct args *args, struct reply *reply) {
    return remove_values(db, args, reply, (struct removal){clear_targets, "json.clear", true});
}

// clang-format off
const struct command json_set_commands[] = {
    {"json.set", cmd_set, .arity = -4, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {KEY_AT(1, USE_READ_UPDATE)},
     .member = 2, .syntax = "key path value [NX | XX] [FPHA <FP16 | BF16 | FP32 | FP64>]",
     .summary = "Sets a JSON document, or the values at a path in it."},
    {"json.mset", cmd_mset, .arity = -4, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {KEYS_IN(1, -1, TRIPLET, USE_READ_UPDATE)},
     .syntax = "key path value [key path value ...]",
     .summary = "Sets values in several JSON documents, all or none."},
    {"json.merge", cmd_merge, .arity = -4, .flags = CMD_WRITE | CMD_DENY_OOM,
     .keys = {KEY_AT(1, USE_READ_UPDATE)}, .member = 2, .syntax = "key path value",
     .summary = "Applies a merge patch to the values at a path in a JSON document."},
    {"json.del", cmd_del, .arity = -2, .flags = CMD_WRITE, .keys = {KEY_AT(1, USE_REMOVE)},
     .member = 2, .syntax = "key [path]",
     .summary = "Deletes a JSON document, or the values at a path in it."},
    {"json.forget", cmd_del, .arity = -2, .flags = CMD_WRITE, .keys = {KEY_AT(1, USE_REMOVE)},
     .member = 2, .syntax = "key [path]", .summary = "Is another name for JSON.DEL."},
    {"json.clear", cmd_clear, .arity = -2, .flags = CMD_WRITE, .keys = {KEY_AT(1, USE_UPDATE)},
     .member = 2, .syntax = "key [path]",
     .summary = "Empties JSON arrays and objects, and sets numbers to zero."},
    {0},
};
// clang-format on
