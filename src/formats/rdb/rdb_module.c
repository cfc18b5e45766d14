#include "formats/rdb/rdb_module.h"

#include "types/type.h"

enum tag { TAG_END = 0, TAG_UNSIGNED = 2, TAG_DOUBLE = 4, TAG_STRING = 5 };
enum { NAME_SIZE = 9, LETTER_BITS = 6, VERSION_BITS = 10 };

static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

uint64_t rdb_module_id(enum value_type type) {
    const char *name = value_ops_of(type)->name;
    ASSERT(strlen(name) == NAME_SIZE && strspn(name, letters) == NAME_SIZE);
    uint64_t id = 0;
    for (int i = 0; i < NAME_SIZE; i++)
        id = id << LETTER_BITS | (uint64_t)(strchr(letters, name[i]) - letters);
    return id << VERSION_BITS | (uint64_t)type_of(type)->codec->module_version;
}

void rdb_refuse_module(struct rdb_in *in, uint64_t id) {
    char name[NAME_SIZE + 1] = {0};
    for (int i = 0; i < NAME_SIZE; i++)
        name[i] = letters[id << LETTER_BITS * i >> (64 - LETTER_BITS)];
    rdb_fail(in, "module type %s, version %d, is not supported", name,
             (int)(id % (1 << VERSION_BITS)));
}

/* Writing */

void rdb_put_module_start(struct rdb_out *out, const struct rdb_key *key,
                          const struct slice *name) {
    rdb_put_start(out, RDB_MODULE, name);
    rdb_put_length(out, rdb_module_id(key->type));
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
