/* map_lines.h: a map as Redis Cluster's lines, which CLUSTER NODES shows and nodes.conf holds:
 *
 *   id ip:port@bus[,hostname[,name=value...]] flags master ping pong epoch link slots... marks...
 *
 * The file ends with a line of `vars`. What Redis has no place for goes there, since it skips those
 * that it does not know. */
#pragma once
#include "cluster/map/cluster_map.h"
#include "memory/buffer.h"

/* What a line says that the map does not. */
struct line_facts {
    const char *ip, *failure_flag; /* The second is ",fail", ",fail?" or empty. */
    int port;
    int64_t ping_sent_unix_ms, pong_unix_ms;
    bool is_connected, is_for_file;
};

void node_write_line(struct buffer *out, const struct cluster_map *map, const struct node *node,
                     struct line_facts facts); /* Without its ending. */

void map_write_file(struct buffer *out, const struct cluster_map *map);

/* It takes Redis's and Valkey's too. Returns NULL with a message in `error` if it is damaged, and
 * with none if it is blank. */
struct cluster_map *map_read_file(struct slice text, struct buffer *error);
