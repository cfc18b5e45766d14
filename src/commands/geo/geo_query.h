/* geo_query.h: parses GEOSEARCH and the older GEORADIUS commands into one kind of query. */
#pragma once
#include "commands/geo/geo_places.h"
#include "memory/vector.h"

enum geo_dialect { DIALECT_RADIUS, DIALECT_RADIUS_BY_MEMBER, DIALECT_SEARCH };

struct geo_query {
    struct geo_area area;
    VECTOR(struct geo_point) vertices; /* Of a polygon. The caller frees them, even on failure. */
    double unit_m;
    int direction;  /* 1 for the nearest first, -1 for the farthest first, 0 for any order. */
    size_t limit;   /* SIZE_MAX without COUNT. */
    bool takes_any; /* The first matches found will do, rather than the nearest. */
    bool with_distance, with_score, with_position;
    struct slice destination; /* Its data is NULL if the matches go to the client. */
    bool stores_distances;
};

/* Parses the words after the source key, whose set is `places`. GEOSEARCHSTORE comes with the
 * query's destination already set. Only with `may_store` may the words name one. */
bool args_geo_query(struct args *args, const struct zset *places, enum geo_dialect dialect,
                    bool may_store, struct geo_query *query);
