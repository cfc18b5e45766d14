"""MEMORY STATS has Redis's fields, in its order and with its types."""

import pytest


def shape(reply):
    if isinstance(reply.value, tuple):
        pairs = zip(reply.value[::2], reply.value[1::2], strict=True)
        return reply.kind, [(name, shape(value)) for name, value in pairs]
    return reply.kind


@pytest.mark.parametrize("protocol", [2, 3])
def test_memory_stats_has_the_shape_of_redis(start, protocol):
    ours, theirs = (start(peer).connect(protocol) for peer in (None, "redis"))
    for client in ours, theirs:
        client("SET", "k", "v")
        client.send("MEMORY", "STATS")
    assert shape(ours.read_typed()) == shape(theirs.read_typed())
