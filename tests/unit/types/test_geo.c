#include <math.h>

#include "base/macros.h"
#include "check.h"
#include "types/zset/geo.h"

static double between(struct rng *rng, double low, double high) {
    return low + (high - low) * (double)(rng_next(rng) >> 11) * 0x1p-53;
}

/* From a decimetre to well over the Earth's circumference, each magnitude as likely. */
static double any_size_m(struct rng *rng) {
    uint64_t kind = rng_below(rng, 40);
    return kind == 0 ? 0 : kind == 1 ? INFINITY : pow(10, between(rng, -1, 8));
}

/* Half of them crowd an end of the axis or lie on it. */
static double any_degrees(struct rng *rng, double limit) {
    if (rng_below(rng, 2)) return between(rng, -limit, limit);
    double degrees = limit - (rng_below(rng, 8) ? pow(10, between(rng, -7, 1)) : 0);
    return rng_below(rng, 2) ? degrees : -degrees;
}

static struct geo_point any_point(struct rng *rng) {
    double longitude = any_degrees(rng, GEO_MAX_LONGITUDE);
    return (struct geo_point){longitude, any_degrees(rng, GEO_MAX_LATITUDE)};
}

static double nudged(struct rng *rng, double degrees) {
    return degrees + between(rng, -1, 1) * pow(10, between(rng, -6, 2.5));
}

static struct geo_point point_near(struct rng *rng, struct geo_point center) {
    double longitude = remainder(nudged(rng, center.longitude), 360),
           latitude = nudged(rng, center.latitude);
    return (struct geo_point){longitude, fmax(-GEO_MAX_LATITUDE, fmin(latitude, GEO_MAX_LATITUDE))};
}

static bool covers(const struct geo_cover *cover, double score) {
    for (size_t i = 0; i < cover->count; i++)
        if (cover->ranges[i].first <= score && score < cover->ranges[i].end) return true;
    return false;
}

static void test_cover_holds_every_point_of_an_area(void **state) {
    struct rng rng = seeded_rng();
    size_t inside = 0;
    for (int round = 0; round < 3000; round++) {
        struct geo_area area = {any_point(&rng), round % 2, any_size_m(&rng), any_size_m(&rng),
                                any_size_m(&rng)};
        struct geo_cover cover = geo_cover(&area);
        struct geo_cover loose = geo_cover_as_redis(&area);
        struct geo_range central = cover.ranges[cover.central];
        CHECK(central.first <= geo_score(area.center) && geo_score(area.center) < central.end);
        for (size_t i = 1; i < cover.count; i++)
            CHECK(cover.ranges[i - 1].end < cover.ranges[i].first);
        for (int i = 0; i < 200; i++) {
            double distance_m,
                score = geo_score(i % 4 ? point_near(&rng, area.center) : any_point(&rng));
            if (!geo_contains(&area, geo_position(score), &distance_m)) continue;
            CHECK(covers(&cover, score) && covers(&loose, score));
            inside++;
        }
    }
    CHECK(inside > 50000);
}

/* The smallest area that holds a point has it on its very edge. */
static void test_cover_reaches_the_edge(void **state) {
    struct rng rng = seeded_rng();
    for (int round = 0; round < 100000; round++) {
        struct geo_point center = any_point(&rng);
        double distance_m,
            score = geo_score(round % 3 ? point_near(&rng, center) : any_point(&rng));
        struct geo_point point = geo_position(score), corner = {center.longitude, point.latitude};
        struct geo_area area = {center, round % 2, geo_distance_m(center, point),
                                2 * geo_distance_m(point, corner),
                                2 * geo_distance_m(center, corner)};
        struct geo_cover cover = geo_cover(&area);
        CHECK(geo_contains(&area, point, &distance_m) && covers(&cover, score));
    }
}

static void test_cover_is_in_proportion_to_the_area(void **state) {
    struct rng rng = seeded_rng();
    for (int round = 0; round < 10000; round++) {
        struct geo_area area = {any_point(&rng), .radius_m = pow(10, between(&rng, 1, 5))};
        struct geo_cover cover = geo_cover(&area);
        double cells = 0, cell_m2 = 0.596 * 0.282 * cos(area.center.latitude * M_PI / 180);
        for (size_t i = 0; i < cover.count; i++)
            cells += cover.ranges[i].end - cover.ranges[i].first;
        CHECK(cells * cell_m2 < 16 * M_PI * area.radius_m * area.radius_m);
    }
}

static void test_a_score_keeps_its_position(void **state) {
    struct rng rng = seeded_rng();
    for (int round = 0; round < 10000; round++) {
        struct geo_point point = any_point(&rng);
        double score = geo_score(point);
        CHECK(geo_distance_m(point, geo_position(score)) < 0.5);
        CHECK(geo_score(geo_position(score)) == score);
    }
    double odd[] = {-1, 0.5, 1e19, -1e300, INFINITY, -INFINITY};
    for (size_t i = 0; i < COUNT_OF(odd); i++) CHECK(geo_is_on_map(geo_position(odd[i])));
}

/* As Redis gives them on x86-64. A fused multiply-add changes the last digits. */
static void test_positions_are_the_same_on_every_processor(void **state) {
    static const struct {
        double score;
        struct geo_point point;
    } places[] = {
        {3479099956230698, {13.361389338970184, 38.1155563954963}},
        {3479447370796909, {15.087267458438873, 37.50266842333162}},
        {1367952638197536, {-122.27652043104172, 37.80518485897756}},
        {3252046221964352, {151.2092998623848, -33.86880091934156}},
        {3663832779122514, {2.35219806432724, 48.8565995303493}},
        {1008484280450656, {-43.17289799451828, -22.906801071586663}},
        {4171231230197045, {139.691701233387, 35.68950126697937}},
    };
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        struct geo_point point = geo_position(places[i].score);
        CHECK(point.longitude == places[i].point.longitude);
        CHECK(point.latitude == places[i].point.latitude);
    }
}

RUN_TESTS(TEST(test_positions_are_the_same_on_every_processor),
          TEST(test_cover_holds_every_point_of_an_area), TEST(test_cover_reaches_the_edge),
          TEST(test_cover_is_in_proportion_to_the_area), TEST(test_a_score_keeps_its_position))
