/* series_rdb.h: time series in RedisTimeSeries' layout. It writes version 9, and reads 0 to 9. */
#pragma once
#include "formats/rdb/rdb_codec.h"

extern const struct rdb_codec series_codec;
