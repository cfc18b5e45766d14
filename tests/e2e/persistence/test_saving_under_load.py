"""What goes on during a background save, which these tests hold at the disk."""

import os
import random
import shutil

import pytest

from support.dataset import FAR, contents
from support.faults import SaverGate
from support.resp import Error
from support.server import wait_until

MB = 1 << 20
SEED = int(os.environ.get("SEED", "1"))
SIZE = 6000  # Elements, which with their padding make each value several steps of the saver's.


@pytest.fixture
def gate(tmp_path):
    return SaverGate(tmp_path)


@pytest.fixture
def server(start, gate):
    return start(environment=gate.environment, rdbcompression="no")


def is_saving(client):
    return client.info("persistence")["rdb_bgsave_in_progress"]


def begin_held_save(client, gate):
    gate.close()
    assert client("BGSAVE") == "Background saving started"


def finish_save(client, gate):
    gate.open()
    wait_until(lambda: not is_saving(client))
    assert client.info("persistence")["rdb_last_bgsave_status"] == "ok"


def run(client, commands):
    commands = list(commands)
    for start in range(0, len(commands), 500):
        replies = client.pipeline(commands[start : start + 500])
        assert not [reply for reply in replies if isinstance(reply, Error)]


def used(client):
    return client.info("memory")["used_memory"]


def name(number):
    return f"{number:06}" + "n" * 100


CREATORS = {
    "string": lambda key: [["SET", key, bytes(range(256)) * 4000]],
    "list": lambda key: [["RPUSH", key, *(word for i in range(SIZE) for word in (name(i), i))]],
    "set": lambda key: [["SADD", key, *map(name, range(SIZE))]],
    "zset": lambda key: [["ZADD", key, *(w for i in range(SIZE) for w in (i // 3, name(i)))]],
    "hash": lambda key: [["HSET", key, *(w for i in range(SIZE) for w in (name(i), i))]],
    "bloom": lambda key: [["BF.RESERVE", key, 0.001, 400_000], ["BF.MADD", key, *range(SIZE)]],
    "stream": lambda key: [
        *(["XADD", key, f"{i + 1}-0", "field", name(i)] for i in range(SIZE)),
        ["XGROUP", "CREATE", key, "group", 0],
        ["XREADGROUP", "GROUP", "group", "first", "COUNT", SIZE // 2, "STREAMS", key, ">"],
    ],
}


def edits(kind, key, rng):
    number, few = rng.randrange(2 * SIZE), rng.randint(1, 9)
    member, rank, entry = name(number), rng.randrange(SIZE // 2), f"{number // 2 + 1}-0"
    return {
        "string": [
            ["SETRANGE", key, number * 90, "r" * few**4],
            ["SETBIT", key, number * 700, few % 2],
            ["BITFIELD", key, "INCRBY", "u32", 4096 * 8 * (rank % 200 + 1) - 12, number],
            ["APPEND", key, "a" * few**4],
        ],
        "list": [
            [rng.choice(["LPUSH", "RPUSH"]), key, member, number],
            [rng.choice(["LPOP", "RPOP"]), key, few],
            ["LSET", key, rank, member],
            ["LINSERT", key, "BEFORE", member, number],
            ["LREM", key, 1, member],
            ["LTRIM", key, few, -few],
            ["LMOVE", key, key, "LEFT", "RIGHT"],
        ],
        "set": [["SADD", key, member], ["SREM", key, member], ["SPOP", key, few]],
        "zset": [
            ["ZADD", key, rank, member],
            ["ZINCRBY", key, rank - SIZE // 4, member],
            ["ZREM", key, member],
            [rng.choice(["ZPOPMIN", "ZPOPMAX"]), key, few],
            ["ZREMRANGEBYRANK", key, rank, rank + few],
        ],
        "hash": [
            ["HSET", key, member, number * 10**few],
            ["HINCRBY", key, member, few],
            ["HDEL", key, member],
            ["HPEXPIREAT", key, FAR + number, "FIELDS", 1, member],
            ["HPERSIST", key, "FIELDS", 1, member],
        ],
        "bloom": [["BF.ADD", key, rng.random()]],
        "stream": [
            ["XADD", key, "*", "field", member],
            ["XDEL", key, entry],
            ["XTRIM", key, "MAXLEN", SIZE - few],
            ["XREADGROUP", "GROUP", "group", f"reader{few}", "COUNT", few, "STREAMS", key, ">"],
            ["XACK", key, "group", entry],
            ["XCLAIM", key, "group", f"reader{few}", 0, entry],
            ["XGROUP", "DELCONSUMER", key, "group", f"reader{few}"],
        ],
    }[kind]


def upheavals(kind, key):
    """Each leaves the key with a large value of its kind."""
    yield [["RENAME", key, "aside"], ["RENAME", "aside", key]]
    yield [["COPY", key, "aside"], ["DEL", key], ["RENAME", "aside", key]]
    yield [["MOVE", key, 1], ["SELECT", 1], ["MOVE", key, 0], ["SELECT", 0]]
    yield [["UNLINK", key], *CREATORS[kind](key)]
    yield [["PEXPIREAT", key, FAR]]
    if kind == "string":
        yield [["BITOP", "NOT", key, key]]


def create_all():
    return [command for kind, create in CREATORS.items() for command in create(kind)]


def random_changes(rng):
    for _ in range(150):
        kind = rng.choice(list(CREATORS))
        yield rng.choice(edits(kind, kind, rng))
    if rng.random() < 0.3:
        yield from rng.choice(list(upheavals(kind, kind)))
    if rng.random() < 0.02:
        yield from [["FLUSHDB", rng.choice(["SYNC", "ASYNC"])], *create_all()]


@pytest.mark.parametrize("seed", range(SEED, SEED + 2))
def test_a_snapshot_of_changing_large_values_is_the_data_at_the_cut(start, server, gate, seed):
    rng, client = random.Random(seed), server.connect()
    run(client, [["CONFIG", "SET", "list-compress-depth", seed % 2], *create_all()])
    for number in range(3):
        at_cut, steps = contents(server), 0
        begin_held_save(client, gate)
        while is_saving(client):
            gate.allow_one_write()
            run(client, random_changes(rng))
            steps += 1
        finish_save(client, gate)
        assert steps > 10
        folder = server.folder / f"copy{number}"
        folder.mkdir()
        shutil.copy(server.folder / "dump.rdb", folder)
        copy = start(folder=folder)
        assert contents(copy) == at_cut
        copy.stop()
    wait_until(lambda: client.info("memory")["mem_not_counted_for_evict"] == 0)


@pytest.mark.parametrize("kind", CREATORS)
def test_a_write_to_a_large_value_neither_waits_for_the_save_nor_copies_it(client, gate, kind):
    run(client, CREATORS[kind]("large"))
    size = client("MEMORY", "USAGE", "large")
    begin_held_save(client, gate)
    for words in edits(kind, "large", random.Random(SEED)):
        assert not isinstance(client("EVAL", "return redis.call(unpack(ARGV))", 0, *words), Error)
    set_aside = client.info("memory")["mem_not_counted_for_evict"]
    assert set_aside < size / 4
    assert is_saving(client)
    finish_save(client, gate)


@pytest.mark.parametrize("kind", CREATORS)
def test_what_only_the_save_still_needs_leaves_its_room(client, gate, kind):
    run(client, CREATORS[kind]("large"))
    begin_held_save(client, gate)
    client("PEXPIREAT", "large", FAR)
    size = client("MEMORY", "USAGE", "large")
    client("DEL", "large")
    wait_until(lambda: client.info("memory")["mem_not_counted_for_evict"] > size * 0.6)
    finish_save(client, gate)
    wait_until(lambda: client.info("memory")["mem_not_counted_for_evict"] == 0)


def test_a_value_that_is_drained_during_a_save_leaves_its_room_only_once(client, gate):
    run(client, (["HSET", "large", i, bytes(20_000)] for i in range(1000)))
    begin_held_save(client, gate)
    run(client, (["HDEL", "large", i] for i in range(1000)))
    memory = client.info("memory")
    assert 15 * MB < memory["mem_not_counted_for_evict"] < memory["used_memory"]
    finish_save(client, gate)


def test_eviction_during_a_save_takes_cold_large_keys_before_hot_ones(client, gate):
    client("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
    client("SET", "model", bytes(300_000))
    payload, hot = client("DUMP", "model"), [f"hot{i}" for i in range(100)]
    run(client, (["RESTORE", f"cold{i}", 0, payload, "IDLETIME", 1000] for i in range(200)))
    run(client, (["SET", key, 1] for key in hot))
    client("CONFIG", "SET", "maxmemory", used(client) + MB)
    begin_held_save(client, gate)
    for i in range(20):
        assert client("SET", f"new{i}", bytes(300_000)) == "OK"
    assert 10 < client.info("stats")["evicted_keys"] < 35
    assert client("EXISTS", *hot) == len(hot)
    finish_save(client, gate)


@pytest.mark.parametrize("flushed", [1, 30_000])
def test_a_flush_during_a_save_frees_its_keys_and_lets_eviction_go_on(
    server, client, gate, flushed
):
    client("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
    other = server.connect()
    run(client, (["SET", i, "v" * 1000] for i in range(5000)))
    run(other, [["SELECT", 5], *(["SET", i, "v" * 500] for i in range(flushed))])
    begin_held_save(client, gate)
    assert other("FLUSHDB") == "OK"
    assert used(client) < 16 * MB
    client("CONFIG", "SET", "maxmemory", 5 * MB)
    run(client, (["SET", f"new{i}", "v" * 1000] for i in range(5000)))
    assert client.info("stats")["evicted_keys"] > 4000
    finish_save(client, gate)
    server.kill()
    keyspace = server.start().connect().info("keyspace")
    assert [line.split(",")[0] for line in keyspace.values()] == ["keys=5000", f"keys={flushed}"]
