#include "server/reference/command_info.h"

#include "server/reference/facts.h"

static const char *const flag_names[] = {"write",
                                         "readonly",
                                         "denyoom",
                                         "admin",
                                         "pubsub",
                                         "noscript",
                                         "blocking",
                                         "loading",
                                         "stale",
                                         "skip_monitor",
                                         "skip_slowlog",
                                         "asking",
                                         "fast",
                                         "no_auth",
                                         "no_mandatory_keys",
                                         "no_async_loading",
                                         "no_multi",
                                         "allow_busy",
                                         NULL};

static const char *const key_use_names[] = {
    "RO",     "RW",     "OW",      "RM",         "access",         "update",
    "insert", "delete", "not_key", "incomplete", "variable_flags", NULL};

/* Writes the names of the bits that are set, and returns how many. */
static size_t reply_bit_names(struct reply *reply, uint64_t bits, const char *prefix,
                              const char *const names[]) {
    size_t count = 0;
    for (unsigned i = 0; names[i]; i++) {
        if (!(bits >> i & 1)) continue;
        buffer_printf(&reply->bytes, "+%s%s\r\n", prefix, names[i]);
        count++;
    }
    return count;
}

static void reply_bit_set(struct reply *reply, uint64_t bits, const char *prefix,
                          const char *const names[]) {
    size_t mark = reply_mark(reply);
    reply_set_at(reply, mark, reply_bit_names(reply, bits, prefix, names));
}

void command_reply_key_use(struct reply *reply, unsigned use) {
    reply_bit_set(reply, use, "", key_use_names);
}

static size_t spec_count(const struct command *row) {
    size_t count = 0;
    while (count < COUNT_OF(row->keys) && row->keys[count].use) count++;
    return count;
}

/* COMMAND INFO's legacy first key, last key and step, which cover only keys at fixed positions. */
static struct key_spec fixed_range(const struct command *row) {
    struct key_spec range = row->keys[0], second = row->keys[1];
    if (range.counted || range.keyword) return (struct key_spec){0};
    if (second.first && !second.counted && second.first == range.last + 1) range.last = second.last;
    return range;
}

static bool has_movable_keys(const struct command *row) {
    return row->keys[0].counted || row->keys[1].counted ||
           (row->find_keys && !(row->keys[0].use & KEY_VARIABLE_FLAGS));
}

static void reply_search_head(struct reply *reply, const char *step, const char *type,
                              size_t fields) {
    reply_text(reply, step), reply_map(reply, 2);
    reply_text_field(reply, "type", type);
    reply_text(reply, "spec"), reply_map(reply, fields);
}

static void reply_key_spec(struct reply *reply, const struct key_spec *spec, const char *notes) {
    reply_map(reply, notes ? 4 : 3);
    if (notes) reply_text_field(reply, "notes", notes);
    reply_text(reply, "flags"), command_reply_key_use(reply, spec->use);
    if (!spec->first) {
        reply_search_head(reply, "begin_search", "unknown", 0);
        reply_search_head(reply, "find_keys", "unknown", 0);
        return;
    }
    if (spec->keyword) {
        reply_search_head(reply, "begin_search", "keyword", 2);
        reply_text_field(reply, "keyword", spec->keyword);
        reply_int_field(reply, "startfrom", spec->first);
    } else {
        reply_search_head(reply, "begin_search", "index", 1);
        reply_int_field(reply, "index", spec->first);
    }
    reply_search_head(reply, "find_keys", spec->counted ? "keynum" : "range", 3);
    if (spec->counted) {
        reply_int_field(reply, "keynumidx", 0);
        reply_int_field(reply, "firstkey", 1);
        reply_int_field(reply, "keystep", spec->step);
    } else {
        reply_int_field(reply, "lastkey", spec->last < 0 ? spec->last : spec->last - spec->first);
        reply_int_field(reply, "keystep", spec->step);
        reply_int_field(reply, "limit", spec->keyword && spec->first > 0 && spec->last < 0 ? 2 : 0);
    }
}

static void reply_tips(struct reply *reply, const struct command_facts *facts) {
    size_t count = 0;
    while (count < COUNT_OF(facts->tips) && facts->tips[count]) count++;
    reply_set(reply, count);
    for (size_t i = 0; i < count; i++) reply_text(reply, facts->tips[i]);
}

void command_reply_info(struct reply *reply, const struct known_command *command) {
    const struct command *row = &command->row;
    const struct command_facts *facts = facts_about(command);
    reply_array(reply, 10);
    reply_text(reply, command->full_name);
    reply_int(reply, row->arity);

    unsigned leading = row->flags & (CMD_WRITE | CMD_READONLY | CMD_DENY_OOM);
    size_t mark = reply_mark(reply), flags = reply_bit_names(reply, leading, "", flag_names);
    if (command->module) reply_simple(reply, "module"), flags++;
    flags += reply_bit_names(reply, row->flags & ~leading, "", flag_names);
    if (has_movable_keys(row)) reply_simple(reply, "movablekeys"), flags++;
    reply_set_at(reply, mark, flags);

    struct key_spec range = fixed_range(row);
    reply_int(reply, range.first), reply_int(reply, range.last), reply_int(reply, range.step);
    reply_bit_set(reply, command->categories, "@", acl_category_names());
    reply_tips(reply, facts);
    reply_set(reply, spec_count(row));
    for (size_t i = 0; i < spec_count(row); i++)
        reply_key_spec(reply, &row->keys[i], facts->key_notes[i]);
    (command->children.count ? reply_array : reply_set)(reply, command->children.count);
    for (size_t i = 0; i < command->children.count; i++)
        command_reply_info(reply, command->children.items[i]);
}
