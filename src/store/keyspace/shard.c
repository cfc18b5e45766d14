#include "store/keyspace/shard.h"

struct shard shards[SHARD_COUNT];
