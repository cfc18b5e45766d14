"""Workers follow the load: one serves a quiet server, and more serve a busy one."""

import os
import re
from collections import Counter

import pytest

from support.server import in_parallel, wait_until

SPIN = "for _ = 1, 50000 do end return redis.call('INCR', KEYS[1])"


@pytest.fixture
def server(start):
    return start(worker_placement=None)


def workers_in_use(client):
    return Counter(re.findall(rb"io-thread=(\d+)", client("CLIENT", "LIST")))


def test_a_quiet_server_keeps_every_connection_on_one_worker(server):
    clients = [server.connect() for _ in range(8)]
    assert [client("PING") for client in clients] == ["PONG"] * 8
    wait_until(lambda: workers_in_use(clients[0]) == {b"0": 8})


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="a second worker needs a second CPU")
def test_busy_connections_spread_out_and_come_back_whatever_they_wait_for(server, client):
    clients, counts = [server.connect() for _ in range(8)], Counter()

    def keep_busy(busy):
        replies = busy.pipeline([("EVAL", SPIN, 1, id(busy))] * 50)
        assert replies == list(range(counts[busy] + 1, counts[busy] + 51))
        counts[busy] += 50
        return re.search(rb"io-thread=(\d+)", busy("CLIENT", "INFO"))[1]

    wait_until(lambda: len(set(in_parallel(*(lambda c=c: keep_busy(c) for c in clients)))) > 1)
    for number, each in enumerate(clients):
        each.send("BLPOP", f"jobs{number % 2}", 0 if number % 2 else 0.3)
    wait_until(lambda: workers_in_use(client) == {b"0": 9})
    assert client.info("stats")["moved_connections"] >= 2
    client("RPUSH", "jobs1", *"aaaa")
    assert [each.read() for each in clients] == [None, [b"jobs1", b"a"]] * 4


def test_a_burst_of_messages_reaches_each_subscriber_in_few_sends(start):
    server = start()
    publisher, subscribers = server.connect(), [server.connect(2 + i % 2) for i in range(300)]
    for subscriber in subscribers:
        subscriber("SUBSCRIBE", "news")

    def sends_for_each():
        before = publisher.info("stats")["total_writes_processed"]
        assert publisher.pipeline(("PUBLISH", "news", i) for i in range(50)) == [300] * 50
        for subscriber in subscribers:
            assert [int(subscriber.read()[2]) for _ in range(50)] == list(range(50))
        return (publisher.info("stats")["total_writes_processed"] - before) / len(subscribers)

    wait_until(lambda: sends_for_each() <= 10)


def test_a_message_is_not_kept_back_by_a_publisher_that_goes_on_to_block(server, client):
    subscriber = server.connect()
    subscriber("SUBSCRIBE", "news")
    client.send_all([("PUBLISH", "news", "hello"), ("BLPOP", "nothing", 0), ("PING",)])
    assert subscriber.read() == [b"message", b"news", b"hello"]
