#include "types/zset/geo.h"

#include "base/macros.h"
#include "types/zset/geo_grid.h"

/* The grid */

static double middle_of(uint32_t cell, double limit) {
    double low = -limit + (double)cell / AXIS_CELLS * (2 * limit);
    double high = -limit + (cell + 1.0) / AXIS_CELLS * (2 * limit);
    return MIN((low + high) / 2, limit);
}

static uint64_t code_of(struct geo_point point, double max_latitude) {
    return interleave(cell_at(point.longitude, GEO_MAX_LONGITUDE),
                      cell_at(point.latitude, max_latitude));
}

bool geo_is_on_map(struct geo_point point) {
    return fabs(point.longitude) <= GEO_MAX_LONGITUDE && fabs(point.latitude) <= GEO_MAX_LATITUDE;
}

double geo_score(struct geo_point point) { return (double)code_of(point, GEO_MAX_LATITUDE); }

struct geo_point geo_position(double score) {
    uint64_t code = fabs(score) < 0x1p63 ? (uint64_t)(int64_t)score : 0;
    return (struct geo_point){middle_of(from_even_bits(code >> 1), GEO_MAX_LONGITUDE),
                              middle_of(from_even_bits(code), GEO_MAX_LATITUDE)};
}

void geo_format_hash(struct geo_point point, char text[GEO_HASH_LENGTH]) {
    static const char alphabet[] = "0123456789bcdefghjkmnpqrstuvwxyz";
    uint64_t code = code_of(point, 90);
    for (int i = 0; i < GEO_HASH_LENGTH - 1; i++)
        text[i] = alphabet[code >> (2 * AXIS_BITS - 5 * (i + 1)) & 31];
    text[GEO_HASH_LENGTH - 1] = '0'; /* Too few bits are left for another letter. */
}

/* Distances */

static double north_south_m(struct geo_point from, struct geo_point to) {
    return EARTH_RADIUS_M * fabs(radians(to.latitude) - radians(from.latitude));
}

/* The haversine formula. */
double geo_distance_m(struct geo_point from, struct geo_point to) {
    double across = sin((radians(to.longitude) - radians(from.longitude)) / 2);
    if (across == 0) return north_south_m(from, to);
    double start = radians(from.latitude), end = radians(to.latitude), up = sin((end - start) / 2);
    double haversine = up * up + cos(start) * cos(end) * across * across;
    return 2 * EARTH_RADIUS_M * asin(sqrt(MIN(haversine, 1)));
}

/* Areas */

struct geo_area geo_polygon(const struct geo_point *vertices, size_t count) {
    double x = 0, y = 0, z = 0;
    for (const struct geo_point *vertex = vertices; vertex < vertices + count; vertex++) {
        double longitude = radians(vertex->longitude), latitude = radians(vertex->latitude);
        x += cos(latitude) * cos(longitude);
        y += cos(latitude) * sin(longitude);
        z += sin(latitude);
    }
    struct geo_point center = {atan2(y, x) / RADIANS_PER_DEGREE,
                               atan2(z, sqrt(x * x + y * y)) / RADIANS_PER_DEGREE};
    return (struct geo_area){center, .vertices = vertices, .vertex_count = count};
}

/* Counts the edges that a line eastward from the point would cross. */
static bool polygon_contains(const struct geo_area *area, struct geo_point point) {
    bool is_inside = false;
    struct geo_point to = area->vertices[area->vertex_count - 1];
    for (size_t i = 0; i < area->vertex_count; to = area->vertices[i++]) {
        struct geo_point from = area->vertices[i];
        if ((from.latitude > point.latitude) == (to.latitude > point.latitude)) continue;
        double east = (to.longitude - from.longitude) * (point.latitude - from.latitude) /
                      (to.latitude - from.latitude);
        is_inside ^= point.longitude < from.longitude + east;
    }
    return is_inside;
}

bool geo_contains(const struct geo_area *area, struct geo_point point, double *distance_m) {
    if (area->vertices && !polygon_contains(area, point)) return false;
    if (area->is_box) {
        struct geo_point abreast = {area->center.longitude, point.latitude};
        if (north_south_m(area->center, point) > area->height_m / 2 ||
            geo_distance_m(point, abreast) > area->width_m / 2)
            return false;
    }
    *distance_m = geo_distance_m(area->center, point);
    return area->is_box || area->vertices || *distance_m <= area->radius_m;
}
