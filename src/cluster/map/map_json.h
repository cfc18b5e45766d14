/* map_json.h: a map's head and records as etcd holds them, each a JSON object.
 *
 *   cluster           the head, with the format's version
 *   nodes/ID          shards/ID          migrations/ID          tombstones/ID          leases/ID
 *
 * Contract: unknown keys and fields are ignored. A change that an older reader must not miss takes
 * a new version of the format. */
#pragma once
#include "cluster/map/cluster_map.h"
#include "memory/buffer.h"

enum { MAP_FORMAT = 1 };
#define HEAD_KEY "cluster"

const char *record_folder(enum record_kind kind); /* With its slash. */

/* Equal heads give equal bytes. */
void head_to_json(const struct head *head, struct buffer *out);
void record_to_json(enum record_kind kind, const void *record, struct buffer *out);

/* Sets what a key names, or removes it if the value's data is NULL. Returns NULL, or why not. */
const char *map_take_json(struct cluster_map *map, struct slice key, struct slice value);
