/* Arrays in Redis's layout. All but the values are RDB lengths.
 *
 *   | count | has a cursor | [cursor - 1] | index, kind, value | index, kind, value | ... |      */
#include "extensions/array/array_type.h"
#include "extensions/array/numeral.h"
#include "formats/rdb/rdb_codec.h"

/* A kind says how Redis holds a value. Numbers take 8 raw bytes. */
enum kind { STRING, INTEGER, DOUBLE, SHORT_STRING };
enum { LONGEST_SHORT_STRING = 7 };
#define INTEGER_LIMIT (INT64_C(1) << 61)

static void put_item(struct rdb_out *out, struct item item) {
    double number;
    if (item.kind == ITEM_INTEGER && item.code >= -INTEGER_LIMIT && item.code < INTEGER_LIMIT) {
        rdb_put_length(out, INTEGER);
        rdb_put_fixed(out, sizeof item.code, (uint64_t)item.code);
    } else if (item_is_held_double(item, &number)) {
        rdb_put_length(out, DOUBLE);
        rdb_put_double(out, number);
    } else {
        char room[ITEM_TEXT_LIMIT];
        struct slice text = item_text(item, room);
        rdb_put_length(out, text.size <= LONGEST_SHORT_STRING ? SHORT_STRING : STRING);
        rdb_put_string(out, text);
    }
}

static void put(struct rdb_out *out, const struct rdb_key *key, const struct slice *name) {
    const struct array *array = (const struct array *)&key->value;
    rdb_need_version(out, RDB_WITH_ARRAYS);
    rdb_put_start(out, RDB_ARRAY, name);
    rdb_put_length(out, array_count(array));
    rdb_put_length(out, array_cursor(array) > 0);
    if (array_cursor(array) > 0) rdb_put_length(out, array_cursor(array) - 1);
    struct array_walk walk = array_walk(array, 0, ARRAY_MAX_INDEX);
    for (struct array_element each; array_next(&walk, &each);) {
        rdb_put_length(out, each.index);
        put_item(out, each.item);
    }
}

static bool check(struct rdb_in *in, bool condition) {
    return rdb_check(in, condition, "an array is corrupt");
}

static uint64_t get_at_most(struct rdb_in *in, uint64_t most) {
    uint64_t number = rdb_get_length(in);
    return check(in, number <= most) ? number : 0;
}

static struct item get_item(struct rdb_in *in, char digits[DOUBLE_TEXT_LIMIT]) {
    uint64_t kind = get_at_most(in, SHORT_STRING);
    if (kind == INTEGER) return (struct item){ITEM_INTEGER, .code = (int64_t)rdb_get_fixed(in, 8)};
    if (kind == DOUBLE) return item_of(numeral_of_held_double(digits, rdb_get_double(in)));
    struct slice text = rdb_get_string(in, &in->scratch[0]);
    size_t longest = kind == SHORT_STRING ? LONGEST_SHORT_STRING : ITEM_MAX_SIZE;
    return item_of(check(in, text.size <= longest) ? text : S(""));
}

/* As in Redis, elements may come in any order, and the last at an index stands. */
static void get(struct rdb_in *in, enum rdb_code code, struct rdb_key *key) {
    struct array *array = (struct array *)&key->value;
    uint64_t count = rdb_get_length(in);
    uint64_t cursor = get_at_most(in, true) ? get_at_most(in, ARRAY_MAX_INDEX) + 1 : 0;
    for (; count > 0 && rdb_ok(in); count--) {
        char digits[DOUBLE_TEXT_LIMIT];
        uint64_t index = get_at_most(in, ARRAY_MAX_INDEX);
        struct item item = get_item(in, digits);
        if (rdb_ok(in)) array_set(array, index, item);
    }
    array_seek(array, cursor);
}

const struct rdb_codec array_codec = {RDB_CODE_BIT(RDB_ARRAY), .put = put, .get = get};
