#include "commands/geo/geo_query.h"

#include "text/number.h"

struct parser {
    struct args *args;
    const struct zset *places;
    struct geo_query *query;
    bool from_member, from_point, by_radius, by_box, by_polygon;
};

static double args_size(struct args *args, const char *name) {
    double size = 0;
    if (!number_parse_double(args_next(args), &size)) args_fail(args, "ERR need numeric %s", name);
    return size;
}

static void parse_radius(struct args *args, struct geo_query *query) {
    double radius = args_size(args, "radius");
    if (radius < 0) args_fail(args, "ERR radius cannot be negative");
    query->unit_m = args_unit_m(args);
    query->area.radius_m = radius * query->unit_m;
}

static void parse_box(struct args *args, struct geo_query *query) {
    double width = args_size(args, "width"), height = args_size(args, "height");
    if (width < 0 || height < 0) args_fail(args, "ERR height or width cannot be negative");
    query->unit_m = args_unit_m(args);
    query->area.is_box = true;
    query->area.width_m = width * query->unit_m;
    query->area.height_m = height * query->unit_m;
}

static void parse_polygon(struct args *args, struct geo_query *query) {
    int64_t count = args_int_in(args, INT32_MIN, INT32_MAX, "ERR invalid number of vertices");
    if (count < 3 || (size_t)count > args_left(args) / 2)
        args_fail(args, "ERR GEOSEARCH BYPOLYGON must have at least 3 vertices");
    query->vertices.count = 0;
    while (count-- > 0 && args_more(args)) VECTOR_PUSH(&query->vertices, args_point(args));
    if (args_error(args)) return;
    query->area = geo_polygon(query->vertices.items, query->vertices.count);
    query->unit_m = 1;
}

/* An unknown member is an error, unless the key itself is missing. */
static void parse_member(struct parser *parser) {
    if (!find_place(parser->places, args_next(parser->args), &parser->query->area.center) &&
        zset_count(parser->places))
        args_fail(parser->args, "ERR could not decode requested zset member");
}

static void parse_leading_circle(struct parser *parser, enum geo_dialect dialect) {
    if (dialect == DIALECT_RADIUS) {
        parser->query->area.center = args_point(parser->args);
    } else if (zset_count(parser->places)) {
        parse_member(parser);
    } else {
        args_many(parser->args, 3); /* Redis does not check these for a missing key. */
        return;
    }
    parse_radius(parser->args, parser->query);
}

static bool take_center_or_size(struct parser *parser) {
    struct args *args = parser->args;
    struct geo_query *query = parser->query;
    if (!parser->from_point && args_take_with(args, "FROMMEMBER", 1)) {
        parse_member(parser);
        return parser->from_member = true;
    }
    if (!parser->from_member && args_take_with(args, "FROMLONLAT", 2)) {
        query->area.center = args_point(args);
        return parser->from_point = true;
    }
    if (!parser->by_box && args_take_with(args, "BYRADIUS", 2)) {
        parse_radius(args, query);
        return parser->by_radius = true;
    }
    if (!parser->by_radius && args_take_with(args, "BYBOX", 3)) {
        parse_box(args, query);
        return parser->by_box = true;
    }
    return false;
}

/* A polygon stands for both a center and a size. */
static bool take_search_option(struct parser *parser) {
    struct args *args = parser->args;
    struct geo_query *query = parser->query;
    if (!parser->by_polygon && take_center_or_size(parser)) return true;
    bool has_part =
        parser->from_member || parser->from_point || parser->by_radius || parser->by_box;
    if (!has_part && args_take_with(args, "BYPOLYGON", 2)) {
        parse_polygon(args, query);
        return parser->by_polygon = true;
    }
    if (!query->destination.data || !args_take(args, "STOREDIST")) return false;
    return query->stores_distances = true;
}

static bool take_destination(struct args *args, struct geo_query *query) {
    bool distances = args_take_with(args, "STOREDIST", 1);
    if (!distances && !args_take_with(args, "STORE", 1)) return false;
    query->destination = args_next(args);
    query->stores_distances = distances;
    return true;
}

static bool take_common_option(struct args *args, struct geo_query *query) {
    if (args_take(args, "WITHDIST")) return query->with_distance = true;
    if (args_take(args, "WITHHASH")) return query->with_score = true;
    if (args_take(args, "WITHCOORD")) return query->with_position = true;
    if (args_take(args, "ANY")) return query->takes_any = true;
    int order = ARGS_PICK(args, "ASC", "DESC");
    if (order >= 0) {
        query->direction = order == 0 ? 1 : -1;
        return true;
    }
    if (!args_take_with(args, "COUNT", 1)) return false;
    int64_t count = args_int(args);
    if (count <= 0) args_fail(args, "ERR COUNT must be > 0");
    query->limit = (size_t)count;
    return true;
}

static void check_combination(const struct parser *parser, bool is_search) {
    struct args *args = parser->args;
    const struct geo_query *query = parser->query;
    if (query->destination.data &&
        (query->with_distance || query->with_score || query->with_position))
        args_fail(args, "ERR %s is not compatible with WITHDIST, WITHHASH and WITHCOORD options",
                  is_search ? "GEOSEARCHSTORE" : "STORE option in GEORADIUS");
    bool needs_parts = is_search && !parser->by_polygon;
    if (needs_parts && !parser->from_member && !parser->from_point)
        args_fail(args, "ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for %.*s",
                  SLICE_ARGS(args->words[0]));
    if (needs_parts && !parser->by_radius && !parser->by_box)
        args_fail(args, "ERR exactly one of BYRADIUS and BYBOX can be specified for %.*s",
                  SLICE_ARGS(args->words[0]));
    if (query->takes_any && query->limit == SIZE_MAX)
        args_fail(args, "ERR the ANY argument requires COUNT argument");
}

bool args_geo_query(struct args *args, const struct zset *places, enum geo_dialect dialect,
                    bool may_store, struct geo_query *query) {
    struct parser parser = {args, places, query};
    bool is_search = dialect == DIALECT_SEARCH;
    query->limit = SIZE_MAX;
    if (!is_search) parse_leading_circle(&parser, dialect);
    while (args_more(args)) {
        bool taken = take_common_option(args, query) ||
                     (is_search && take_search_option(&parser)) ||
                     (may_store && take_destination(args, query));
        if (!taken) args_reject(args, ERR_SYNTAX);
    }
    check_combination(&parser, is_search);
    if (query->limit != SIZE_MAX && !query->takes_any && !query->direction) query->direction = 1;
    return !args_error(args);
}
