/* nodes_file.h: nodes.conf, from which a node knows at start who it is and what it served.
 * Threads: any. */
#pragma once
#include "cluster/map/cluster_map.h"
#include "memory/buffer.h"

/* Claims the file for this process. Returns NULL, with no error, if there is none yet. */
struct cluster_map *nodes_file_load(struct buffer *error);

/* Saves whatever `latest` gives once it has its turn. Returns 0 or an errno, which it logs. */
int nodes_file_save(const struct cluster_map *(*latest)(void));

const char *nodes_file_name(void);
bool nodes_file_is_best_effort(void); /* Whether a command succeeds although saving has failed. */

/* Whether a change succeeds, given how saving it went. If not, it appends why. */
bool nodes_file_excuses(int failure, struct buffer *error);
