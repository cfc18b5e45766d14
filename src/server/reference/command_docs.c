#include "server/reference/command_docs.h"

#include "server/reference/facts.h"
#include "server/reference/fields.h"
#include "server/reference/syntax.h"

static void add_text(struct fields *fields, const char *name, const char *text) {
    if (text) reply_text(field(fields, name), text);
}

static void add_doc_flags(struct fields *fields, const struct command_facts *facts) {
    size_t count = (size_t)(facts->deprecated_since != NULL) + facts->is_internal;
    if (count) reply_set(field(fields, "doc_flags"), count);
    if (facts->deprecated_since) reply_simple(fields->reply, "deprecated");
    if (facts->is_internal) reply_simple(fields->reply, "syscmd");
}

static void reply_history(struct reply *reply, const char *const *history) {
    size_t mark = reply_mark(reply), count = 0;
    for (; history[count]; count++) {
        struct slice note = slice_of(history[count]);
        reply_array(reply, 2);
        reply_string(reply, slice_split(&note, ' '));
        reply_string(reply, note);
    }
    reply_set_at(reply, mark, count);
}

/* Some clients read the fields by position, so their order is Redis's. */
void command_reply_docs(struct reply *reply, const struct known_command *command) {
    const struct command_facts *facts = facts_about(command);
    const char *syntax = facts->arguments ? facts->arguments : command->row.syntax;
    size_t children = command->children.count;
    reply_text(reply, command->full_name);

    struct fields fields = fields_begin(reply);
    add_text(&fields, "summary", command->row.summary);
    add_text(&fields, "since", facts->since);
    const char *group = facts->group ? facts->group : command->group;
    add_text(&fields, "group", command->module ? "module" : group);
    add_text(&fields, "complexity", facts->complexity);
    add_text(&fields, "module", command->module);
    add_doc_flags(&fields, facts);
    add_text(&fields, "deprecated_since", facts->deprecated_since);
    add_text(&fields, "replaced_by", facts->replaced_by);
    if (facts->history) reply_history(field(&fields, "history"), facts->history);
    if (syntax && *syntax) syntax_reply_arguments(field(&fields, "arguments"), syntax);
    if (children) reply_map(field(&fields, "subcommands"), children);
    for (size_t i = 0; i < children; i++) command_reply_docs(reply, command->children.items[i]);
    fields_end(&fields);
}
