"""What databases cost, and what a flush gives back."""

import pytest

from support.dataset import contents
from support.server import wait_until

MB = 1 << 20


def used(client):
    return client.info("memory")["used_memory"]


def fill(client, count):
    for start in range(0, count, 10_000):
        words = (word for i in range(start, min(start + 10_000, count)) for word in (i, "v" * 50))
        assert client("MSET", *words) == "OK"


def test_a_high_database_costs_no_more_than_a_low_one(start):
    server = start(databases=70_000)
    client = server.connect()
    before = used(client)
    client("SELECT", 69999)
    fill(client, 2000)
    assert used(client) < before + 2 * MB
    client("SAVE")
    server.kill()
    client = server.start().connect()
    assert client.info("keyspace")["db69999"].startswith("keys=2000,")
    assert used(client) < before + 2 * MB


def test_a_database_that_has_emptied_costs_nearly_nothing(start):
    client = start(databases=200).connect()
    before = used(client)
    for index in range(200):
        client("SELECT", index)
        fill(client, 1000)
        client("DEL", *range(1000))
    wait_until(lambda: used(client) < before + 2 * MB)


def test_scattered_databases_keep_their_keys_and_deadlines_apart(start):
    server = start(databases=1000)
    client = server.connect()
    for index in [700, 3, 999, 0, 41]:
        client("SELECT", index)
        client.pipeline(["SET", f"{index}:{i}", index] for i in range(100))
        client.pipeline(["SET", f"brief{i}", index, "PX", 300] for i in range(100))
    client.pipeline([["SWAPDB", 3, 500], ["SWAPDB", 999, 0], ["SELECT", 41], ["FLUSHDB"]])
    wait_until(lambda: all(",expires=0," in line for line in client.info("keyspace").values()))
    origins = {"db0": 999, "db500": 3, "db700": 700, "db999": 0}
    expected = {(db, b"%d:%d" % (index, i)) for db, index in origins.items() for i in range(100)}
    assert set(contents(server)) == expected | {"libraries"}


FLUSHES = {
    "plain": [["FLUSHALL"]],
    "sync": [["CONFIG", "SET", "lazyfree-lazy-user-flush", "yes"], ["FLUSHALL", "SYNC"]],
    "database": [["FLUSHDB", "SYNC"]],
    "transaction": [["MULTI"], ["FLUSHALL", "SYNC"], ["EXEC"]],
    "script": [["EVAL", "return redis.call('FLUSHALL', 'SYNC')", 0]],
}


@pytest.mark.parametrize("flush", FLUSHES)
def test_a_sync_flush_has_freed_the_memory_when_it_answers(client, flush):
    before = used(client)
    fill(client, 150_000)
    *_, answer, report = client.pipeline([*FLUSHES[flush], ["INFO", "memory"]])
    assert answer in ("OK", ["OK"])
    assert int(report.split(b"used_memory:")[1].split()[0]) < before + 4 * MB
