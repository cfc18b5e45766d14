/* The handle points straight at a pack or a table, and its low bits say which.
 *
 *   PAIRS     a pack:  name, value, name, value, ...
 *   TRIPLES   a pack:  name, value, deadline, ...  The earliest is first; no deadline is zero.
 *   TABLE     a table of items: see hash_item.h.
 *
 * A hash only ever moves down this list. */
#include "types/hash/hash.h"

#include "base/cache.h"
#include "memory/vector.h"
#include "settings/settings.h"
#include "structures/packed/pack.h"
#include "structures/tables/table_twin.h"
#include "types/hash/hash_item.h"

enum encoding { PAIRS, TRIPLES, TABLE };

enum {
    ENCODING_MASK = 3,
    MAX_PACK_BYTES = 1 << 30, /* Whatever the limits say. */
    EXPIRED_PER_STEP = 512,
    PREFETCH_BYTES = 8 * CACHE_LINE,
};

/* A hash is small while it has at most this many fields, and no longer name or value. */
static struct {
    _Atomic int64_t packed_fields, packed_bytes;
} limits = {.packed_fields = 512, .packed_bytes = 64};

static enum encoding encoding_of(const struct hash *hash) {
    return (uintptr_t)hash->body & ENCODING_MASK;
}

static void *body_of(const struct hash *hash) {
    return (void *)((uintptr_t)hash->body & ~(uintptr_t)ENCODING_MASK);
}

static void point_at(struct hash *hash, void *body, enum encoding encoding) {
    hash->body = body ? (void *)((char *)body + encoding) : NULL;
}

bool hash_is_small(const struct hash *hash) { return encoding_of(hash) != TABLE; }

/* Small hashes */

static size_t stride_of(const struct hash *hash) { return encoding_of(hash) == TRIPLES ? 3 : 2; }

static int64_t next_deadline(const struct hash *hash, size_t *offset) {
    return encoding_of(hash) == TRIPLES ? datum_integer(pack_next(body_of(hash), offset))
                                        : NO_DEADLINE;
}

static struct field packed_next(const struct hash *hash, size_t *offset,
                                struct field_digits *digits) {
    struct field field = {.name = datum_text(pack_next(body_of(hash), offset), digits->name)};
    field.value = datum_text(pack_next(body_of(hash), offset), digits->value);
    field.deadline_ms = next_deadline(hash, offset);
    return field;
}

/* Skips a field without formatting it, and returns its deadline. */
static int64_t packed_pass(const struct hash *hash, size_t *offset) {
    *offset = pack_skip(body_of(hash), *offset, 2);
    return next_deadline(hash, offset);
}

static int64_t packed_deadline(const struct hash *hash, size_t offset) {
    return encoding_of(hash) == TRIPLES ? packed_pass(hash, &offset) : NO_DEADLINE;
}

static size_t packed_find(const struct hash *hash, struct slice name) {
    return pack_find(body_of(hash), DATUM_OF(name), stride_of(hash));
}

static struct field packed_get(const struct hash *hash, struct slice name, char *digits) {
    size_t offset = packed_find(hash, name);
    if (offset == pack_end(body_of(hash))) return (struct field){0};
    offset = pack_skip(body_of(hash), offset, 1);
    struct slice value = datum_text(pack_next(body_of(hash), &offset), digits);
    return (struct field){name, value, next_deadline(hash, &offset)};
}

static bool is_before(int64_t deadline_ms, int64_t time_ms) {
    return deadline_ms != NO_DEADLINE && deadline_ms < time_ms;
}

/* Where a field with this deadline belongs. */
static size_t packed_place(const struct hash *hash, int64_t deadline_ms) {
    size_t end = pack_end(body_of(hash));
    for (size_t offset = 0, next = 0; deadline_ms && offset < end; offset = next)
        if (!is_before(packed_pass(hash, &next), deadline_ms)) return offset;
    return end;
}

static struct pack *insert_field(struct pack *pack, size_t offset, struct field field,
                                 size_t stride) {
    struct datum parts[] = {DATUM_OF(field.name), DATUM_OF(field.value),
                            DATUM_OF_INTEGER(field.deadline_ms)};
    return pack_splice(pack, offset, 0, parts, stride);
}

static void convert_to_triples(struct hash *hash) {
    struct pack *triples = NULL;
    struct field field;
    for (struct hash_walk walk = {0}; hash_next(hash, &walk, &field);)
        triples = insert_field(triples, pack_end(triples), field, 3);
    hash_clear(hash);
    point_at(hash, triples, TRIPLES);
}

static void packed_remove(struct hash *hash, size_t offset, size_t fields) {
    point_at(hash, pack_splice(body_of(hash), offset, fields * stride_of(hash), NULL, 0),
             encoding_of(hash));
}

static void packed_replace_value(struct hash *hash, size_t offset, struct datum value) {
    struct pack *pack = body_of(hash);
    point_at(hash, pack_splice(pack, pack_skip(pack, offset, 1), 1, &value, 1), encoding_of(hash));
}

static bool packed_set(struct hash *hash, struct field field) {
    bool timed = field.deadline_ms > 0 || encoding_of(hash) == TRIPLES;
    if (timed && encoding_of(hash) == PAIRS) convert_to_triples(hash);
    size_t offset = packed_find(hash, field.name);
    bool exists = offset < pack_end(body_of(hash)), keeps = field.deadline_ms == KEEP_DEADLINE;
    if (exists && (keeps || !(field.deadline_ms || packed_deadline(hash, offset)))) {
        packed_replace_value(hash, offset, DATUM_OF(field.value));
        return false;
    }
    if (exists) packed_remove(hash, offset, 1);
    if (keeps) field.deadline_ms = NO_DEADLINE;
    offset = packed_place(hash, field.deadline_ms);
    point_at(hash, insert_field(body_of(hash), offset, field, timed ? 3 : 2),
             timed ? TRIPLES : PAIRS);
    return !exists;
}

static bool fits_in_pack(const struct hash *hash, struct field field) {
    size_t limit = (size_t)limits.packed_bytes;
    return field.name.size <= limit && field.value.size <= limit &&
           pack_end(body_of(hash)) + field.name.size + field.value.size <= MAX_PACK_BYTES;
}

/* Whether the hash would stay small, whatever integer this field came to hold. */
static bool fits_any_integer(const struct hash *hash, struct slice name) {
    return hash_is_small(hash) && hash_count(hash) <= (size_t)limits.packed_fields &&
           fits_in_pack(hash, (struct field){name, S("-9223372036854775808")});
}

static enum increment packed_increment(struct hash *hash, struct slice name, int64_t step,
                                       int64_t *sum) {
    const struct pack *pack = body_of(hash);
    size_t offset = packed_find(hash, name);
    if (offset == pack_end(pack)) {
        *sum = step;
        hash_set(hash, name, INT_SLICE(step), NO_DEADLINE);
        return INCREMENT_DONE;
    }
    struct datum old = pack_next(pack, &(size_t){pack_skip(pack, offset, 1)});
    if (!old.is_integer) return INCREMENT_NOT_INTEGER;
    if (__builtin_add_overflow(datum_integer(old), step, sum)) return INCREMENT_OVERFLOW;
    packed_replace_value(hash, offset, DATUM_OF_INTEGER(*sum));
    return INCREMENT_DONE;
}

/* Large hashes */

static struct table *table_of_fields(const struct hash *hash) {
    struct table *table = table_create(&hash_item_traits);
    struct field field;
    for (struct hash_walk walk = {0}; hash_next(hash, &walk, &field);)
        table_add(table, hash_item_write(NULL, field), hash_of(field.name));
    return table;
}

static void convert_to_table(struct hash *hash) {
    struct table *table = table_of_fields(hash);
    hash_clear(hash);
    point_at(hash, table, TABLE);
}

static bool large_set(struct table *table, struct field field) {
    uint64_t code = hash_of(field.name);
    struct hash_item *old = table_get(table, field.name, code);
    if (field.deadline_ms == KEEP_DEADLINE)
        field.deadline_ms = old ? hash_item_read(old).deadline_ms : NO_DEADLINE;
    table_begin_change(table);
    table_keep_key(table, code);
    struct hash_item *item = hash_item_write(old, field);
    if (!old)
        table_add(table, item, code);
    else if (item != old || field.deadline_ms)
        table_replace(table, old, item, code);
    table_end_change(table);
    return !old;
}

static void large_remove(struct hash *hash, struct hash_item *item, uint64_t code) {
    struct table *table = body_of(hash);
    table_begin_change(table);
    table_keep_key(table, code);
    table_remove(table, item, code);
    table_end_change(table);
    memory_free(item);
    if (table_count(table) == 0) hash_clear(hash);
}

static void large_set_deadline(struct table *table, struct slice name, int64_t deadline_ms) {
    uint64_t code = hash_of(name);
    struct hash_item *item = table_get(table, name, code);
    table_begin_change(table);
    table_keep_key(table, code);
    table_replace(table, item, hash_item_with_deadline(item, deadline_ms), code);
    table_end_change(table);
}

/* Either kind */

size_t hash_count(const struct hash *hash) {
    return hash_is_small(hash) ? pack_count(body_of(hash)) / stride_of(hash)
                               : table_count(body_of(hash));
}

struct field hash_get(const struct hash *hash, struct slice name, char *digits) {
    if (hash_is_small(hash)) return packed_get(hash, name, digits);
    const struct hash_item *item = table_get(body_of(hash), name, hash_of(name));
    return item ? hash_item_read(item) : (struct field){0};
}

bool hash_contains(const struct hash *hash, struct slice name) {
    char digits[INT_TEXT_LIMIT];
    return hash_get(hash, name, digits).value.data != NULL;
}

bool hash_set(struct hash *hash, struct slice name, struct slice value, int64_t deadline_ms) {
    struct field field = {name, value, deadline_ms};
    if (hash_is_small(hash) && !fits_in_pack(hash, field)) convert_to_table(hash);
    if (!hash_is_small(hash)) return large_set(body_of(hash), field);
    bool added = packed_set(hash, field);
    if (hash_count(hash) > (size_t)limits.packed_fields) convert_to_table(hash);
    return added;
}

enum increment hash_increment(struct hash *hash, struct slice name, int64_t step, int64_t *sum) {
    if (fits_any_integer(hash, name)) return packed_increment(hash, name, step, sum);
    char digits[INT_TEXT_LIMIT];
    struct slice text = hash_get(hash, name, digits).value;
    int64_t old = 0;
    if (text.data && !number_parse_int(text, &old)) return INCREMENT_NOT_INTEGER;
    if (__builtin_add_overflow(old, step, sum)) return INCREMENT_OVERFLOW;
    hash_set(hash, name, number_format_int(digits, *sum), KEEP_DEADLINE);
    return INCREMENT_DONE;
}

bool hash_remove(struct hash *hash, struct slice name) {
    if (hash_is_small(hash)) {
        size_t offset = packed_find(hash, name);
        if (offset == pack_end(body_of(hash))) return false;
        packed_remove(hash, offset, 1);
        return true;
    }
    uint64_t code = hash_of(name);
    struct hash_item *item = table_get(body_of(hash), name, code);
    if (!item) return false;
    large_remove(hash, item, code);
    return true;
}

void hash_clear(struct hash *hash) {
    if (hash_is_small(hash))
        memory_free(body_of(hash));
    else
        table_destroy(body_of(hash), memory_free);
    hash->body = NULL;
}

bool hash_next(const struct hash *hash, struct hash_walk *walk, struct field *field) {
    if (hash_is_small(hash)) {
        if (walk->offset == pack_end(body_of(hash))) return false;
        *field = packed_next(hash, &walk->offset, &walk->digits);
        return true;
    }
    const struct hash_item *item = table_next(body_of(hash), &walk->table);
    if (item) *field = hash_item_read(item);
    return item;
}

struct visit {
    field_visitor *visit;
    void *context;
};

static void visit_item(void *item, void *context) {
    const struct visit *visit = context;
    struct field field = hash_item_read(item);
    visit->visit(&field, visit->context);
}

uint64_t hash_scan(const struct hash *hash, uint64_t cursor, field_visitor *visit, void *context) {
    if (!hash_is_small(hash))
        return table_scan(body_of(hash), (uint32_t)cursor, visit_item,
                          &(struct visit){visit, context});
    struct field field;
    for (struct hash_walk walk = {0}; hash_next(hash, &walk, &field);) visit(&field, context);
    return 0;
}

struct field hash_random(const struct hash *hash, struct rng *rng, struct field_digits *digits) {
    if (!hash_is_small(hash)) return hash_item_read(table_random(body_of(hash), rng));
    size_t index = rng_below(rng, hash_count(hash));
    size_t offset = pack_skip(body_of(hash), 0, index * stride_of(hash));
    return packed_next(hash, &offset, digits);
}

/* Deadlines */

int64_t hash_deadline(const struct hash *hash, struct slice name) {
    char digits[INT_TEXT_LIMIT];
    return hash_get(hash, name, digits).deadline_ms;
}

void hash_set_deadline(struct hash *hash, struct slice name, int64_t deadline_ms) {
    if (hash_is_small(hash)) {
        char digits[INT_TEXT_LIMIT];
        struct slice value = packed_get(hash, name, digits).value;
        char *copy = memory_copy_text(value); /* The field moves within the pack. */
        packed_set(hash, (struct field){name, {copy, value.size}, deadline_ms});
        memory_free(copy);
    } else {
        large_set_deadline(body_of(hash), name, deadline_ms);
    }
}

int64_t hash_next_deadline(const struct hash *hash) {
    if (hash_is_small(hash)) return packed_deadline(hash, 0);
    uint32_t due = table_earliest_due(body_of(hash));
    return due == TABLE_NEVER ? NO_DEADLINE : MAX(due * INT64_C(1000), 1);
}

static void note_earliest(const struct field *field, void *context) {
    int64_t *earliest = context;
    if (!*earliest || is_before(field->deadline_ms, *earliest)) *earliest = field->deadline_ms;
}

int64_t hash_earliest_deadline(const struct hash *hash) {
    int64_t bound = hash_next_deadline(hash), earliest = NO_DEADLINE;
    if (!bound || hash_is_small(hash)) return bound;
    if (table_is_twin(body_of(hash))) {
        table_twin_preview(body_of(hash), visit_item, &(struct visit){note_earliest, &earliest});
        return earliest;
    }
    struct field field;
    for (struct hash_walk walk = {0}; hash_next(hash, &walk, &field);)
        note_earliest(&field, &earliest);
    return earliest;
}

/* Returns whether more may be left. */
static bool packed_expire(struct hash *hash, int64_t now_ms, field_visitor *visit, void *context) {
    size_t count = 0;
    struct hash_walk walk = {0};
    for (struct field field; count < EXPIRED_PER_STEP && hash_next(hash, &walk, &field); count++) {
        if (!is_before(field.deadline_ms, now_ms)) break;
        visit(&field, context);
    }
    if (count) packed_remove(hash, 0, count);
    return count == EXPIRED_PER_STEP;
}

typedef VECTOR(struct hash_item *) item_vector;

static void collect(void *item, void *items) { VECTOR_PUSH((item_vector *)items, item); }

uint32_t hash_expire(struct hash *hash, uint32_t cursor, int64_t now_ms, field_visitor *visit,
                     void *context) {
    if (hash_is_small(hash)) return packed_expire(hash, now_ms, visit, context);
    item_vector due = {0};
    cursor = table_sweep(body_of(hash), cursor, table_due_at(now_ms), collect, &due);
    for (size_t i = 0; i < due.count; i++) {
        struct field field = hash_item_read(due.items[i]);
        if (!is_before(field.deadline_ms, now_ms)) continue;
        visit(&field, context);
        large_remove(hash, due.items[i], hash_of(field.name));
    }
    VECTOR_FREE(&due);
    return cursor;
}

/* What the store asks of every type */

static const char *value_encoding(union value value) {
    static const char *const names[] = {"listpack", "listpackex", "hashtable"};
    return names[encoding_of(&value.hash)];
}

static void value_free(union value value) { hash_clear(&value.hash); }

static union value value_copy(union value value) {
    const struct hash *hash = &value.hash;
    union value copy;
    point_at(&copy.hash,
             hash_is_small(hash) ? (void *)pack_copy(body_of(hash)) : table_of_fields(hash),
             encoding_of(hash));
    return copy;
}

static size_t value_length(union value value) { return hash_count(&value.hash); }

static size_t value_blocks(union value value) {
    return hash_is_small(&value.hash) ? 1 : hash_count(&value.hash);
}

static size_t value_memory(union value value) {
    const void *body = body_of(&value.hash);
    return hash_is_small(&value.hash) ? memory_size(body) : table_memory_with_blocks(body);
}

static union value value_twin(union value value) {
    if (hash_is_small(&value.hash)) return value_copy(value);
    point_at(&value.hash, table_twin(body_of(&value.hash), NULL, value_memory(value)), TABLE);
    return value;
}

static bool value_prefetch(union value value, struct slice member, unsigned step) {
    if (hash_is_small(&value.hash)) {
        const struct pack *pack = body_of(&value.hash);
        cache_fetch_rest(pack, MIN(sizeof *pack + pack->size, PREFETCH_BYTES));
        return false;
    }
    if (!member.data) return false;
    if (step == 0)
        table_prefetch_bucket(body_of(&value.hash), hash_of(member));
    else
        table_prefetch_item(body_of(&value.hash), hash_of(member));
    return step == 0;
}

static bool value_compact(union value *value, struct value_cursor *cursor) {
    struct hash *hash = &value->hash;
    if (hash_is_small(hash)) {
        point_at(hash, memory_compact(body_of(hash)), encoding_of(hash));
        return false;
    }
    struct table *table = body_of(hash);
    cursor->minor = table_compact(&table, (uint32_t)cursor->minor, table_move_block, NULL);
    point_at(hash, table, TABLE);
    return cursor->minor;
}

const struct value_ops hash_ops = {
    .name = "hash",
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

const struct setting hash_settings[] = {
    {"hash-max-listpack-entries", SETTING_INT, &limits.packed_fields, 0, INT64_MAX,
     .alias = "hash-max-ziplist-entries",
     .summary = "The most fields that a hash keeps in its compact form."},
    {"hash-max-listpack-value", SETTING_BYTES, &limits.packed_bytes, 0, INT64_MAX,
     .alias = "hash-max-ziplist-value",
     .summary = "The longest name or value that a hash keeps in its compact form."},
    {0},
};
