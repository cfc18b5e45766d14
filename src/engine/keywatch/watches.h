/* watches.h: WATCH, which notices any change to some keys.
 * Threads: a client's own calls are for its worker. The store's come from any writer. */
#pragma once
#include "engine/client/client.h"
#include "store/changelog/change_hooks.h"

void watches_add(struct client *client, struct slice key); /* With its shard or the token. */
void watches_clear(struct client *client);

void watches_add_shards(const struct client *client, struct shard_set *shards);
bool watches_are_intact(struct client *client); /* With those shards held. */

bool watches_any_in_shard(unsigned shard); /* With that shard held. */
void watches_key_changed(struct db *db, struct key key, bool expired);
void watches_databases_changing(struct db *db, struct database_change change);
