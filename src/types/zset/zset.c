#include "types/zset/zset.h"

#include "base/cache.h"
#include "base/macros.h"
#include "memory/memory.h"
#include "settings/settings.h"
#include "structures/packed/score_pack.h"
#include "structures/tables/table_twin.h"

/* A set stays packed up to this many members, of up to this many bytes. */
static _Atomic int64_t max_packed_count = 128, max_packed_member = 64;

/* The tree and the table hold the same items. In a twin the tree has only their count. */
struct large {
    struct btree tree;
    struct table *table;
    size_t item_bytes;
};

/* A body is a score_pack, or else the address of a `struct large` plus this. */
enum { LARGE_TAG = 1 };

bool zset_is_packed(const struct zset *zset) { return !((uintptr_t)zset->body & LARGE_TAG); }

static struct score_pack *pack_of(const struct zset *zset) { return (void *)zset->body; }
static void set_pack(struct zset *zset, struct score_pack *pack) { zset->body = (void *)pack; }

static struct large *large_of(const struct zset *zset) {
    return (void *)((char *)zset->body - LARGE_TAG);
}

size_t zset_count(const struct zset *zset) {
    return zset_is_packed(zset) ? score_pack_count(pack_of(zset)) : large_of(zset)->tree.count;
}

void zset_clear(struct zset *zset) {
    if (zset_is_packed(zset)) {
        memory_free(pack_of(zset));
    } else {
        struct large *large = large_of(zset);
        if (!table_leave_to_twin(large->table)) {
            btree_clear(&large->tree);
            table_destroy(large->table, memory_free);
        }
        memory_free(large);
    }
    zset->body = NULL;
}

/* Packed sets */

static bool fits_pack(size_t count, size_t member_size) {
    return count <= (size_t)max_packed_count && count <= SCORE_PACK_MAX_COUNT &&
           member_size <= (size_t)max_packed_member && member_size <= SCORE_PACK_MAX_MEMBER;
}

static size_t pack_count_below_score(const struct score_pack *pack, double score, bool or_equal) {
    size_t low = 0, high = score_pack_count(pack);
    while (low < high) {
        size_t middle = (low + high) / 2;
        double there = score_pack_score(pack, middle);
        if (there < score || (or_equal && there == score))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The first rank from `rank` to `end` whose member is not below the bound. */
static size_t pack_skip_members(const struct score_pack *pack, size_t rank, size_t end,
                                struct slice member, bool or_equal) {
    if (rank == end) return end;
    char digits[INT_TEXT_LIMIT];
    for (const char *at = score_pack_member_start(pack, rank); rank < end; rank++) {
        struct datum there = score_pack_member(pack, rank, at);
        int order = slice_compare(datum_text(there, digits), member);
        if (order > 0 || (order == 0 && !or_equal)) break;
        at += there.bytes.size;
    }
    return rank;
}

static void pack_write(struct zset *zset, const struct zset_spot *spot, double score) {
    struct score_pack *pack = pack_of(zset);
    size_t rank = pack_count_below_score(pack, score, false);
    if (rank < score_pack_count(pack) && score_pack_score(pack, rank) == score) {
        size_t end = pack_count_below_score(pack, score, true);
        rank = pack_skip_members(pack, rank, end, spot->member, false);
    }
    struct datum member = DATUM_OF(spot->member);
    set_pack(zset, spot->found ? score_pack_move(pack, spot->rank, rank, member, score)
                               : score_pack_insert(pack, rank, member, score));
}

/* Large sets */

static struct slice member_of(const void *item) { return btree_item_member(item); }

static struct scored scored_of(const struct btree_item *item) {
    return (struct scored){btree_item_member(item), item->score};
}

static void large_add(struct large *large, struct slice member, uint64_t hash, double score) {
    struct btree_item *item = btree_item_create(score, member);
    large->item_bytes += memory_size(item);
    table_begin_change(large->table);
    table_keep_key(large->table, hash);
    table_add(large->table, item, hash);
    btree_insert(&large->tree, item);
    table_end_change(large->table);
}

static void large_rescore(struct large *large, const struct zset_spot *spot, double score) {
    table_begin_change(large->table);
    table_keep_key(large->table, spot->hash);
    btree_remove(&large->tree, spot->item);
    spot->item->score = score;
    btree_insert(&large->tree, spot->item);
    table_end_change(large->table);
}

/* Finishes removing an item that has left the tree, within the same change. */
static void large_drop(struct large *large, struct btree_item *item, uint64_t hash) {
    table_keep_key(large->table, hash);
    table_remove(large->table, item, hash);
    large->item_bytes -= memory_size(item);
    memory_free(item);
}

static void large_remove(struct large *large, const struct zset_spot *spot) {
    table_begin_change(large->table);
    btree_remove(&large->tree, spot->item);
    large_drop(large, spot->item, spot->hash);
    table_end_change(large->table);
}

static void large_remove_at(struct large *large, size_t rank) {
    table_begin_change(large->table);
    struct btree_item *item = btree_remove_at(&large->tree, rank);
    large_drop(large, item, hash_of(member_of(item)));
    table_end_change(large->table);
}

static struct zset zset_of_large(struct large *large) {
    return (struct zset){(void *)((char *)large + LARGE_TAG)};
}

/* Changing the encoding */

static struct zset large_copy(const struct zset *zset) {
    static const struct table_traits traits = {member_of};
    struct large *large = NEW(struct large, .table = table_create(&traits));
    struct zset_walk walk;
    zset_walk_start(&walk, zset, 0, zset_count(zset), false);
    for (struct scored each; zset_next(&walk, &each);)
        large_add(large, each.member, hash_of(each.member), each.score);
    return zset_of_large(large);
}

static void replace(struct zset *zset, struct zset replacement) {
    zset_clear(zset);
    *zset = replacement;
}

void zset_expect(struct zset *zset, size_t count) {
    if (zset_is_packed(zset) && !fits_pack(count, 0)) replace(zset, large_copy(zset));
}

void zset_compact(struct zset *zset) {
    size_t count = zset_count(zset);
    if (zset_is_packed(zset) || !fits_pack(count, 0)) return;
    struct score_pack *pack = NULL;
    struct zset_walk walk;
    zset_walk_start(&walk, zset, 0, count, false);
    for (struct scored each; zset_next(&walk, &each);) {
        if (!fits_pack(0, each.member.size)) {
            memory_free(pack);
            return;
        }
        pack = score_pack_insert(pack, score_pack_count(pack), DATUM_OF(each.member), each.score);
    }
    replace(zset, (struct zset){(void *)pack});
}

/* Members */

struct zset_spot zset_find(const struct zset *zset, struct slice member) {
    struct zset_spot spot = {member};
    if (zset_is_packed(zset)) {
        spot.rank = score_pack_find(pack_of(zset), DATUM_OF(member));
        spot.found = spot.rank < zset_count(zset);
        if (spot.found) spot.score = score_pack_score(pack_of(zset), spot.rank);
    } else {
        spot.hash = hash_of(member);
        spot.item = table_get(large_of(zset)->table, member, spot.hash);
        spot.found = spot.item;
        if (spot.found) spot.score = spot.item->score;
    }
    return spot;
}

void zset_write(struct zset *zset, const struct zset_spot *spot, double score) {
    if (spot->item) {
        large_rescore(large_of(zset), spot, score);
    } else if (!zset_is_packed(zset)) {
        large_add(large_of(zset), spot->member, spot->hash, score);
    } else if (spot->found || fits_pack(zset_count(zset) + 1, spot->member.size)) {
        pack_write(zset, spot, score);
    } else {
        replace(zset, large_copy(zset));
        large_add(large_of(zset), spot->member, hash_of(spot->member), score);
    }
}

bool zset_put(struct zset *zset, struct slice member, double score) {
    struct zset_spot spot = zset_find(zset, member);
    if (!spot.found || spot.score != score) zset_write(zset, &spot, score);
    return !spot.found;
}

bool zset_score(const struct zset *zset, struct slice member, double *score) {
    struct zset_spot spot = zset_find(zset, member);
    *score = spot.score;
    return spot.found;
}

bool zset_rank(const struct zset *zset, struct slice member, size_t *rank, double *score) {
    struct zset_spot spot = zset_find(zset, member);
    *rank = spot.item ? btree_rank(&large_of(zset)->tree, spot.item) : spot.rank;
    *score = spot.score;
    return spot.found;
}

bool zset_remove(struct zset *zset, struct slice member) {
    struct zset_spot spot = zset_find(zset, member);
    if (!spot.found) return false;
    if (spot.item && zset_count(zset) > 1)
        large_remove(large_of(zset), &spot);
    else
        zset_remove_ranks(zset, spot.rank, 1);
    return true;
}

/* Ranks */

size_t zset_count_below_score(const struct zset *zset, double score, bool or_equal) {
    return zset_is_packed(zset) ? pack_count_below_score(pack_of(zset), score, or_equal)
                                : btree_count_below_score(&large_of(zset)->tree, score, or_equal);
}

size_t zset_count_below_member(const struct zset *zset, struct slice member, bool or_equal) {
    return zset_is_packed(zset)
               ? pack_skip_members(pack_of(zset), 0, zset_count(zset), member, or_equal)
               : btree_count_below_member(&large_of(zset)->tree, member, or_equal);
}

struct scored zset_at(const struct zset *zset, size_t rank, char *digits) {
    struct zset_walk walk;
    struct scored element;
    zset_walk_start(&walk, zset, rank, 1, false);
    REQUIRE(zset_next(&walk, &element));
    if (element.member.data == walk.digits)
        element.member.data = memcpy(digits, walk.digits, element.member.size);
    return element;
}

void zset_remove_ranks(struct zset *zset, size_t first, size_t count) {
    if (count == zset_count(zset)) {
        zset_clear(zset);
    } else if (zset_is_packed(zset)) {
        set_pack(zset, score_pack_remove(pack_of(zset), first, count));
    } else {
        while (count--) large_remove_at(large_of(zset), first);
    }
}

void zset_walk_start(struct zset_walk *walk, const struct zset *zset, size_t first, size_t count,
                     bool descending) {
    walk->pack = zset_is_packed(zset) ? pack_of(zset) : NULL;
    walk->rank = descending ? first + count : first;
    walk->left = count;
    walk->descending = descending;
    walk->twin = NULL;
    if (count == 0) return;
    if (walk->pack)
        walk->edge = score_pack_member_start(walk->pack, walk->rank);
    else if (table_is_twin(large_of(zset)->table))
        walk->twin = large_of(zset)->table;
    else
        btree_walk_start(&walk->tree, &large_of(zset)->tree, walk->rank - descending, count,
                         descending);
}

bool zset_next(struct zset_walk *walk, struct scored *next) {
    if (walk->left == 0) return false;
    walk->left--;
    if (!walk->pack) {
        *next = scored_of(walk->twin ? table_next(walk->twin, NULL) : btree_next(&walk->tree));
        return true;
    }
    size_t rank = walk->descending ? --walk->rank : walk->rank++;
    size_t size = score_pack_length(walk->pack, rank);
    const char *start = walk->descending ? walk->edge - size : walk->edge;
    walk->edge = walk->descending ? start : start + size;
    next->member = datum_text(score_pack_member(walk->pack, rank, start), walk->digits);
    next->score = score_pack_score(walk->pack, rank);
    return true;
}

struct scanner {
    zset_visitor *visit;
    void *context;
};

static void visit_item(void *item, void *context) {
    const struct scanner *scanner = context;
    scanner->visit(scored_of(item), scanner->context);
}

uint64_t zset_scan(const struct zset *zset, uint64_t cursor, zset_visitor *visit, void *context) {
    if (!zset_is_packed(zset))
        return table_scan(large_of(zset)->table, (uint32_t)cursor, visit_item,
                          &(struct scanner){visit, context});
    struct zset_walk walk;
    zset_walk_start(&walk, zset, 0, zset_count(zset), false);
    for (struct scored each; zset_next(&walk, &each);) visit(each, context);
    return 0;
}

bool zset_is_valid(const struct zset *zset) {
    size_t count = zset_count(zset), rank;
    if (!zset_is_packed(zset)) {
        const struct large *large = large_of(zset);
        if (!btree_is_valid(&large->tree) || !table_is_valid(large->table)) return false;
        if (table_count(large->table) != count) return false;
    }
    for (size_t i = 0; i < count; i++) {
        char digits[INT_TEXT_LIMIT];
        struct scored each = zset_at(zset, i, digits);
        double score;
        if (!zset_rank(zset, each.member, &rank, &score) || rank != i) return false;
        if (i > 0 && zset_at(zset, i - 1, digits).score > score) return false;
    }
    return (count == 0) == !zset->body;
}

/* As a value */

static const char *value_encoding(union value value) {
    return zset_is_packed(&value.zset) ? "listpack" : "skiplist";
}

static void value_free(union value value) { zset_clear(&value.zset); }
static size_t value_length(union value value) { return zset_count(&value.zset); }

static union value value_copy(union value value) {
    if (!zset_is_packed(&value.zset)) return (union value){.zset = large_copy(&value.zset)};
    return (union value){memory_copy(value.body, score_pack_size(pack_of(&value.zset)))};
}

static size_t value_blocks(union value value) {
    return zset_is_packed(&value.zset) ? 1 : zset_count(&value.zset);
}

static size_t value_memory(union value value) {
    if (zset_is_packed(&value.zset)) return memory_size(value.body);
    const struct large *large = large_of(&value.zset);
    return memory_size(large) + large->item_bytes + large->tree.node_bytes +
           table_memory(large->table);
}

static union value value_twin(union value value) {
    if (zset_is_packed(&value.zset)) return value_copy(value);
    struct large *large = large_of(&value.zset);
    struct table *twin = table_twin(large->table, &large->tree, value_memory(value));
    return (union value){
        .zset = zset_of_large(NEW(struct large, .tree.count = large->tree.count, .table = twin))};
}

static bool value_prefetch(union value value, struct slice member, unsigned step) {
    enum { STEP_BUCKET, STEP_ITEM, STEP_LEAF, PACK_BYTES = 16 * CACHE_LINE };
    if (zset_is_packed(&value.zset)) {
        cache_fetch_rest(value.body, MIN(score_pack_size(pack_of(&value.zset)), PACK_BYTES));
        return false;
    }
    if (!member.data) return false;
    const struct large *large = large_of(&value.zset);
    if (step == STEP_BUCKET) {
        table_prefetch_bucket(large->table, hash_of(member));
        return true;
    }
    const struct btree_item *item = table_prefetch_item(large->table, hash_of(member));
    if (item && step == STEP_LEAF) btree_prefetch_leaf(&large->tree, item);
    return item && step == STEP_ITEM;
}

static void follow_item(const void *old_address, struct btree_item *item, void *table) {
    table_replace(table, old_address, item, hash_of(btree_item_member(item)));
}

static bool value_compact(union value *value, struct value_cursor *cursor) {
    enum { STAGE_TABLE, STAGE_TREE, STAGE_DONE };
    if (zset_is_packed(&value->zset)) {
        value->body = memory_compact(value->body);
        return false;
    }
    struct large *large = memory_compact(large_of(&value->zset));
    value->zset = zset_of_large(large);
    cursor->minor = cursor->major == STAGE_TABLE
                        ? table_compact(&large->table, (uint32_t)cursor->minor, NULL, NULL)
                        : btree_compact(&large->tree, cursor->minor, follow_item, large->table);
    cursor->major += cursor->minor == 0;
    return cursor->major < STAGE_DONE;
}

const struct value_ops zset_ops = {
    .name = "zset",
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

const struct setting zset_settings[] = {
    {"zset-max-listpack-entries", SETTING_INT, &max_packed_count, 0, INT64_MAX,
     .alias = "zset-max-ziplist-entries",
     .summary = "The most members that a sorted set keeps in one packed block."},
    {"zset-max-listpack-value", SETTING_BYTES, &max_packed_member, 0, INT64_MAX,
     .alias = "zset-max-ziplist-value",
     .summary = "The longest member that a sorted set keeps in one packed block."},
    {0},
};
