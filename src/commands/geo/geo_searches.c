/* Finding the places within a circle, a box or a polygon. */
#include <stdlib.h>

#include "commands/geo/geo_query.h"
#include "memory/text_arena.h"
#include "store/changelog/effects.h"

struct match {
    struct scored place;
    double distance_m;
};
typedef VECTOR(struct match) match_vector;

static void find_in_range(const struct zset *places, const struct geo_area *area,
                          struct geo_range range, size_t enough, match_vector *matches,
                          struct text_arena *arena) {
    size_t first = zset_count_below_score(places, range.first, false);
    struct zset_walk walk;
    zset_walk_start(&walk, places, first, zset_count(places) - first, false);
    struct match each;
    while (matches->count < enough && zset_next(&walk, &each.place) &&
           each.place.score < range.end) {
        if (!geo_contains(area, geo_position(each.place.score), &each.distance_m)) continue;
        each.place.member = text_arena_keep(arena, each.place.member, walk.digits);
        VECTOR_PUSH(matches, each);
    }
}

static int compare_matches(const void *left, const void *right, void *direction) {
    const struct match *a = left, *b = right;
    int order = (a->distance_m > b->distance_m) - (a->distance_m < b->distance_m);
    return order ? order * *(int *)direction : slice_compare(a->place.member, b->place.member);
}

static match_vector find_matches(const struct zset *places, const struct geo_query *query,
                                 struct text_arena *arena) {
    match_vector matches = {0};
    struct geo_cover cover = (query->takes_any ? geo_cover_as_redis : geo_cover)(&query->area);
    size_t enough = query->takes_any ? query->limit : SIZE_MAX;
    for (size_t i = 0; i < cover.count; i++) {
        struct geo_range range = cover.ranges[(cover.central + i) % cover.count];
        find_in_range(places, &query->area, range, enough, &matches, arena);
    }

    int direction = query->direction;
    if (direction && matches.count > 1)
        qsort_r(matches.items, matches.count, sizeof *matches.items, compare_matches, &direction);
    matches.count = MIN(matches.count, query->limit);
    return matches;
}

static void reply_matches(struct reply *reply, const match_vector *matches,
                          const struct geo_query *query) {
    size_t details = (size_t)query->with_distance + query->with_score + query->with_position;
    reply_array(reply, matches->count);
    for (size_t i = 0; i < matches->count; i++) {
        const struct match *match = &matches->items[i];
        if (details) reply_array(reply, 1 + details);
        reply_string(reply, match->place.member);
        if (query->with_distance) reply_distance(reply, match->distance_m / query->unit_m);
        if (query->with_score) reply_int(reply, (int64_t)match->place.score);
        if (query->with_position) reply_point(reply, geo_position(match->place.score));
    }
}

/* Logs the result itself: another server may round, break ties or choose ANY differently. */
static void store_matches(struct db *db, const match_vector *matches, const struct geo_query *query,
                          const char *event) {
    struct slice key = query->destination;
    if (matches->count == 0) {
        if (db_delete(db, key)) DB_EFFECT(db, S("DEL"), key);
        return;
    }
    db_inspect(db, key); /* If it has expired, that is logged first. */
    DB_EFFECT(db, S("DEL"), key);
    DB_EFFECT(db, S("ZADD"), key);
    struct zset result = {0};
    zset_expect(&result, matches->count);
    for (size_t i = 0; i < matches->count; i++) {
        struct scored place = matches->items[i].place;
        if (query->stores_distances) place.score = matches->items[i].distance_m / query->unit_m;
        zset_put(&result, place.member, place.score);
        if (!db_is_logging()) continue;
        db_effect_add(db, DOUBLE_SLICE(place.score));
        db_effect_add(db, place.member);
    }
    db_store_zset(db, key, result, event);
    db_count_changes(db, matches->count - 1);
}

static void answer(struct db *db, const struct zset *places, const struct geo_query *query,
                   const char *event, struct reply *reply) {
    struct text_arena arena = {0};
    match_vector matches = find_matches(places, query, &arena);
    if (query->destination.data) {
        store_matches(db, &matches, query, event);
        reply_count(reply, matches.count);
    } else {
        reply_matches(reply, &matches, query);
    }
    VECTOR_FREE(&matches);
    text_arena_free(&arena);
}

static enum status search(struct db *db, struct args *args, struct reply *reply,
                          enum geo_dialect dialect, bool may_store, struct slice destination) {
    const struct zset *places = db_read_zset(db, args_next(args));
    if (!places) return ERR_WRONG_TYPE;
    struct geo_query query = {.destination = destination};
    const char *event = dialect == DIALECT_SEARCH ? "geosearchstore" : "georadiusstore";
    if (args_geo_query(args, places, dialect, may_store, &query))
        answer(db, places, &query, event, reply);
    VECTOR_FREE(&query.vertices);
    return args_error(args);
}

static enum status cmd_geosearch(struct db *db, struct args *args, struct reply *reply) {
    return search(db, args, reply, DIALECT_SEARCH, false, (struct slice){0});
}

static enum status cmd_geosearchstore(struct db *db, struct args *args, struct reply *reply) {
    return search(db, args, reply, DIALECT_SEARCH, false, args_next(args));
}

static enum status cmd_georadius(struct db *db, struct args *args, struct reply *reply) {
    return search(db, args, reply, DIALECT_RADIUS, true, (struct slice){0});
}

static enum status cmd_georadius_ro(struct db *db, struct args *args, struct reply *reply) {
    return search(db, args, reply, DIALECT_RADIUS, false, (struct slice){0});
}

static enum status cmd_bymember(struct db *db, struct args *args, struct reply *reply) {
    return search(db, args, reply, DIALECT_RADIUS_BY_MEMBER, true, (struct slice){0});
}

static enum status cmd_bymember_ro(struct db *db, struct args *args, struct reply *reply) {
    return search(db, args, reply, DIALECT_RADIUS_BY_MEMBER, false, (struct slice){0});
}

/* For both GEORADIUS commands: word 5 is the first option of one, and the unit of the other. */
static bool find_radius_keys(const struct slice *words, size_t count, key_vector *keys) {
    VECTOR_PUSH(keys, (struct key_reference){1, USE_READ});
    for (size_t i = 5; i + 1 < count; i++)
        if (slice_is(words[i], "STORE") || slice_is(words[i], "STOREDIST"))
            VECTOR_PUSH(keys, (struct key_reference){++i, USE_OVERWRITE});
    return true;
}

#define READING_ROW .flags = CMD_READONLY, .acl = ACL_GEO, .keys = {KEY_AT(1, USE_READ)}
#define RADIUS_ROW(options_at)                                                                     \
    .flags = CMD_WRITE | CMD_DENY_OOM, .acl = ACL_GEO, .find_keys = find_radius_keys,              \
    .keys = {KEY_AT(1, USE_READ), KEY_AFTER("STORE", options_at, USE_OVERWRITE),                   \
             KEY_AFTER("STOREDIST", options_at, USE_OVERWRITE)}

#define ORDER_SYNTAX " [ASC | DESC] [COUNT count [ANY]]"
#define DETAIL_SYNTAX " [WITHCOORD] [WITHDIST] [WITHHASH]"
#define RADIUS_SYNTAX " radius <" UNIT_SYNTAX ">" DETAIL_SYNTAX ORDER_SYNTAX
#define STORE_SYNTAX " [STORE key | STOREDIST key]"
#define SEARCH_SYNTAX                                                                              \
    " <<FROMMEMBER member | FROMLONLAT longitude latitude> <BYRADIUS radius <" UNIT_SYNTAX         \
    "> | BYBOX width height <" UNIT_SYNTAX                                                         \
    ">> | BYPOLYGON num-vertices longitude latitude [longitude latitude ...]>" ORDER_SYNTAX

// clang-format off
const struct command geo_search_commands[] = {
    {"geosearch", cmd_geosearch, .arity = -7, READING_ROW,
     .syntax = "key" SEARCH_SYNTAX DETAIL_SYNTAX,
     .summary = "Finds the places within a circle, a box or a polygon."},
    {"geosearchstore", cmd_geosearchstore, .arity = -8, .flags = CMD_WRITE | CMD_DENY_OOM,
     .acl = ACL_GEO, .keys = {KEY_AT(1, USE_OVERWRITE), KEY_AT(2, USE_READ)},
     .syntax = "destination source" SEARCH_SYNTAX " [STOREDIST]",
     .summary = "Stores the places within a circle, a box or a polygon as a sorted set."},
    {"georadius", cmd_georadius, .arity = -6, RADIUS_ROW(6),
     .syntax = "key longitude latitude" RADIUS_SYNTAX STORE_SYNTAX,
     .summary = "Finds or stores the places near a point. GEOSEARCH is the newer form."},
    {"georadius_ro", cmd_georadius_ro, .arity = -6, READING_ROW,
     .syntax = "key longitude latitude" RADIUS_SYNTAX,
     .summary = "GEORADIUS without storing, so that a replica can serve it."},
    {"georadiusbymember", cmd_bymember, .arity = -5, RADIUS_ROW(5),
     .syntax = "key member" RADIUS_SYNTAX STORE_SYNTAX,
     .summary = "Finds or stores the places near another. GEOSEARCH is the newer form."},
    {"georadiusbymember_ro", cmd_bymember_ro, .arity = -5, READING_ROW,
     .syntax = "key member" RADIUS_SYNTAX,
     .summary = "GEORADIUSBYMEMBER without storing, so that a replica can serve it."},
    {0},
};
// clang-format on
