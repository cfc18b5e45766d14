/* Each line has this form, and only the node's own has the last two kinds of word:
 *
 *     id ip:port@bus[,hostname] flags master|- ping pong epoch link 0-99 300 [7->-id] [8-<-id] */
#include "cli/cluster/view.h"

#include "cli/connection/endpoint.h"
#include "text/number.h"

static bool is_printable(struct slice text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] < ' ' || text.data[i] > '~') return false;
    return true;
}

/* A node whose address is not known has ":0@0", which gives no host. */
static void read_address(struct member *member, struct slice word) {
    struct slice ports = slice_split(&word, ',');
    if (!endpoint_split_address(slice_split(&ports, '@'), &member->host, &member->port))
        member->host = S("");
    number_parse_int(ports, &member->bus_port);
}

static bool read_slot(struct slice text, int *slot) {
    uint64_t number;
    if (!number_parse_uint(text, &number) || number >= SLOT_COUNT) return false;
    *slot = (int)number;
    return true;
}

static bool read_range(struct member *member, struct slice word) {
    bool is_open = slice_starts_with(word, S("["));
    struct slice rest = slice_skip(word, is_open), first = slice_split(&rest, '-');
    struct range range;
    if (!read_slot(first, &range.first) ||
        !read_slot(is_open || !rest.size ? first : rest, &range.last) || range.last < range.first)
        return false;
    range_vector *open = slice_starts_with(rest, S("<")) ? &member->importing : &member->migrating;
    ranges_add(is_open ? open : &member->slots, range);
    return true;
}

static bool read_line(struct member *member, struct slice line, bool *is_self) {
    enum { ID, ADDRESS, FLAGS, MASTER, PING, PONG, EPOCH, LINK, FIELDS };
    struct slice fields[FIELDS];
    if (!is_printable(line)) return false;
    for (int i = 0; i < FIELDS; i++) fields[i] = slice_split(&line, ' ');
    member->id = fields[ID];
    read_address(member, fields[ADDRESS]);
    *is_self = slice_lists(fields[FLAGS], ',', "myself");
    member->is_replica = slice_lists(fields[FLAGS], ',', "slave");
    member->is_joining = slice_lists(fields[FLAGS], ',', "handshake");
    member->master_id = slice_is(fields[MASTER], "-") ? S("") : fields[MASTER];
    while (line.size)
        if (!read_range(member, slice_split(&line, ' '))) return false;
    return number_parse_int(fields[EPOCH], &member->epoch);
}

static bool read_lines(struct view *view, struct slice text) {
    struct slice own_id = S("");
    while (text.size) {
        bool is_self;
        VECTOR_PUSH(&view->members, (struct member){0});
        struct member *member = &view->members.items[view->members.count - 1];
        if (!read_line(member, slice_split(&text, '\n'), &is_self)) return false;
        if (is_self) own_id = member->id;
    }
    view->self = view_find(view, own_id);
    return view->self != NULL;
}

bool view_read(struct view *view, struct slice text) {
    struct view fresh = {.text = memory_copy_text(text)};
    if (!read_lines(&fresh, (struct slice){fresh.text, text.size})) return view_free(&fresh), false;
    view_free(view);
    *view = fresh;
    return true;
}

void view_free(struct view *view) {
    for (size_t i = 0; i < view->members.count; i++) {
        VECTOR_FREE(&view->members.items[i].slots);
        VECTOR_FREE(&view->members.items[i].importing);
        VECTOR_FREE(&view->members.items[i].migrating);
    }
    VECTOR_FREE(&view->members);
    memory_free(view->text);
}

const struct member *view_find(const struct view *view, struct slice id) {
    for (size_t i = 0; i < view->members.count; i++)
        if (slice_equal(view->members.items[i].id, id)) return &view->members.items[i];
    return NULL;
}
