/* geo_cover.c: which ranges of scores a search of an area must look through. */
#include "base/macros.h"
#include "types/zset/geo.h"
#include "types/zset/geo_grid.h"

#define MAP_WIDTH_M 40075452.74 /* Of the Web Mercator map. */
#define MARGIN_DEGREES 1e-5     /* About a metre: far more than rounding can move an edge. */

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

struct corners {
    double west, east, south, north;
};

static struct corners corners_of(const struct geo_area *polygon) {
    struct corners box = {INFINITY, -INFINITY, INFINITY, -INFINITY};
    for (size_t i = 0; i < polygon->vertex_count; i++) {
        struct geo_point vertex = polygon->vertices[i];
        box = (struct corners){fmin(box.west, vertex.longitude), fmax(box.east, vertex.longitude),
                               fmin(box.south, vertex.latitude), fmax(box.north, vertex.latitude)};
    }
    return box;
}

static struct bounds polygon_bounds(const struct geo_area *polygon) {
    struct corners box = corners_of(polygon);
    return (struct bounds){
        .rows =
            cells_between(box.south - MARGIN_DEGREES, box.north + MARGIN_DEGREES, GEO_MAX_LATITUDE),
        .columns = {cells_between(box.west - MARGIN_DEGREES, box.east + MARGIN_DEGREES,
                                  GEO_MAX_LONGITUDE)},
        .parts = 1,
    };
}

static struct bounds bounds_of(const struct geo_area *area) {
    if (area->vertices) return polygon_bounds(area);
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

static struct geo_range range_of_square(uint32_t x, uint32_t y, int level) {
    uint64_t code = interleave(x, y);
    return (struct geo_range){(double)(code << 2 * level), (double)((code + 1) << 2 * level)};
}

static void add_squares(struct geo_cover *cover, struct cells columns, struct cells rows,
                        int level) {
    for (uint32_t x = columns.first >> level; x <= columns.last >> level; x++)
        for (uint32_t y = rows.first >> level; y <= rows.last >> level; y++)
            insert_in_order(cover, range_of_square(x, y, level));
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
    double center = geo_is_on_map(area->center) ? geo_score(area->center) : 0;
    while (cover.central + 1 < cover.count && cover.ranges[cover.central].end <= center)
        cover.central++;
    return cover;
}

/* Redis's order: the center's square, and then the eight around it. */

static double outer_radius_m(const struct geo_area *area) {
    if (!area->vertices)
        return area->is_box ? hypot(area->width_m, area->height_m) / 2 : area->radius_m;
    struct corners box = corners_of(area);
    struct geo_point corners[] = {
        {box.west, box.south}, {box.west, box.north}, {box.east, box.south}, {box.east, box.north}};
    double radius_m = 0;
    for (size_t i = 0; i < COUNT_OF(corners); i++)
        radius_m = fmax(radius_m, geo_distance_m(area->center, corners[i]));
    return radius_m;
}

static bool is_at_edge(uint32_t cell, int level) {
    return ((cell >> level) + 1) % (AXIS_CELLS >> level) <= 1;
}

/* Squares are as wide as the area at the equator, and larger near a pole or the map's edge. */
static int usual_level(const struct geo_area *area, uint32_t column, uint32_t row) {
    double latitude = fabs(area->center.latitude), diameter_m = 2 * outer_radius_m(area);
    int level = 0;
    while (level < AXIS_BITS && ldexp(MAP_WIDTH_M, level - AXIS_BITS) < diameter_m) level++;
    level = MIN(level + (latitude > 66) + (latitude > 80), AXIS_BITS - 1);
    return MIN(level + (is_at_edge(column, level) || is_at_edge(row, level)), AXIS_BITS - 1);
}

/* Three squares along one axis, which wraps around. Bit i stands for the one at `middle` - 1 + i,
 * and bit 3 for any other. */
enum { BEYOND = 1 << 3 };

static unsigned squares_met(struct cells cells, uint32_t middle, int level) {
    unsigned met = 0;
    for (uint32_t at = cells.first >> level; at <= cells.last >> level && met < BEYOND; at++)
        met |= 1U << MIN((at - (middle >> level) + 1) % (AXIS_CELLS >> level), 3);
    return met;
}

struct geo_cover geo_cover_as_redis(const struct geo_area *area) {
    static const struct {
        unsigned x, y;
    } order[] = {{1, 1}, {1, 2}, {1, 0}, {2, 1}, {0, 1}, {2, 2}, {0, 2}, {2, 0}, {0, 0}};
    if (!geo_is_on_map(area->center)) return geo_cover(area);
    struct geo_area box = {area->center, true, 0, 2 * area->radius_m, 2 * area->radius_m};
    struct bounds bounds = bounds_of(area->is_box || area->vertices ? area : &box);
    uint32_t column = cell_at(area->center.longitude, GEO_MAX_LONGITUDE);
    uint32_t row = cell_at(area->center.latitude, GEO_MAX_LATITUDE);
    int level = usual_level(area, column, row);
    unsigned columns, rows;
    for (;; level++) {
        rows = squares_met(bounds.rows, row, level);
        columns = 0;
        for (size_t i = 0; i < bounds.parts; i++)
            columns |= squares_met(bounds.columns[i], column, level);
        if ((columns | rows) < BEYOND) break;
    }
    struct geo_cover cover = {0};
    uint32_t side = AXIS_CELLS >> level;
    for (size_t i = 0; i < COUNT_OF(order); i++)
        if (columns >> order[i].x & rows >> order[i].y & 1)
            cover.ranges[cover.count++] =
                range_of_square(((column >> level) + order[i].x - 1) % side,
                                ((row >> level) + order[i].y - 1) % side, level);
    cover.ranges[cover.count++] = (struct geo_range){0x1p52, 0x1p54}; /* The last column and row. */
    return cover;
}
