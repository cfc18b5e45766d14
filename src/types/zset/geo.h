/* geo.h: places on a spherical Earth, kept as the scores of a sorted set.
 *
 * The map is a grid of 2^26 by 2^26 cells. A place's score interleaves the bits of its column and
 * its row, so every square of the quadtree over that grid is one range of scores. Longitude 180 and
 * the top latitude lie in one more column and one more row.
 * Contract: scores, positions and distances equal Redis's to the last bit.
 * Threads:  these are pure functions. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#define GEO_MAX_LONGITUDE 180.0
#define GEO_MAX_LATITUDE 85.05112878 /* Where the Web Mercator map ends. */

enum { GEO_HASH_LENGTH = 11, GEO_MAX_RANGES = 16 };

struct geo_point {
    double longitude, latitude; /* In degrees. */
};

bool geo_is_on_map(struct geo_point point);
double geo_score(struct geo_point point);    /* The point must be on the map. */
struct geo_point geo_position(double score); /* Its cell's middle. Any score gives some point. */
void geo_format_hash(struct geo_point point, char text[GEO_HASH_LENGTH]); /* A standard geohash. */
double geo_distance_m(struct geo_point from, struct geo_point to);

/* A circle, a polygon, or a box whose width is measured at each point's latitude. Any size may be
 * infinity or zero. */
struct geo_area {
    struct geo_point center;
    bool is_box;
    double radius_m, width_m, height_m;
    const struct geo_point *vertices; /* NULL unless it is a polygon. */
    size_t vertex_count;
};

/* Its edges are straight in degrees, and never cross the date line. Where they cross each other,
 * the even-odd rule applies. Its center is the mean direction of the vertices, which it borrows. */
struct geo_area geo_polygon(const struct geo_point *vertices, size_t count);

/* Whether the point is in the area. If so, it also gives its distance from the center. */
bool geo_contains(const struct geo_area *area, struct geo_point point, double *distance_m);

/* Separate ranges of scores that hold every position in an area, and some around it. */
struct geo_cover {
    size_t count;
    size_t central; /* The range with the center, and so the best place to start looking. */
    struct geo_range {
        double first, end; /* The end is excluded. */
    } ranges[GEO_MAX_RANGES];
};
struct geo_cover geo_cover(const struct geo_area *area); /* Its ranges ascend. */

/* A looser one, in the order in which Redis meets places. That decides which of them ANY takes, and
 * a master leaves that to its replicas. */
struct geo_cover geo_cover_as_redis(const struct geo_area *area);
