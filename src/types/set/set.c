#include "types/set/set.h"

#include "base/cache.h"
#include "base/macros.h"
#include "memory/memory.h"
#include "settings/settings.h"
#include "structures/tables/table_twin.h"
#include "types/set/set_layout.h"

enum {
    MAX_SMALL_BYTES = 1 << 30
}; /* Whatever the limits allow, a small encoding stays below this. */

/* The most that the small encodings hold. */
static struct {
    _Atomic int64_t intset_members, pack_members, pack_member_size;
} limits = {.intset_members = 512, .pack_members = 128, .pack_member_size = 64};

static struct set set_of(enum set_encoding encoding, void *structure) {
    return (struct set){structure ? (struct set_body *)((char *)structure + encoding) : NULL};
}

/* Reading */

size_t set_count(const struct set *set) {
    const void *structure = set_structure(set);
    if (set_encoding(set) == SET_TABLE) return table_count(structure);
    return set_is_packed(set) ? pack_count(structure) : intset_count(structure);
}

bool set_contains(const struct set *set, struct slice member) {
    const void *structure = set_structure(set);
    if (set_encoding(set) == SET_TABLE) return table_get(structure, member, hash_of(member));
    if (set_is_packed(set)) return pack_find(structure, DATUM_OF(member), 1) < pack_end(structure);
    int64_t integer;
    return number_parse_int(member, &integer) && intset_contains(structure, integer);
}

bool set_is_packed(const struct set *set) { return set_encoding(set) == SET_PACK; }

const struct intset *set_integers(const struct set *set) {
    return set_encoding(set) == SET_INTSET ? set_structure(set) : NULL;
}

struct slice set_random(const struct set *set, struct rng *rng, char *digits) {
    const void *structure = set_structure(set);
    if (set_encoding(set) == SET_TABLE) return set_item_member(table_random(structure, rng));
    size_t index = rng_below(rng, set_count(set));
    if (!set_is_packed(set)) return number_format_int(digits, intset_at(structure, index));
    size_t offset = pack_skip(structure, 0, index);
    return datum_text(pack_next(structure, &offset), digits);
}

bool set_next(struct set_walk *walk, struct slice *member) {
    const void *structure = set_structure(walk->set);
    if (set_encoding(walk->set) == SET_TABLE) {
        const void *item = table_next(structure, &walk->in_table);
        if (!item) return false;
        *member = set_item_member(item);
    } else if (set_is_packed(walk->set)) {
        if (walk->position == pack_end(structure)) return false;
        *member = datum_text(pack_next(structure, &walk->position), walk->digits);
    } else {
        if (walk->position == intset_count(structure)) return false;
        *member = number_format_int(walk->digits, intset_at(structure, walk->position++));
    }
    return true;
}

void set_each(const struct set *set, set_visitor *visit, void *context) {
    struct set_walk walk = {set};
    for (struct slice member; set_next(&walk, &member);) visit(member, context);
}

struct visit {
    set_visitor *visitor;
    void *context;
};

static void visit_item(void *item, void *context) {
    const struct visit *visit = context;
    visit->visitor(set_item_member(item), visit->context);
}

uint64_t set_scan(const struct set *set, uint64_t cursor, set_visitor *visit, void *context) {
    if (set_encoding(set) == SET_TABLE)
        return table_scan(set_structure(set), (uint32_t)cursor, visit_item,
                          &(struct visit){visit, context});
    set_each(set, visit, context);
    return 0;
}

/* Changing the encoding */

static void *item_create(struct slice member) {
    size_t long_length = member.size < SET_ITEM_LONG ? 0 : sizeof member.size;
    unsigned char *item = memory_alloc(1 + long_length + member.size);
    *item = (unsigned char)MIN(member.size, SET_ITEM_LONG);
    if (long_length) memcpy(item + 1, &member.size, long_length);
    memcpy(item + 1 + long_length, member.data, member.size);
    return item;
}

static void put_in_table(struct slice member, void *table) {
    table_add(table, item_create(member), hash_of(member));
}

static void put_in_pack(struct slice member, void *context) {
    struct pack **pack = context;
    *pack = pack_splice(*pack, pack_end(*pack), 0, (struct datum[]){DATUM_OF(member)}, 1);
}

static struct set copy_as_table(const struct set *set) {
    static const struct table_traits traits = {.key_of = set_item_member};
    struct table *table = table_create(&traits);
    set_each(set, put_in_table, table);
    return set_of(SET_TABLE, table);
}

static void replace(struct set *set, struct set replacement) {
    set_clear(set);
    *set = replacement;
}

static bool fits_pack(struct slice member) {
    return member.size <= (size_t)limits.pack_member_size && member.size < MAX_SMALL_BYTES;
}

/* Whether a pack could hold this small set's members and one more. */
static bool has_pack_room(const struct set *set) {
    size_t count = set_count(set);
    if (count >= (size_t)limits.pack_members) return false;
    if (set_is_packed(set)) return pack_end(set_structure(set)) < MAX_SMALL_BYTES;
    const struct intset *intset = set_integers(set);
    return count == 0 || (count < MAX_SMALL_BYTES / INT_TEXT_LIMIT &&
                          fits_pack(INT_SLICE(intset_at(intset, 0))) &&
                          fits_pack(INT_SLICE(intset_at(intset, count - 1))));
}

static size_t intset_limit(void) {
    size_t limit = (size_t)limits.intset_members;
    return MIN(limit, MAX_SMALL_BYTES / sizeof(int64_t));
}

/* Writing */

static bool add_to_table(struct table *table, struct slice member) {
    uint64_t hash = hash_of(member);
    if (table_get(table, member, hash)) return false;
    table_begin_change(table);
    table_keep_key(table, hash);
    table_add(table, item_create(member), hash);
    table_end_change(table);
    return true;
}

static bool add_to_intset(struct set *set, int64_t integer) {
    struct intset *intset = set_structure(set);
    if (!intset_add(&intset, integer)) return false;
    *set = set_of(SET_INTSET, intset);
    if (intset_count(intset) > intset_limit()) replace(set, copy_as_table(set));
    return true;
}

static void append_to_pack(struct set *set, struct slice member) {
    struct pack *pack = NULL;
    if (set_is_packed(set)) {
        pack = set_structure(set);
    } else {
        set_each(set, put_in_pack, &pack);
        set_clear(set);
    }
    put_in_pack(member, &pack);
    *set = set_of(SET_PACK, pack);
}

/* Adds a member to a pack or a table, even if it spells an integer. */
static bool add_string(struct set *set, struct slice member) {
    if (set_encoding(set) != SET_TABLE) {
        if (set_contains(set, member)) return false;
        if (fits_pack(member) && has_pack_room(set)) {
            append_to_pack(set, member);
            return true;
        }
        replace(set, copy_as_table(set));
    }
    return add_to_table(set_structure(set), member);
}

bool set_add(struct set *set, struct slice member) {
    int64_t integer;
    bool stays_intset = set_encoding(set) == SET_INTSET && (set->body || intset_limit() > 0) &&
                        number_parse_int(member, &integer);
    return stays_intset ? add_to_intset(set, integer) : add_string(set, member);
}

/* Picks the encoding from the number of members to come, repeats included, as Redis does. */
static void expect(struct set *set, struct slice first, size_t count) {
    int64_t integer;
    bool is_new = !set->body;
    bool integers = is_new ? number_parse_int(first, &integer) : !set_is_packed(set);
    if (integers && count <= intset_limit()) return;
    if ((integers && !is_new) || count > (size_t)limits.pack_members)
        replace(set, copy_as_table(set));
    else if (integers)
        add_string(set, first);
}

size_t set_add_all(struct set *set, const struct slice *members, size_t count) {
    size_t before = set_count(set);
    if (count > 1 && set_encoding(set) != SET_TABLE) expect(set, members[0], count);
    for (size_t i = 0; i < count; i++) set_add(set, members[i]);
    return set_count(set) - before;
}

static bool remove_from_table(struct set *set, struct slice member) {
    struct table *table = set_structure(set);
    uint64_t hash = hash_of(member);
    void *item = table_get(table, member, hash);
    if (!item) return false;
    table_begin_change(table);
    table_keep_key(table, hash);
    table_remove(table, item, hash);
    table_end_change(table);
    memory_free(item);
    if (table_count(table) == 0) set_clear(set);
    return true;
}

static bool remove_from_pack(struct set *set, struct slice member) {
    struct pack *pack = set_structure(set);
    size_t offset = pack_find(pack, DATUM_OF(member), 1);
    if (offset == pack_end(pack)) return false;
    *set = set_of(SET_PACK, pack_splice(pack, offset, 1, NULL, 0));
    return true;
}

bool set_remove(struct set *set, struct slice member) {
    if (set_encoding(set) == SET_TABLE) return remove_from_table(set, member);
    if (set_is_packed(set)) return remove_from_pack(set, member);
    struct intset *intset = set_structure(set);
    int64_t integer;
    if (!number_parse_int(member, &integer) || !intset_remove(&intset, integer)) return false;
    *set = set_of(SET_INTSET, intset);
    return true;
}

void set_clear(struct set *set) {
    if (set_encoding(set) == SET_TABLE)
        table_destroy(set_structure(set), memory_free);
    else
        memory_free(set_structure(set));
    set->body = NULL;
}

/* As a value */

static const char *value_encoding(union value value) {
    static const char *const names[] = {"intset", "listpack", "hashtable"};
    return names[set_encoding(&value.set)];
}

static void value_free(union value value) { set_clear(&value.set); }

static union value value_copy(union value value) {
    const struct set *set = &value.set;
    if (set_encoding(set) == SET_TABLE) return (union value){.set = copy_as_table(set)};
    void *copy = set_is_packed(set) ? (void *)pack_copy(set_structure(set))
                                    : (void *)intset_copy(set_structure(set));
    return (union value){.set = set_of(set_encoding(set), copy)};
}

static size_t value_length(union value value) { return set_count(&value.set); }

static size_t value_blocks(union value value) {
    return set_encoding(&value.set) == SET_TABLE ? set_count(&value.set) : 1;
}

static size_t value_memory(union value value) {
    const void *structure = set_structure(&value.set);
    return set_encoding(&value.set) == SET_TABLE ? table_memory_with_blocks(structure)
                                                 : memory_size(structure);
}

static union value value_twin(union value value) {
    if (set_encoding(&value.set) != SET_TABLE) return value_copy(value);
    struct table *twin = table_twin(set_structure(&value.set), NULL, value_memory(value));
    return (union value){.set = set_of(SET_TABLE, twin)};
}

static bool value_prefetch(union value value, struct slice member, unsigned step) {
    const void *structure = set_structure(&value.set);
    if (set_encoding(&value.set) != SET_TABLE) {
        cache_fetch((const char *)structure + CACHE_LINE);
        return false;
    }
    if (!member.data) return false;
    if (step == 0)
        table_prefetch_bucket(structure, hash_of(member));
    else
        table_prefetch_item(structure, hash_of(member));
    return step == 0;
}

static bool value_compact(union value *value, struct value_cursor *cursor) {
    struct set *set = &value->set;
    if (set_encoding(set) != SET_TABLE) {
        *set = set_of(set_encoding(set), memory_compact(set_structure(set)));
        return false;
    }
    struct table *table = set_structure(set);
    cursor->minor = table_compact(&table, (uint32_t)cursor->minor, table_move_block, NULL);
    *set = set_of(SET_TABLE, table);
    return cursor->minor;
}

const struct value_ops set_ops = {
    .name = "set",
    .encoding = value_encoding,
    .free = value_free,
    .copy = value_copy,
    .length = value_length,
    .blocks = value_blocks,
    .memory = value_memory,
    .twin = value_twin,
    .compact = value_compact,
    .prefetch = value_prefetch,
};

const struct setting set_settings[] = {
    {"set-max-intset-entries", SETTING_INT, &limits.intset_members, 0, INT64_MAX,
     .summary = "The most members in a set that is kept as sorted integers."},
    {"set-max-listpack-entries", SETTING_INT, &limits.pack_members, 0, INT64_MAX,
     .summary = "The most members in a set that is kept as packed strings."},
    {"set-max-listpack-value", SETTING_INT, &limits.pack_member_size, 0, INT64_MAX,
     .summary = "The longest member in a set that is kept as packed strings."},
    {0},
};
