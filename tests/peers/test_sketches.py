"""A HyperLogLog moves between Cinnabar and Redis with GET and SET, and goes on working."""

import pytest


@pytest.mark.parametrize("peers", [(None, "redis"), ("redis", None)], ids=["out", "in"])
def test_sketches_move(start, peers):
    source, target = (start(peer).connect() for peer in peers)
    for size in (0, 1, 100, 1500, 3000, 100_000):
        source("PFADD", size, *range(size))
        target("SET", size, source("GET", size))
        for command in (
            ["PFCOUNT", size],
            ["PFADD", size, *range(size // 2, size + 200)],
            ["PFCOUNT", size, 0],
            ["PFMERGE", "all", size],
            ["PFCOUNT", "all"],
            ["MGET", size, "all"],
        ):
            assert source(*command) == target(*command), (size, command[0])
