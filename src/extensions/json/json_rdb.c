/* JSON documents in RedisJSON's layouts. Text loses nothing, since reading it puts each number back
 * in its narrowest exact form. So text is always written, and every version of Redis 8 reads it. */
#include <math.h>

#include "extensions/json/json_type.h"
#include "extensions/json/text/cbor.h"
#include "extensions/json/text/characters.h"
#include "extensions/json/text/parser.h"
#include "extensions/json/text/printer.h"
#include "formats/rdb/rdb_module.h"

enum { VERSION_TREE = 0, VERSION_TEXT = 3, VERSION_CBOR = 4 };

/* Writing. A string's size comes first, so text that is too long to gather is printed twice. */

enum { MOST_GATHERED = 4 << 20 };

struct writer {
    struct json_printer printer;
    struct rdb_out *out; /* NULL while the text is being measured. */
    uint64_t size;
};

static void drain(struct json_printer *printer) {
    struct writer *writer = CONTAINER_OF(printer, struct writer, printer);
    if (writer->out) rdb_put_bytes(writer->out, buffer_slice(printer->out));
    writer->size += printer->out->size;
    printer->out->size = 0;
    printer->limit = RDB_DRAIN_SIZE;
}

static void put(struct rdb_out *out, const struct rdb_key *key, const struct slice *name) {
    struct json_value root = json_root((const struct json *)&key->value);
    struct buffer text = {0};
    struct writer writer = {{&text, .limit = MOST_GATHERED, .drain = drain}};
    json_print(&writer.printer, root);

    rdb_put_module_start(out, key, name);
    if (writer.size == 0) {
        rdb_put_module_string(out, buffer_slice(&text));
    } else {
        drain(&writer.printer);
        rdb_put_module_string_size(out, writer.size);
        writer.out = out;
        json_print(&writer.printer, root);
        drain(&writer.printer);
    }
    rdb_put_module_end(out);
    buffer_free(&text);
}

/* Reading */

static bool check(struct rdb_in *in, bool condition) {
    return rdb_check(in, condition, "a JSON document is corrupt");
}

static struct slice get_string(struct rdb_in *in) {
    return rdb_get_module_string(in, &in->scratch[0]);
}

/* In a tree, each node is its type and then its fields. A container's are a count and its children.
 * A member's are a name and a node. */
enum node_type {
    NODE_NULL = 1,
    NODE_STRING = 2,
    NODE_REAL = 4,
    NODE_INTEGER = 8,
    NODE_BOOLEAN = 16,
    NODE_OBJECT = 32,
    NODE_ARRAY = 64,
    NODE_MEMBER = 128,
};

static void get_node(struct rdb_in *in, struct json_builder *builder);

static void get_string_node(struct rdb_in *in, struct json_builder *builder) {
    struct slice string = get_string(in);
    if (check(in, string.size <= JSON_MAX_STRING && utf8_is_well_formed(string)))
        json_build_string(builder, string);
}

static void get_container(struct rdb_in *in, struct json_builder *builder, enum json_kind kind) {
    uint64_t count = rdb_get_module_unsigned(in);
    if (!check(in, builder->depth < JSON_MAX_DEPTH && count <= JSON_MAX_CHILDREN)) return;
    size_t mark = json_build_open(builder, kind);
    for (uint64_t i = 0; i < count && rdb_ok(in); i++) {
        if (kind == JSON_KIND_OBJECT && check(in, rdb_get_module_unsigned(in) == NODE_MEMBER))
            get_string_node(in, builder);
        get_node(in, builder);
    }
    if (rdb_ok(in))
        json_build_close(builder, mark, (uint32_t)count);
    else
        json_build_abandon(builder, mark);
}

static void get_node(struct rdb_in *in, struct json_builder *builder) {
    switch (rdb_get_module_unsigned(in)) {
    case NODE_NULL: json_build_null(builder); break;
    case NODE_STRING: get_string_node(in, builder); break;
    case NODE_INTEGER: json_build_integer(builder, (int64_t)rdb_get_module_unsigned(in)); break;
    case NODE_BOOLEAN: json_build_boolean(builder, slice_equal(get_string(in), S("1"))); break;
    case NODE_OBJECT: get_container(in, builder, JSON_KIND_OBJECT); break;
    case NODE_ARRAY: get_container(in, builder, JSON_KIND_ARRAY); break;
    case NODE_REAL: {
        double real = rdb_get_module_double(in);
        if (check(in, isfinite(real))) json_build_real(builder, real);
        break;
    }
    default: check(in, false);
    }
}

static void get(struct rdb_in *in, enum rdb_code code, struct rdb_key *key) {
    struct json_builder builder = {0};
    struct json_fault fault;
    if (in->module_version == VERSION_TREE)
        get_node(in, &builder);
    else if (in->module_version == VERSION_CBOR)
        check(in, json_read_cbor(&builder, get_string(in)));
    else if (!json_parse(&builder, get_string(in), JSON_AS_GIVEN, &fault))
        rdb_fail(in, "a JSON document is corrupt: %s", fault.message);
    rdb_get_module_end(in);
    if (rdb_ok(in)) json_adopt((struct json *)&key->value, &builder);
    json_builder_free(&builder);
}

const struct rdb_codec json_codec = {
    RDB_CODE_BIT(RDB_MODULE), .module_version = VERSION_TEXT, put, get,
    .other_versions = RDB_VERSION_BIT(VERSION_TREE) | RDB_VERSION_BIT(VERSION_CBOR)};
