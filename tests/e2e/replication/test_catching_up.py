"""A replica that is behind applies writes on several workers, and still shows only a prefix."""

import os
import random

import pytest

from support.dataset import contents
from support.replication import follow, settle
from support.server import frozen, in_parallel, wait_until
from support.writes import LARGE, LOW_LIMITS, WRITES, filling, instance, templates

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="helpers need a CPU")
KEYS = [f"k{i}" for i in range(64)]


def parallel_writes(replica):
    return replica.connect().info("stats")["replica_parallel_writes"]


def test_readers_see_a_prefix(start):
    master = start()
    replica = follow(start(), master)
    settle(master, replica)
    writer, reader, counter = master.connect(), replica.connect(), replica.connect()
    rounds = 500

    def read_prefixes(last):
        while True:
            counts = [int(count or 0) for count in reader("MGET", *KEYS)]
            assert counts == sorted(counts, reverse=True)
            assert counts[0] - counts[-1] <= 1
            if counts[-1] == last:
                return

    def count_keys(last):
        while counter("GET", KEYS[-1]) != b"%d" % last:
            assert counter("DBSIZE") <= len(KEYS) + 1

    def has_used_several_workers():
        with frozen(replica.process):
            for _ in range(rounds):
                comings = [command for key in "abc" for command in [("SET", key, 1), ("DEL", key)]]
                last = writer.pipeline([*comings, *(("INCR", key) for key in KEYS)])[-1]
        in_parallel(lambda: read_prefixes(last), lambda: count_keys(last))
        return parallel_writes(replica)

    wait_until(has_used_several_workers)


def test_its_data_log_and_own_replica_end_up_as_the_master(start):
    master, rng = start(**LOW_LIMITS), random.Random(1)
    replica = follow(start(appendonly="yes", **LOW_LIMITS), master)
    settle(master, replica)
    last = follow(start(), replica)
    settle(master, replica, last)
    writer, plain = (
        master.connect(),
        {"SET", "APPEND", "LPUSH", "RPUSH", "HSET", "HDEL", "SADD", "SREM", "ZADD", "ZREM"},
    )
    kinds = ["string", "list", "hash", "set", "zset"]
    for kind in kinds:
        writer.pipeline(
            command for key in KEYS for command in filling(kind, kind + key, LARGE // 4)
        )
    every = [(kind, each) for kind in kinds for each in templates(WRITES[kind])]
    usual = [(kind, each) for kind, each in every if each[0] in plain]

    def has_used_several_workers():
        with frozen(replica.process):
            for _ in range(10):
                chosen = rng.choices(usual, k=2000) + rng.choices(every, k=3)
                writer.pipeline(
                    instance(rng, each, kind + rng.choice(KEYS), kind + rng.choice(KEYS))
                    for kind, each in chosen
                    if each[0] != "BRPOP"
                )
        replica.connect()("BGSAVE")
        settle(master, replica, last)
        return parallel_writes(replica)

    wait_until(has_used_several_workers)
    expected = contents(master)
    assert contents(replica) == contents(last) == expected
    replica.stop()
    replica.settings.pop("replicaof", None)
    assert contents(replica.start()) == expected


def test_a_write_that_fails_among_many_halts_the_replica(start):
    master = start()
    replica = follow(start(enable_debug_command="yes"), master)
    settle(master, replica)
    client = replica.connect()
    assert client("DEBUG", "POPULATE", 1) == "OK"
    with frozen(replica.process):
        master.connect().pipeline([("INCR", key) for key in [*KEYS, "key:0"]] * 100)
    wait_until(lambda: client.info("replication").get("replication_halted"))
    assert "cannot apply the master's INCR: ERR value is not an integer" in replica.log()
