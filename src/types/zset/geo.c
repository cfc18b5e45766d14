#include "types/zset/geo.h"

#include <math.h>
#include <stdint.h>

#include "base/macros.h"

#define EARTH_RADIUS_M 6372797.560856
#define RADIANS_PER_DEGREE (M_PI / 180)
#define MARGIN_DEGREES 1e-5 /* About a metre: far more than rounding can move an edge. */

enum { AXIS_BITS = 26, AXIS_CELLS = 1 << AXIS_BITS };

/* The grid */

/* An axis runs from -limit to limit. */
static uint32_t cell_at(double degrees, double limit) {
    return (uint32_t)((degrees + limit) / (2 * limit) * AXIS_CELLS);
}

static double middle_of(uint32_t cell, double limit) {
    double low = -limit + (double)cell / AXIS_CELLS * (2 * limit);
    double high = -limit + (cell + 1.0) / AXIS_CELLS * (2 * limit);
    return MIN((low + high) / 2, limit);
}

/* Mask i keeps every other group of 2^i bits. */
static const uint64_t alternating[] = {0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f,
                                       0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0x00000000ffffffff};

static uint64_t to_even_bits(uint64_t bits) {
    for (int i = 4; i >= 0; i--) bits = (bits | bits << (1 << i)) & alternating[i];
    return bits;
}

static uint32_t from_even_bits(uint64_t bits) {
    bits &= alternating[0];
    for (int i = 0; i <= 4; i++) bits = (bits | bits >> (1 << i)) & alternating[i + 1];
    return (uint32_t)bits;
}

static uint64_t interleave(uint32_t column, uint32_t row) {
    return to_even_bits(column) << 1 | to_even_bits(row);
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

static double radians(double degrees) { return degrees * RADIANS_PER_DEGREE; }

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

bool geo_contains(const struct geo_area *area, struct geo_point point, double *distance_m) {
    if (area->is_box) {
        struct geo_point abreast = {area->center.longitude, point.latitude};
        if (north_south_m(area->center, point) > area->height_m / 2 ||
            geo_distance_m(point, abreast) > area->width_m / 2)
            return false;
    }
    *distance_m = geo_distance_m(area->center, point);
    return area->is_box || *distance_m <= area->radius_m;
}

/* Covering an area */

static double latitude_reach(const struct geo_area *area) {
    double reach_m = area->is_box ? area->height_m / 2 : area->radius_m;
    return reach_m / EARTH_RADIUS_M / RADIANS_PER_DEGREE + MARGIN_DEGREES;
}

/* The longitude that an arc spans at a latitude: infinite if it would go over the pole. */
static double longitude_spanned(double arc_m, double latitude) {
    double angle = arc_m / EARTH_RADIUS_M;
    if (angle + radians(fabs(latitude)) >= M_PI / 2) return INFINITY;
    return asin(fmin(sin(angle) / cos(radians(latitude)), 1)) / RADIANS_PER_DEGREE;
}

static double longitude_reach(const struct geo_area *area) {
    if (!area->is_box)
        return longitude_spanned(area->radius_m, area->center.latitude) + MARGIN_DEGREES;
    /* A box is widest in degrees at the edge nearest to a pole. */
    double edge = fmin(fabs(area->center.latitude) + latitude_reach(area), GEO_MAX_LATITUDE);
    return 2 * longitude_spanned(area->width_m / 4, edge) + MARGIN_DEGREES;
}

struct cells {
    uint32_t first, last;
};

static struct cells cells_between(double low, double high, double limit) {
    return (struct cells){cell_at(fmax(low, -limit), limit), cell_at(fmin(high, limit), limit)};
}

/* The cells around an area. The date line can cut their columns in two. */
struct bounds {
    struct cells rows, columns[2];
    size_t parts;
};

static struct bounds bounds_of(const struct geo_area *area) {
    double height = latitude_reach(area), width = longitude_reach(area);
    double west = area->center.longitude - width, east = area->center.longitude + width;
    struct bounds bounds = {
        .rows = cells_between(area->center.latitude - height, area->center.latitude + height,
                              GEO_MAX_LATITUDE),
        .columns = {cells_between(west, east, GEO_MAX_LONGITUDE)},
        .parts = 1,
    };
    double turn = west < -GEO_MAX_LONGITUDE ? 360 : east > GEO_MAX_LONGITUDE ? -360 : 0;
    if (turn != 0 && isfinite(width))
        bounds.columns[bounds.parts++] = cells_between(west + turn, east + turn, GEO_MAX_LONGITUDE);
    return bounds;
}

/* A square of level n has a side of 2^n cells. */
static uint64_t squares_along(struct cells cells, int level) {
    return (cells.last >> level) - (cells.first >> level) + 1;
}

static uint64_t squares_over(const struct bounds *bounds, int level) {
    uint64_t across = 0;
    for (size_t i = 0; i < bounds->parts; i++) across += squares_along(bounds->columns[i], level);
    return across * squares_along(bounds->rows, level);
}

static void insert_in_order(struct geo_cover *cover, struct geo_range range) {
    size_t at = cover->count++;
    for (; at > 0 && cover->ranges[at - 1].first > range.first; at--)
        cover->ranges[at] = cover->ranges[at - 1];
    cover->ranges[at] = range;
}

static void add_squares(struct geo_cover *cover, struct cells columns, struct cells rows,
                        int level) {
    for (uint32_t x = columns.first >> level; x <= columns.last >> level; x++) {
        for (uint32_t y = rows.first >> level; y <= rows.last >> level; y++) {
            uint64_t code = interleave(x, y);
            insert_in_order(cover, (struct geo_range){(double)(code << 2 * level),
                                                      (double)((code + 1) << 2 * level)});
        }
    }
}

static void join_neighbours(struct geo_cover *cover) {
    size_t last = 0;
    for (size_t i = 1; i < cover->count; i++) {
        if (cover->ranges[i].first > cover->ranges[last].end)
            cover->ranges[++last].first = cover->ranges[i].first;
        cover->ranges[last].end = cover->ranges[i].end;
    }
    cover->count = last + 1;
}

struct geo_cover geo_cover(const struct geo_area *area) {
    struct bounds bounds = bounds_of(area);
    int level = 0;
    while (squares_over(&bounds, level) > GEO_MAX_RANGES) level++;
    struct geo_cover cover = {0};
    for (size_t i = 0; i < bounds.parts; i++)
        add_squares(&cover, bounds.columns[i], bounds.rows, level);
    join_neighbours(&cover);
    double center = geo_score(area->center);
    while (cover.central + 1 < cover.count && cover.ranges[cover.central].end <= center)
        cover.central++;
    return cover;
}
