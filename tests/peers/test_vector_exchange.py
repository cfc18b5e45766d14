"""Vector sets go both ways between Cinnabar and Redis, and each can go on changing the other's."""

import random

import pytest

from support.replication import follow, settle

BOTH_WAYS = pytest.mark.parametrize("peers", [(None, "redis"), ("redis", None)], ids=str)
SETS = {
    "q8": ((), ()),
    "floats": ((), ("NOQUANT", "M", 4)),
    "bits": ((), ("BIN",)),
    "reduced": (("REDUCE", 8), ()),
}
SIZE = 1000


def vector(rng):
    return ["VALUES", 20, *(round(rng.gauss(0, 1), 3) for _ in range(20))]


def changes(seed, names):
    rng = random.Random(seed)
    for key, (before, after) in SETS.items():
        for i in names:
            attributes = ("SETATTR", f'{{"n": {i}}}') * (i % 3 == 0 and key != "bits")
            yield "VADD", key, *before, *vector(rng), f"e{i}", *after, "EF", 50, *attributes
        yield from (("VREM", key, f"e{i}") for i in names[::7])


def each_element(client, command, *options):
    return {
        key: (names, client.pipeline((command, key, name, *options) for name in names))
        for key in SETS
        for names in [client("VRANGE", key, "-", "+")]
    }


def whole(client):
    """Redis reorders links as it loads them."""
    graphs = each_element(client, "VLINKS").values()
    links = [[list(map(sorted, layers)) for layers in graph] for _, graph in graphs]
    return each_element(client, "VEMB", "RAW"), each_element(client, "VGETATTR"), links


def recall(client, key):
    rng, good = random.Random(0), 0
    for _ in range(20):
        search = ("VSIM", key, *vector(rng), "WITHSCORES")
        tenth = float(client(*search, "TRUTH")[-1])
        good += sum(float(score) >= tenth - 1e-6 for score in client(*search)[1::2])
    return good / 200


@BOTH_WAYS
def test_snapshots_and_payloads_keep_the_graph(start, peers):
    source = start(peers[0])
    old = source.connect()
    old.pipeline(changes(1, range(SIZE)))
    old("SAVE")
    payloads, expected = {key: old("DUMP", key) for key in SETS}, whole(old)
    source.stop()

    new = start(peers[1], folder=source.folder).connect()
    assert whole(new) == expected
    assert [new("RESTORE", key, 0, payloads[key], "REPLACE") for key in SETS] == ["OK"] * len(SETS)
    assert whole(new) == expected
    assert set(new.pipeline(changes(2, range(SIZE // 2, SIZE + 200)))) == {0, 1}
    assert min(recall(new, key) for key in SETS) > 0.85


@BOTH_WAYS
def test_a_replica_follows(start, peers):
    master, replica = (start(peer, repl_diskless_sync_delay=0) for peer in peers)
    old, new = master.connect(), replica.connect()
    old.pipeline(changes(1, range(100)))
    settle(master, follow(replica, master))
    first = 100 if peers[0] else 50  # Redis does not send on a VADD of an element that exists.
    old.pipeline(changes(2, range(first, 150)))
    old("VSETATTR", "bits", "e1", "{}")
    old("VADD", "q8", *vector(random.Random(3)), "late", "CAS")
    settle(master, replica)
    assert each_element(new, "VGETATTR") == each_element(old, "VGETATTR")
    ours, theirs = (each_element(client, "VEMB") for client in (new, old))
    for key in SETS:
        for a, b in zip(ours[key][1], theirs[key][1], strict=True):
            assert list(map(float, a)) == pytest.approx(list(map(float, b)), abs=0.04)
