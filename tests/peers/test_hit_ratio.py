"""At the same memory limit, a cache misses no more often than with Redis."""

import itertools
import random

import pytest

KEYS, READS, BATCH = 100_000, 200_000, 200


def misses(client):
    weights = list(itertools.accumulate(1 / rank**0.9 for rank in range(1, KEYS + 1)))
    wanted = random.Random(1).choices(range(KEYS), cum_weights=weights, k=READS)
    for start in range(0, READS, BATCH):
        batch = wanted[start : start + BATCH]
        values = zip(batch, client("MGET", *batch), strict=True)
        client.pipeline(("SET", key, "v" * 100) for key, value in values if value is None)
    assert client.info("stats")["evicted_keys"] > 0
    return client.info("stats")["keyspace_misses"]


@pytest.mark.parametrize("policy", ["allkeys-lru", "allkeys-lfu"])
def test_a_zipf_load_misses_no_more_often(start, policy):
    limit = {"maxmemory": "4mb", "maxmemory_policy": policy}
    assert misses(start(**limit).connect()) <= misses(start(peer="redis", **limit).connect())
