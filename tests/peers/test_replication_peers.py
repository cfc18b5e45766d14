"""Cinnabar as the master and as the replica of Redis 7.0, Redis 8.8 and Valkey 9.1."""

import pytest

import generators
from support.dataset import contents, fill
from support.replication import HOST, follow, info, settle, syncs, write_at_random
from support.server import in_parallel, wait_until

# The other families have options or commands that only Redis 8 knows.
COMMON = ["keys", "lists", "sets", "hashes", "geo", "sort", "transactions", "scripts"]
PEERS = ["redis7", "redis", "valkey"]


@pytest.fixture
def start_peer(start, tmp_path):
    def start_named(name, **settings):
        settings["repl_diskless_sync_delay"] = 0
        if name != "redis7":
            return start(name, **settings)
        binary = tmp_path / "redis-server"  # Debian's one program goes by the name it is given.
        binary.symlink_to("/usr/bin/redis-check-rdb")
        return start(binary=binary, **settings)

    return start_named


# Each server builds its own graph for a vector set: see test_vector_exchange.py.
ALL_FAMILIES = generators.families().keys() - {"vector_sets"}


def replicated(server):
    """Less the counts of consumers and of deliveries. Redis tells no replica of a consumer that
    claimed nothing, nor that one has read its history."""
    data = contents(server)
    for key, value in data.items():
        if key != "libraries" and value[0] == "stream":
            groups = value[2][2]
            for name, (last_id, _, owners) in groups.items():
                groups[name] = last_id, [owner[:2] for owner in owners]
    return data


def exercise(master, replica, families, timed_fields):
    fill(master.connect(), timed_fields=timed_fields, extensions=False)
    settle(master, follow(replica, master))
    assert contents(replica) == contents(master)
    for seed in range(2):
        write_at_random(master, seed, 1500, families or ALL_FAMILIES)
        settle(master, replica)
        assert replicated(replica) == replicated(master)
    client = master.connect()
    assert client("CLIENT", "KILL", "TYPE", "replica") == 1
    assert client.pipeline([("SET", "last", 1), ("WAIT", 1, 0)]) == ["OK", 1]
    assert syncs(master) == (1, 1)


@pytest.mark.parametrize("diskless", ["yes", "no"])
@pytest.mark.parametrize("peer", PEERS)
def test_as_a_replica(start_peer, server, peer, diskless):
    master = start_peer(peer, repl_diskless_sync=diskless)
    exercise(master, server, None, timed_fields=peer != "redis7")


@pytest.mark.parametrize("peer", PEERS)
def test_as_a_master(start_peer, server, peer):
    is_current = peer == "redis"
    exercise(server, start_peer(peer), None if is_current else COMMON, timed_fields=is_current)


def test_a_loaded_redis_is_migrated_under_writes_and_can_be_gone_back_to(start_peer, server):
    old = start_peer("redis")
    client = old.connect()
    client("EVAL", "for i = 1, 50000 do redis.call('set', 'key:' .. i, i) end", 0)

    def write():
        writer, confirmed = old.connect(), 0
        while isinstance(reply := writer("INCR", "count"), int):
            confirmed = reply
            writer("SET", f"key:{reply}", "changed")
        return confirmed

    def migrate():
        fill(client, extensions=False)
        follow(server, old)
        wait_until(lambda: "state=online" in client.info().get("slave0", ""))
        assert client("FAILOVER", "TO", HOST, server.port) == "OK"

    confirmed, _ = in_parallel(write, migrate)
    wait_until(lambda: info(server)["role"] == "master")
    assert int(server.connect()("GET", "count")) == confirmed
    settle(server, old)
    assert syncs(server) == (0, 1)
    names = [f"key:{i}" for i in range(1, max(confirmed, 50_000) + 1)]
    assert server.connect()("MGET", *names) == client("MGET", *names)
    server.connect()("DEL", *names)
    settle(server, old)
    assert contents(server) == contents(old)
