/* geo_places.h: how the GEO commands read and write positions and distances. */
#pragma once
#include "engine/registry/command.h"
#include "types/zset/geo.h"
#include "types/zset/zset.h"

#define UNIT_SYNTAX "M | KM | FT | MI"

struct geo_point
args_point(struct args *args);         /* A longitude and a latitude that are on the map. */
double args_unit_m(struct args *args); /* The length of the unit that the word names. */

bool find_place(const struct zset *zset, struct slice member, struct geo_point *point);

enum status reply_point(struct reply *reply, struct geo_point point);
enum status reply_distance(struct reply *reply, double distance);
