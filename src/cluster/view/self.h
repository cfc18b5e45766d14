/* self.h: what this node says of itself, which follows from its settings.
 * Threads: hold the token, unless a call says otherwise. */
#pragma once
#include "cluster/map/cluster_map.h"
#include "engine/admission/routes.h"

/* Brings a description up to date, and returns whether that changed it. The address stays as it is,
 * unless one is announced. */
bool self_describe(struct description *description);

/* Notes the address that a peer or etcd was reached from, if this node listens there and announces
 * no other. */
void self_learn_ip(struct description *description, struct slice ip);
bool self_announces_ip(void);

/* For any thread. */
bool self_is_outdated(const struct description *description); /* By other modules' settings. */
const char *group_name(void); /* NULL unless this server is in a group, and so in no cluster. */
int64_t node_timeout_ms(void);
int64_t forgetting_seconds(void); /* How long a forgotten node has a tombstone. */

/* How clients are to reach a node, by `cluster-preferred-endpoint-type`. Any thread may ask. */
enum endpoint_type { BY_IP, BY_HOSTNAME, BY_UNKNOWN_ENDPOINT };
enum endpoint_type preferred_endpoint_type(void);
struct doorway doorway_of(const struct description *description, enum endpoint_type type);

/* Before the settings change: is called, with every shard held, after any that routes depend on. */
void self_set_listener(void (*on_change)(void));
bool requires_full_coverage(void);
