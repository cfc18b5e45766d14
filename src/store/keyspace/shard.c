#include "store/keyspace/shard.h"

bool keys_have_slots;
struct shard shards[SHARD_COUNT];
