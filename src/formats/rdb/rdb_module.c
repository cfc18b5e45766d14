#include "formats/rdb/rdb_module.h"

#include "types/type.h"

enum tag { TAG_END, TAG_SIGNED, TAG_UNSIGNED, TAG_FLOAT, TAG_DOUBLE, TAG_STRING };
enum { NAME_SIZE = RDB_MODULE_NAME_SIZE, LETTER_BITS = 6, VERSION_BITS = 10 };

static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

static uint64_t id_of(enum value_type type) {
    const char *name = value_ops_of(type)->name;
    ASSERT(strlen(name) == NAME_SIZE && strspn(name, letters) == NAME_SIZE);
    uint64_t id = 0;
    for (int i = 0; i < NAME_SIZE; i++)
        id = id << LETTER_BITS | (uint64_t)(strchr(letters, name[i]) - letters);
    return id << VERSION_BITS | (uint64_t)type_of(type)->codec->module_version;
}

struct rdb_module rdb_module_of(uint64_t id) {
    struct rdb_module module = {.version = (int)(id % (1 << VERSION_BITS))};
    for (int i = 0; i < NAME_SIZE; i++)
        module.name[i] = letters[id << LETTER_BITS * i >> (64 - LETTER_BITS)];
    return module;
}

bool rdb_type_reads_module(enum value_type type, struct rdb_module module) {
    const struct rdb_codec *codec = type_of(type)->codec;
    bool is_other = module.version < 64 && codec->other_versions & RDB_VERSION_BIT(module.version);
    return strcmp(module.name, value_ops_of(type)->name) == 0 &&
           (module.version == codec->module_version || is_other);
}

/* Writing */

void rdb_put_module_start(struct rdb_out *out, const struct rdb_key *key,
                          const struct slice *name) {
    rdb_put_start(out, RDB_MODULE, name);
    rdb_put_length(out, id_of(key->type));
}

static struct rdb_out *tagged(struct rdb_out *out, enum tag tag) {
    rdb_put_length(out, tag);
    return out;
}

void rdb_put_module_unsigned(struct rdb_out *out, uint64_t value) {
    rdb_put_length(tagged(out, TAG_UNSIGNED), value);
}

void rdb_put_module_double(struct rdb_out *out, double value) {
    rdb_put_double(tagged(out, TAG_DOUBLE), value);
}

void rdb_put_module_string(struct rdb_out *out, struct slice string) {
    rdb_put_string(tagged(out, TAG_STRING), string);
}

void rdb_put_module_string_size(struct rdb_out *out, uint64_t size) {
    rdb_put_length(tagged(out, TAG_STRING), size);
}

void rdb_put_module_blob(struct rdb_out *out, const struct blob *blob) {
    rdb_put_blob(tagged(out, TAG_STRING), blob);
}

void rdb_put_module_end(struct rdb_out *out) { tagged(out, TAG_END); }

/* Reading */

static struct rdb_in *after(struct rdb_in *in, enum tag tag) {
    rdb_check(in, rdb_get_length(in) == tag, "a module's value is corrupt");
    return in;
}

uint64_t rdb_get_module_unsigned(struct rdb_in *in) {
    return rdb_get_length(after(in, TAG_UNSIGNED));
}

double rdb_get_module_double(struct rdb_in *in) { return rdb_get_double(after(in, TAG_DOUBLE)); }

struct slice rdb_get_module_string(struct rdb_in *in, struct buffer *scratch) {
    return rdb_get_string(after(in, TAG_STRING), scratch);
}

void rdb_get_module_end(struct rdb_in *in) { after(in, TAG_END); }

bool rdb_skip_module_fields(struct rdb_in *in) {
    bool holds_data = false;
    while (rdb_ok(in)) {
        switch (rdb_get_length(in)) {
        case TAG_END: return holds_data;
        case TAG_SIGNED:
        case TAG_UNSIGNED: holds_data |= rdb_get_length(in) != 0; break;
        case TAG_FLOAT: holds_data |= rdb_get_fixed(in, sizeof(float)) != 0; break;
        case TAG_DOUBLE: holds_data |= rdb_get_fixed(in, sizeof(double)) != 0; break;
        case TAG_STRING: holds_data |= rdb_get_string(in, &in->scratch[0]).size != 0; break;
        default: rdb_fail(in, "a module's value is corrupt");
        }
    }
    return holds_data;
}
