"""Blocking pops and moves."""

import random

import pytest

from support.resp import Error
from support.server import in_parallel, wait_until


@pytest.fixture
def block(server, client):
    """Sends a command on a new connection, and returns that once it is blocked."""

    def send(*command, protocol=2):
        before, waiter = client.info("clients")["blocked_clients"], server.connect(protocol)
        waiter.id = waiter("CLIENT", "ID")
        waiter.send(*command)
        wait_until(lambda: client.info("clients")["blocked_clients"] > before)
        return waiter

    return send


def test_first_come_first_served_across_workers(client, block):
    waiters = [block("BLPOP", f"own{i}", "queue", 0) for i in range(8)]
    assert client("RPUSH", "queue", *range(9)) == 9
    assert [waiter.read() for waiter in waiters] == [[b"queue", b"%d" % i] for i in range(8)]
    assert client("LRANGE", "queue", 0, -1) == [b"8"]


@pytest.mark.parametrize(
    ("command", "push", "reply"),
    [
        (("BRPOP", "k", 0), ("RPUSH", "k", "a", "b"), [b"k", b"b"]),
        (("BLMPOP", 0, 1, "k", "LEFT", "COUNT", 5), ("RPUSH", "k", "a", "b"), [b"k", [b"a", b"b"]]),
        (("BLMOVE", "k", "to", "LEFT", "LEFT", 0), ("RPUSH", "k", "a", "b"), b"a"),
        (("BRPOPLPUSH", "k", "to", 0), ("RPUSH", "k", "a", "b"), b"b"),
        (("BZPOPMIN", "k", 0), ("ZADD", "k", 1, "a", 2, "b"), [b"k", b"a", 1.0]),
        (("BZPOPMAX", "k", 0), ("ZADD", "k", 1, "a", 2, "b"), [b"k", b"b", 2.0]),
        (("BZMPOP", 0, 1, "k", "MAX"), ("ZADD", "k", 1, "a"), [b"k", [[b"a", 1.0]]]),
    ],
)
def test_each_command_is_served(client, block, command, push, reply):
    waiter = block(*command, protocol=3)
    client.pipeline([("SET", "k", "another type"), ("DEL", "k"), push])
    assert waiter.read() == reply


def test_served_only_after_the_whole_transaction(client, block):
    waiter = block("BLPOP", "k", 0)
    client.pipeline([("MULTI",), ("RPUSH", "k", "gone"), ("DEL", "k"), ("EXEC",)])
    steps = [("MULTI",), ("RPUSH", "k", "a"), ("LPUSH", "k", "b"), ("LLEN", "k"), ("EXEC",)]
    assert client.pipeline(steps)[-1] == [1, 2, 2]
    assert waiter.read() == [b"k", b"b"]


@pytest.mark.parametrize(
    "arrival",
    [
        [("RPUSH", "j", "a"), ("RENAME", "j", "k")],
        [("SELECT", 1), ("RPUSH", "k", "a"), ("MOVE", "k", 0)],
        [("SELECT", 1), ("RPUSH", "k", "a"), ("SWAPDB", 0, 1)],
        [("EVAL", "redis.call('RPUSH', 'k', 'a')", 0)],
    ],
)
def test_a_chain_of_moves_ends_before_the_next_command(client, block, arrival):
    waiters = [block("BRPOPLPUSH", a, b, 0) for a, b in [("k", "x"), ("x", "y"), ("y", "z")]]
    assert client.pipeline([*arrival, ("SELECT", 0), ("LRANGE", "z", 0, -1)])[-1] == [b"a"]
    assert [waiter.read() for waiter in waiters] == [b"a"] * 3


def test_wrong_destination_loses_nothing(client, block):
    waiter = block("BRPOPLPUSH", "k", "to", 0)
    client.pipeline([("SET", "to", 1), ("RPUSH", "k", "a")])
    assert waiter.read().text.startswith("WRONGTYPE")
    assert client("LLEN", "k") == 1


def test_timeouts(client):
    assert client.pipeline([("BLPOP", "k", "0.01"), ("BLPOP", "k", "0.0001"), ("PING",)]) == [
        None,
        None,
        "PONG",
    ]
    assert client("BLPOP", "k", -1) == Error("ERR timeout is negative")
    assert client("BLPOP", "k", "1e30") == Error("ERR timeout is out of range")
    assert client("BLPOP", "k", "x") == Error("ERR timeout is not a float or out of range")


def test_nothing_blocks_in_a_transaction_or_a_script(client):
    assert client.pipeline([("MULTI",), ("BLPOP", "k", 0), ("EXEC",)])[-1] == [None]
    assert client("EVAL", "return redis.call('BZPOPMIN', 'k', 0)", 0) is None


def test_client_unblock(client, block):
    first, second = block("BLPOP", "k", 0), block("BLPOP", "k", 0)
    assert client("CLIENT", "UNBLOCK", first.id) == 1
    assert client("CLIENT", "UNBLOCK", second.id, "ERROR") == 1
    assert first.read() is None
    assert second.read() == Error("UNBLOCKED client unblocked via CLIENT UNBLOCK")
    assert client("CLIENT", "UNBLOCK", first.id) == 0


def test_a_client_that_left_is_not_served(client, block):
    block("BLPOP", "k", 0).close()
    wait_until(lambda: client.info("clients")["total_blocking_keys"] == 0)
    assert client.pipeline([("RPUSH", "k", "a"), ("LLEN", "k")]) == [1, 1]


def test_each_item_is_delivered_exactly_once(server, client):
    """Timeouts are short enough to race with the pushes."""
    queues, per_producer = ["q0", "q1", "q2"], 1000

    def produce(number):
        rng, own = random.Random(number), server.connect()
        for i in range(per_producer):
            own("RPUSH", rng.choice(queues), f"{number}.{i}")
        own("INCR", "finished")

    def consume(number):
        rng, own, items = random.Random(number), server.connect(), []
        while True:
            if number % 3:
                item = (own("BLPOP", *rng.sample(queues, 3), 0.001) or [None])[-1]
            else:
                item = own("BLMOVE", rng.choice(queues), f"held{number}", "LEFT", "LEFT", 0.001)
            if item:
                items.append(item)
            elif own.pipeline([("GET", "finished"), ("EXISTS", *queues)]) == [b"3", 0]:
                return items

    producers = [lambda n=n: produce(n) for n in range(3)]
    results = in_parallel(*producers, *(lambda n=n: consume(n) for n in range(12)))
    delivered = sorted(item for items in results[3:] for item in items)
    assert delivered == sorted(b"%d.%d" % (n, i) for n in range(3) for i in range(per_producer))


def test_one_write_serves_the_ready_among_waiters_that_are_not(server, client):
    readers = [server.connect() for _ in range(60)]
    for count, reader in enumerate(readers, 1):
        reader.send("XREAD", "BLOCK", 0, "STREAMS", "s", "s", *[count % 3] * 2)
        wait_until(lambda count=count: int(client.info("clients")["blocked_clients"]) == count)
    for turn in (1, 2, 3):
        client("XADD", "s", f"{turn}-0", "f", "v")
        assert int(client.info("clients")["blocked_clients"]) == 60 - 20 * turn
    for count, reader in enumerate(readers, 1):
        assert reader.read()[0] == [b"s", [[b"%d-0" % (count % 3 + 1), [b"f", b"v"]]]]
