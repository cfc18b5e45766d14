/* Adding places to a sorted set, and looking them up by name. */
#include "commands/geo/geo_places.h"

#include <math.h>

#include "store/changelog/effects.h"

struct geo_point args_point(struct args *args) {
    struct geo_point point;
    point.longitude = args_double(args);
    point.latitude = args_double(args);
    if (geo_is_on_map(point)) return point;
    args_fail(args, "ERR invalid longitude,latitude pair %f,%f", point.longitude, point.latitude);
    return (struct geo_point){0};
}

double args_unit_m(struct args *args) {
    static const double lengths_m[] = {1, 1000, 0.3048, 1609.34};
    int unit = ARGS_PICK(args, "M", "KM", "FT", "MI");
    if (unit >= 0) return lengths_m[unit];
    args_fail(args, "ERR unsupported unit provided. please use M, KM, FT, MI");
    return 1;
}

bool find_place(const struct zset *zset, struct slice member, struct geo_point *point) {
    double score;
    if (!zset_score(zset, member, &score)) return false;
    *point = geo_position(score);
    return true;
}

enum status reply_point(struct reply *reply, struct geo_point point) {
    reply_array(reply, 2);
    reply_double(reply, point.longitude);
    return reply_double(reply, point.latitude);
}

/* Formats with four decimals, several times as fast as printf. */
enum status reply_distance(struct reply *reply, double distance) {
    enum { SCALE = 10000 };
    int64_t scaled = llrint(distance * SCALE);
    char text[2 * INT_TEXT_LIMIT];
    size_t whole = number_format_int(text, scaled / SCALE).size;
    size_t rest = number_format_int(text + whole, SCALE + scaled % SCALE).size;
    text[whole] = '.'; /* Over the 1 that kept the leading zeros. */
    return reply_string(reply, (struct slice){text, whole + rest});
}

static struct scored args_place(struct args *args) {
    double score = geo_score(args_point(args));
    return (struct scored){args_next(args), score};
}

struct add_options {
    bool nx, xx, counts_moves;
};

static enum status add_places(struct db *db, struct slice key, const struct scored *places,
                              size_t count, struct add_options options, struct reply *reply) {
    struct edit edit;
    struct zset *zset = db_edit_zset(db, key, &edit);
    if (!zset) return ERR_WRONG_TYPE;
    if (edit_key_existed(&edit) || !options.xx) zset_expect(zset, count);

    size_t added = 0, changed = 0;
    for (const struct scored *place = places; place < places + count; place++) {
        struct zset_spot spot = zset_find(zset, place->member);
        if (spot.found ? options.nx || spot.score == place->score : options.xx) continue;
        zset_write(zset, &spot, place->score);
        added += !spot.found;
        if (changed++ == 0) DB_EFFECT(db, S("ZADD"), key);
        db_effect_add(db, INT_SLICE((int64_t)place->score));
        db_effect_add(db, place->member);
    }
    db_commit(&edit, "zadd", changed);
    return reply_count(reply, options.counts_moves ? changed : added);
}

static enum status cmd_geoadd(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args);
    struct add_options options = {0};
    bool *flags[] = {&options.nx, &options.xx, &options.counts_moves};
    for (int flag; (flag = ARGS_PICK(args, "NX", "XX", "CH")) >= 0;) *flags[flag] = true;
    if (args_left(args) == 0 || args_left(args) % 3 || (options.nx && options.xx))
        return ERR_SYNTAX;

    /* Parse every place first, so that a bad one changes nothing. */
    VECTOR(struct scored) places = {0};
    while (args_more(args)) VECTOR_PUSH(&places, args_place(args));
    enum status status = args_error(args);
    if (status == STATUS_OK)
        status = add_places(db, key, places.items, places.count, options, reply);
    VECTOR_FREE(&places);
    return status;
}

static enum status reply_hash(struct reply *reply, struct geo_point point) {
    char text[GEO_HASH_LENGTH];
    geo_format_hash(point, text);
    return reply_string(reply, (struct slice){text, sizeof text});
}

static enum status describe_places(struct db *db, struct args *args, struct reply *reply,
                                   enum status (*found)(struct reply *, struct geo_point),
                                   enum status (*missing)(struct reply *)) {
    const struct zset *zset = db_read_zset(db, args_next(args));
    if (!zset) return ERR_WRONG_TYPE;
    reply_array(reply, args_left(args));
    for (struct geo_point point; args_more(args);) {
        if (find_place(zset, args_next(args), &point))
            found(reply, point);
        else
            missing(reply);
    }
    return STATUS_OK;
}

static enum status cmd_geopos(struct db *db, struct args *args, struct reply *reply) {
    return describe_places(db, args, reply, reply_point, reply_null_array);
}

static enum status cmd_geohash(struct db *db, struct args *args, struct reply *reply) {
    return describe_places(db, args, reply, reply_hash, reply_null);
}

static enum status cmd_geodist(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args), first = args_next(args), second = args_next(args);
    double unit_m = args_left(args) == 1 ? args_unit_m(args) : 1;
    if (!args_finish(args)) return args_error(args);

    const struct zset *zset = db_read_zset(db, key);
    if (!zset) return ERR_WRONG_TYPE;
    struct geo_point from, to;
    if (!find_place(zset, first, &from) || !find_place(zset, second, &to)) return reply_null(reply);
    return reply_distance(reply, geo_distance_m(from, to) / unit_m);
}

#define LOOKUP_ROW .flags = CMD_READONLY, .acl = ACL_GEO, .keys = {KEY_AT(1, USE_READ)}, .member = 2

// clang-format off
const struct command geo_place_commands[] = {
    {"geoadd", cmd_geoadd, .arity = -5, .flags = CMD_WRITE | CMD_DENY_OOM, .acl = ACL_GEO,
     .keys = {KEY_AT(1, USE_UPDATE)}, .member = 4,
     .syntax = "key [NX | XX] [CH] longitude latitude member [longitude latitude member ...]",
     .summary = "Adds places to a sorted set, or moves them."},
    {"geopos", cmd_geopos, .arity = -2, LOOKUP_ROW, .syntax = "key [member ...]",
     .summary = "Gets the longitude and latitude of places."},
    {"geohash", cmd_geohash, .arity = -2, LOOKUP_ROW, .syntax = "key [member ...]",
     .summary = "Spells the positions of places as geohashes."},
    {"geodist", cmd_geodist, .arity = -4, LOOKUP_ROW,
     .syntax = "key member1 member2 [" UNIT_SYNTAX "]",
     .summary = "Measures the distance between two places."},
    {0},
};
// clang-format on
