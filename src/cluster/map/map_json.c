#include "cluster/map/map_json.h"

#include <jansson.h>

#include "cluster/map/map_edits.h"
#include "cluster/map/slot_text.h"

/* A table of these ends with {0}. */
struct field {
    const char *name;
    enum { ID, TEXT, PORT, NUMBER, FLAG, SLOTS } type;
    size_t offset, size;
};

#define FIELD(name, type, record, member)                                                          \
    { name, type, offsetof(struct record, member), sizeof(((struct record *)0)->member) }
#define DESCRIBES(name, type, member) FIELD(name, type, node, description.member)

// clang-format off
static const struct field head_fields[] = {
    FIELD("id", ID, head, cluster), FIELD("secret", ID, head, secret),
    FIELD("seed", ID, head, seed), FIELD("stamp", ID, head, stamp),
    FIELD("version", NUMBER, head, version), FIELD("epoch", NUMBER, head, epoch), {0}};

static const struct {
    const char *folder;
    const struct field *fields;
} kinds[RECORD_KINDS] = {
    [NODES] = {"nodes/", (const struct field[]){
        FIELD("shard", ID, node, group), FIELD("eligible", FLAG, node, is_eligible),
        DESCRIBES("ip", TEXT, ip), DESCRIBES("port", PORT, port),
        DESCRIBES("tls-port", PORT, tls_port), DESCRIBES("bus-port", PORT, bus_port),
        DESCRIBES("hostname", TEXT, hostname), DESCRIBES("name", TEXT, human_name),
        DESCRIBES("client-ipv4", TEXT, client_ipv4), DESCRIBES("client-ipv6", TEXT, client_ipv6),
        DESCRIBES("client-port", PORT, client_port),
        DESCRIBES("client-tls-port", PORT, client_tls_port),
        DESCRIBES("priority", PORT, priority), DESCRIBES("no-failover", FLAG, never_takes_over),
        DESCRIBES("hidden", FLAG, is_hidden), DESCRIBES("persists", FLAG, persists), {0}}},
    [GROUPS] = {"shards/", (const struct field[]){
        FIELD("master", ID, group, master), FIELD("epoch", NUMBER, group, epoch),
        FIELD("slots", SLOTS, group, slots), {0}}},
    [MOVES] = {"migrations/", (const struct field[]){
        FIELD("source", ID, move, source), FIELD("target", ID, move, target),
        FIELD("slots", SLOTS, move, slots), {0}}},
    [TOMBSTONES] = {"tombstones/", (const struct field[]){
        FIELD("until", NUMBER, tombstone, until_unix_ms), FIELD("reason", TEXT, tombstone, reason),
        {0}}},
    [LEASES] = {"leases/", (const struct field[]){{0}}},
};
// clang-format on

const char *record_folder(enum record_kind kind) { return kinds[kind].folder; }

/* Writing */

static json_t *slots_to_json(const struct slot_set *slots) {
    struct buffer text = {0};
    slot_text_write(&text, slots, ' ', false);
    json_t *json = json_string(buffer_text(&text));
    buffer_free(&text);
    return json;
}

static json_t *field_to_json(const struct field *field, const void *value) {
    switch (field->type) {
    case PORT: return json_integer(*(const int *)value);
    case NUMBER: return json_integer(*(const int64_t *)value);
    case FLAG: return json_boolean(*(const bool *)value);
    case SLOTS: return slots_to_json(value);
    default: return json_string(value);
    }
}

static int append_piece(const char *bytes, size_t size, void *out) {
    buffer_append(out, (struct slice){bytes, size});
    return 0;
}

static void write_object(json_t *object, const struct field *fields, const char *record,
                         struct buffer *out) {
    for (const struct field *field = fields; field->name; field++)
        json_object_set_new(object, field->name, field_to_json(field, record + field->offset));
    json_dump_callback(object, append_piece, out, JSON_COMPACT);
    json_decref(object);
}

void head_to_json(const struct head *head, struct buffer *out) {
    write_object(json_pack("{si}", "format", MAP_FORMAT), head_fields, (const char *)head, out);
}

void record_to_json(enum record_kind kind, const void *record, struct buffer *out) {
    write_object(json_object(), kinds[kind].fields, record, out);
}

/* Reading */

static bool is_one_line(struct slice text) {
    for (size_t i = 0; i < text.size; i++)
        if ((uint8_t)text.data[i] < ' ') return false;
    return true;
}

static bool read_field(const struct field *field, const json_t *json, void *value) {
    struct slice text = slice_of(json_string_value(json) ?: "");
    json_int_t number = json_integer_value(json);
    switch (field->type) {
    case ID: return json_is_string(json) && (!text.size || id_read(text, value));
    case TEXT: text_set(value, field->size, text); return json_is_string(json) && is_one_line(text);
    case PORT:
        *(int *)value = (uint16_t)number;
        return json_is_integer(json) && number == (uint16_t)number;
    case NUMBER:
        *(int64_t *)value = number;
        return json_is_integer(json) && number >= 0 && number < INT64_MAX;
    case FLAG: *(bool *)value = json_is_true(json); return json_is_boolean(json);
    default: return json_is_string(json) && slot_text_read(text, ' ', value);
    }
}

static bool read_object(const json_t *object, const struct field *fields, char *record) {
    for (const struct field *field = fields; field->name; field++) {
        const json_t *json = json_object_get(object, field->name);
        if (json && !read_field(field, json, record + field->offset)) return false;
    }
    return json_is_object(object);
}

static const char *take_head(struct head *head, const json_t *object) {
    json_int_t format = json_integer_value(json_object_get(object, "format"));
    if (format > MAP_FORMAT) return "is in the format of a later Cinnabar";
    return format == MAP_FORMAT && read_object(object, head_fields, (char *)head)
               ? NULL
               : "is not Cinnabar's";
}

static const char *take_record(struct cluster_map *map, struct slice key, const json_t *object,
                               bool exists) {
    for (enum record_kind kind = 0; kind < RECORD_KINDS; kind++) {
        struct slice folder = slice_of(kinds[kind].folder);
        struct id id;
        if (!slice_starts_with(key, folder) || !id_read(slice_skip(key, folder.size), &id))
            continue;
        record_remove(map, kind, id);
        if (exists && !read_object(object, kinds[kind].fields, record_put(map, kind, id)))
            return "is damaged";
    }
    return NULL;
}

const char *map_take_json(struct cluster_map *map, struct slice key, struct slice value) {
    json_t *object = value.data ? json_loadb(value.data, value.size, 0, NULL) : NULL;
    bool is_head = slice_equal(key, S(HEAD_KEY));
    if (is_head) map->head = (struct head){0};
    const char *problem = !is_head     ? take_record(map, key, object, value.data)
                          : value.data ? take_head(&map->head, object)
                                       : NULL;
    json_decref(object);
    return problem;
}
