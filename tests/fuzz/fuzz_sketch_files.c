/* An input spells the fields of a sketch in an RDB file, without the tags that fuzz_rdb.c must
 * guess. Its first byte picks the type. A sketch that loads must take commands, and then save as
 * something that loads to the same. */
#include "extensions/cms/cms_type.h"
#include "extensions/cuckoo/cuckoo_type.h"
#include "extensions/tdigest/tdigest_type.h"
#include "extensions/topk/topk_type.h"
#include "formats/rdb/rdb_module.h"
#include "fuzz.h"
#include "rig.h"
#include "store/locks/locks.h"

/* A layout has a letter for each field: unsigned, double or string. */
static const struct kind {
    const struct type_descriptor *type;
    const char *layout, *repeated, *uses;
} kinds[] = {
    {&cuckoo_type, "uuuuuuu", "us",
     "CF.INSERT k ITEMS a a a b c\nCF.DEL k a\nCF.COMPACT k\nCF.COUNT k a\nCF.SCANDUMP k 1\n"
     "CF.INFO k"},
    {&cms_type, "uuus", "u", "CMS.INCRBY k a 9\nCMS.MERGE k 2 k k WEIGHTS 3 -1\nCMS.QUERY k a b"},
    {&topk_type, "uuudss", "s",
     "TOPK.LIST k\nTOPK.ADD k a b c a\nTOPK.INCRBY k d 100000 e 7\nTOPK.COUNT k a\nTOPK.QUERY k d"},
    {&tdigest_type, "ddduuuudd", "d",
     "TDIGEST.QUANTILE k 0 0.01 0.3 0.7 0.99 1\nTDIGEST.RANK k -9 0 0.5 3 1e300\n"
     "TDIGEST.TRIMMED_MEAN k 0.1 0.9\nTDIGEST.BYREVRANK k 0 1 2\nTDIGEST.ADD k 1 2 3\n"
     "TDIGEST.CDF k 1.5\nTDIGEST.MERGE k 1 k\nTDIGEST.INFO k"},
};

enum { LONG_FIELD = 255 };

/* A number is one byte, or LONG_FIELD and its eight. A string is its size and its bytes. */
static void put_field(struct rdb_out *out, char letter, struct slice *input) {
    union {
        uint64_t bits;
        double real;
    } number = {take_byte(input)};
    if (letter == 's') {
        struct slice bytes = slice_head(*input, number.bits);
        *input = slice_skip(*input, bytes.size);
        rdb_put_module_string(out, bytes);
        return;
    }
    if (number.bits == LONG_FIELD)
        for (int i = 0; i < 8; i++) number.bits = number.bits << 8 | take_byte(input);
    else if (letter == 'd')
        number.real = (double)number.bits;
    letter == 'd' ? rdb_put_module_double(out, number.real)
                  : rdb_put_module_unsigned(out, number.bits);
}

static struct buffer spelled(const struct kind *kind, struct slice input) {
    struct rdb_out out = {0};
    rdb_put_module_start(&out, &(struct rdb_key){.type = kind->type->id}, NULL);
    for (const char *letter = kind->layout; *letter || input.size; letter++) {
        if (!*letter) letter = kind->repeated;
        put_field(&out, *letter, &input);
    }
    rdb_put_module_end(&out);
    rdb_write_payload_end(&out);
    return out.bytes;
}

static bool restore(struct slice key, const struct buffer *payload) {
    return rig_run(0, (struct slice[]){S("RESTORE"), key, S("0"), buffer_slice(payload)}, 4);
}

static struct buffer dumped(struct slice key, enum value_type type) {
    struct db *db = rig_lock();
    db_select(db, 0);
    struct rdb_key record = {.type = type, .value = *db_read_value(db, key, type)};
    struct rdb_out out = {0};
    rdb_write_payload_value(&out, &record);
    rdb_write_payload_end(&out);
    db_unlock(db);
    return out.bytes;
}

static void test(struct slice input) {
    const struct kind *kind = &kinds[take_byte(&input) % COUNT_OF(kinds)];
    struct buffer payload = spelled(kind, input);
    if (restore(S("k"), &payload)) {
        rig_run_lines(slice_of(kind->uses));
        struct buffer saved = dumped(S("k"), kind->type->id);
        REQUIRE(restore(S("j"), &saved));
        struct buffer again = dumped(S("j"), kind->type->id);
        REQUIRE(slice_equal(buffer_slice(&saved), buffer_slice(&again)));
        buffer_free(&saved);
        buffer_free(&again);
        rig_flush();
    }
    buffer_free(&payload);
}

FUZZ(rig_start, test)
