#include "formats/rdb/rdb_collections.h"

#include <math.h>

#include "formats/rdb/rdb_packed.h"
#include "types/hash/hash.h"
#include "types/list/list.h"
#include "types/set/set.h"
#include "types/zset/zset.h"

#define LATEST_FIELD_DEADLINE ((INT64_C(1) << 48) - 1) /* The most that Redis can hold. */

/* A collection that is being loaded. */
struct load {
    struct rdb_in *in;
    enum rdb_code code;
    union value value;
    struct packed walk; /* For the packed forms, with room to format two integers. */
    char digits[2][INT_TEXT_LIMIT];
    int64_t earliest_ms; /* For RDB_HASH_DEADLINES. */
};

/* Reads one element of a collection, with all its parts. */
typedef void element_reader(struct load *load);

/* The first or second string of an element, wherever this form keeps it. */
static struct slice get_text(struct load *load, int part) {
    if (load->walk.in) return packed_text(&load->walk, load->digits[part]);
    return rdb_get_string(load->in, &load->in->scratch[part]);
}

static void read_counted(struct load *load, element_reader *read) {
    for (uint64_t left = rdb_get_length(load->in); left > 0 && rdb_ok(load->in); left--) read(load);
}

static void read_packed(struct load *load, enum packing packing, element_reader *read) {
    load->walk = packed_open(load->in, packing, rdb_get_string(load->in, &load->in->scratch[0]));
    while (packed_has_more(&load->walk)) read(load);
    load->walk.in = NULL;
}

/* Lists and sets */

static void read_list_element(struct load *load) {
    struct slice element = get_text(load, 0);
    if (rdb_check(load->in, element.size <= LIST_MAX_ELEMENT, "an element is too long"))
        list_push(&load->value.list, BACK, element);
}

static void read_list_node(struct load *load) {
    enum { ONE_ELEMENT = 1, LISTPACK = 2 };
    if (load->code == RDB_LIST_OF_ZIPLISTS) {
        read_packed(load, PACKED_ZIPLIST, read_list_element);
        return;
    }
    uint64_t kind = rdb_get_length(load->in);
    if (kind == ONE_ELEMENT)
        read_list_element(load);
    else if (kind == LISTPACK)
        read_packed(load, PACKED_LISTPACK, read_list_element);
    else
        rdb_fail(load->in, "a node is of an unknown kind");
}

static void read_set_member(struct load *load) {
    struct slice member = get_text(load, 0);
    rdb_check(load->in, set_add(&load->value.set, member), "a member appears twice");
}

/* Sorted sets */

static double parse_score(struct slice text) {
    double score;
    return number_parse_double(text, &score) ? score : NAN;
}

static double get_score(struct load *load) {
    enum { NOT_A_NUMBER = 253, HIGHEST = 254, LOWEST = 255 };
    if (load->code == RDB_ZSET) return rdb_get_double(load->in);
    if (load->code != RDB_ZSET_TEXT_SCORES) return parse_score(get_text(load, 1));
    uint8_t size = rdb_get_byte(load->in);
    if (size >= NOT_A_NUMBER) return size == HIGHEST ? INFINITY : size == LOWEST ? -INFINITY : NAN;
    return parse_score(rdb_get_bytes(load->in, size, &load->in->scratch[1]));
}

static void read_scored(struct load *load) {
    struct slice member = get_text(load, 0);
    double score = get_score(load);
    if (rdb_check(load->in, !isnan(score), "a score is not a number"))
        rdb_check(load->in, zset_put(&load->value.zset, member, score), "a member appears twice");
}

/* Hashes */

static struct field get_field(struct load *load) {
    struct slice name = get_text(load, 0);
    return (struct field){name, get_text(load, 1), NO_DEADLINE};
}

static void add_field(struct load *load, struct field field, uint64_t deadline_ms) {
    uint64_t latest = load->in->version == RDB_VALKEY ? INT64_MAX : LATEST_FIELD_DEADLINE;
    if (!rdb_check(load->in, deadline_ms <= latest, "a field's deadline is out of range")) return;
    /* Only Valkey allows a later deadline. Clamping it leaves it beyond the year 10000. */
    int64_t held_ms = MIN((int64_t)deadline_ms, LATEST_FIELD_DEADLINE);
    bool is_new = hash_set(&load->value.hash, field.name, field.value, held_ms);
    rdb_check(load->in, is_new, "a field appears twice");
}

static void read_field(struct load *load) { add_field(load, get_field(load), NO_DEADLINE); }

static void read_deadline_and_field(struct load *load) {
    uint64_t deadline_ms = rdb_get_length(load->in);
    if (deadline_ms != NO_DEADLINE && load->code == RDB_HASH_DEADLINES)
        deadline_ms += (uint64_t)load->earliest_ms - 1;
    add_field(load, get_field(load), deadline_ms);
}

static void read_packed_field_and_deadline(struct load *load) {
    struct field field = get_field(load);
    add_field(load, field, (uint64_t)packed_integer(&load->walk));
}

static void read_valkey_field(struct load *load) {
    struct field field = get_field(load);
    uint64_t deadline_ms = rdb_get_fixed(load->in, 8);
    add_field(load, field, deadline_ms == UINT64_MAX ? NO_DEADLINE : MAX(deadline_ms, 1));
}

/* Forms */

static const struct form {
    element_reader *read;
    bool is_packed;
    enum packing packing;
} forms[] = {
    [RDB_LIST] = {read_list_element},
    [RDB_LIST_ZIPLIST] = {read_list_element, true, PACKED_ZIPLIST},
    [RDB_LIST_OF_ZIPLISTS] = {read_list_node},
    [RDB_LIST_OF_LISTPACKS] = {read_list_node},
    [RDB_SET] = {read_set_member},
    [RDB_SET_INTSET] = {read_set_member, true, PACKED_INTSET},
    [RDB_SET_LISTPACK] = {read_set_member, true, PACKED_LISTPACK},
    [RDB_ZSET] = {read_scored},
    [RDB_ZSET_TEXT_SCORES] = {read_scored},
    [RDB_ZSET_ZIPLIST] = {read_scored, true, PACKED_ZIPLIST},
    [RDB_ZSET_LISTPACK] = {read_scored, true, PACKED_LISTPACK},
    [RDB_HASH] = {read_field},
    [RDB_HASH_ZIPMAP] = {read_field, true, PACKED_ZIPMAP},
    [RDB_HASH_ZIPLIST] = {read_field, true, PACKED_ZIPLIST},
    [RDB_HASH_LISTPACK] = {read_field, true, PACKED_LISTPACK},
    [RDB_HASH_DEADLINES_DRAFT] = {read_deadline_and_field},
    [RDB_HASH_DEADLINES] = {read_deadline_and_field},
    [RDB_HASH_LISTPACK_DEADLINES_DRAFT] = {read_packed_field_and_deadline, true, PACKED_LISTPACK},
    [RDB_HASH_LISTPACK_DEADLINES] = {read_packed_field_and_deadline, true, PACKED_LISTPACK},
};

void rdb_get_collection(struct rdb_in *in, enum rdb_code code, struct rdb_key *key) {
    static const struct form valkey_hash = {read_valkey_field};
    bool is_valkeys = in->version == RDB_VALKEY && code == RDB_HASH_DEADLINES_DRAFT;
    const struct form *form = is_valkeys ? &valkey_hash : &forms[code];
    struct load load = {in, code};
    if (code == RDB_HASH_DEADLINES || code == RDB_HASH_LISTPACK_DEADLINES)
        load.earliest_ms = (int64_t)rdb_get_fixed(in, 8);
    if (form->is_packed)
        read_packed(&load, form->packing, form->read);
    else
        read_counted(&load, form->read);
    key->value = load.value;
}
