"""Replicas that take writes of their own."""

from support.replication import follow, settle, syncs
from support.server import wait_until


def test_a_clash_with_the_masters_key_is_skipped(start, server, client):
    replica = follow(start(replica_read_only="no"), server)
    settle(server, replica)
    local = replica.connect()
    local("SET", "scratch", "text")
    local("CONFIG", "SET", "replica-read-only", "yes")
    client.pipeline([("MULTI",), ("LPUSH", "scratch", 1), ("INCR", "n"), ("EXEC",)])
    client.pipeline([("LPUSH", "scratch", 2), ("INCR", "n")])
    settle(server, replica)
    assert local("MGET", "scratch", "n") == [b"text", b"2"]
    assert (local.info()["unexpected_error_replies"], syncs(server)) == (2, (1, 0))
    assert "LPUSH failed on this writable replica" in replica.log()


def test_its_own_replicas_skip_the_same_clash(start, server, client):
    middle = follow(start(replica_read_only="no"), server)
    settle(server, middle)
    middle.connect()("SET", "scratch", "text")
    last = follow(start(), middle)
    settle(server, last)
    client("LPUSH", "scratch", 1)
    settle(server, last)
    assert last.connect()("GET", "scratch") == b"text"


def test_a_clash_halts_a_replica_that_must_not_diverge(start, server, client):
    settings = {"replica_read_only": "no", "propagation_error_behavior": "panic-on-replicas"}
    replica = follow(start(**settings), server)
    settle(server, replica)
    local = replica.connect()
    local("SET", "scratch", "text")
    client("LPUSH", "scratch", 1)
    wait_until(lambda: local.info()["replication_halted"])


def test_its_own_keys_are_reclaimed_and_its_masters_are_not(start):
    master = start(enable_debug_command="yes")
    replica = follow(start(replica_read_only="no"), master)
    settle(master, replica)
    client, local = master.connect(), replica.connect()
    client("DEBUG", "SET-ACTIVE-EXPIRE", 0)
    local("SET", "taken over", 1, "PX", 1000)
    client.pipeline([("SET", "theirs", 1, "PX", 1), ("SET", "taken over", 2)])
    settle(master, replica)
    local.pipeline([("SET", "lasting", 1, "EX", 9999), ("SET", "kept", 1, "EX", 9999)])
    local("PERSIST", "kept")
    local.pipeline(("SET", key, 1, "PX", 1) for key in range(2000))
    wait_until(lambda: local.info()["slave_expires_tracked_keys"] == 1 and local("DBSIZE") == 4)
    assert sorted(local("KEYS", "*")) == [b"kept", b"lasting", b"taken over"]
