"""Arrays pass between Cinnabar and Redis in payloads, snapshots, logs and replication."""

import random

import pytest

from generators.arrays import HIGHEST, element
from support.logs import rewrite
from support.replication import follow, settle, write_at_random

pytestmark = pytest.mark.parametrize("peers", [(None, "redis"), ("redis", None)], ids=str)


def write(server, seed):
    write_at_random(server, seed, 1500, ["arrays"])
    server.connect().pipeline([("ARSET", "spent", HIGHEST, seed), ("ARSEEK", "spent", HIGHEST + 1)])


def arrays(server):
    client = server.connect()
    keys = client("SCAN", 0, "COUNT", 10**6, "TYPE", "array")[1]
    assert len(keys) > 5
    return {key: (client("ARSCAN", key, 0, HIGHEST), client("ARNEXT", key)) for key in keys}


def test_payloads_are_restored_and_are_the_same(start, peers):
    servers = [start(peer, rdbcompression="no") for peer in peers]
    source, target = (server.connect() for server in servers)
    write(servers[0], 1)
    rng = random.Random(1)
    source("ARSET", "kinds", 0, "-0.0", 2.0**62, f"{2**62}.0", *(element(rng) for _ in range(3000)))
    for key in arrays(servers[0]):
        assert target("RESTORE", key, 0, source("DUMP", key)) == "OK"
        assert target("DUMP", key) == source("DUMP", key)
    assert arrays(servers[1]) == arrays(servers[0])


def test_digests_agree(start, peers):
    clients = [start(peer, enable_debug_command="yes").connect() for peer in peers]
    for client in clients:
        client.pipeline([("ARRING", "k", 3, "a", 1, 2.5, ""), ("ARSET", "k", 5000, "far")])
    assert clients[0]("DEBUG", "DIGEST-VALUE", "k") == clients[1]("DEBUG", "DIGEST-VALUE", "k")


def hand_over(start, server, peer, **settings):
    before = arrays(server)
    server.stop()
    successor = start(peer, folder=server.folder, **settings)
    assert arrays(successor) == before
    return successor


def test_snapshots_open(start, peers):
    first = start(peers[0])
    write(first, 2)
    assert first.connect()("SAVE") == "OK"
    hand_over(start, first, peers[1])


@pytest.mark.parametrize("preamble", ["yes", "no"])
def test_a_log_is_continued_and_handed_back(start, peers, preamble):
    settings = {"appendonly": "yes", "aof_use_rdb_preamble": preamble}
    first = start(peers[0], **settings)
    write(first, 3)
    assert rewrite(first.connect()) == "ok"
    write(first, 4)
    second = hand_over(start, first, peers[1], **settings)
    write(second, 5)
    hand_over(start, second, peers[0], **settings)


def test_a_replica_follows(start, peers):
    master, replica = (start(peer, repl_diskless_sync_delay=0) for peer in peers)
    write(master, 6)
    settle(master, follow(replica, master))
    write(master, 7)
    settle(master, replica)
    assert arrays(replica) == arrays(master)
