"""Queries by label, which any node answers for the whole cluster."""

import threading

import pytest

from support.cluster import Router, mark, slot_of
from support.server import in_parallel, wait_until

NAMES = sorted(f"s{i}".encode() for i in range(60))
QUERIES = [
    "TS.QUERYINDEX all=1 third!=1",
    "TS.QUERYINDEX nothing=here",
    "TS.MGET WITHLABELS FILTER all=1",
    "TS.MREVRANGE - + SELECTED_LABELS third AGGREGATION min,max 2 FILTER third=(0,2)",
    "TS.MRANGE - + FILTER all=1 GROUPBY third REDUCE sum",
    "TS.MRANGE - + FILTER all",
    "TS.MRANGE 0 1000000000 AGGREGATION sum 1 EMPTY FILTER wide=1",
]


def fill(client):
    for i, name in enumerate(NAMES):
        client("TS.CREATE", name, "LABELS", "all", 1, "third", i % 3)
        for time in range(i % 4):
            client("TS.ADD", name, time, i + time / 4)
    client("TS.ADD", "wide", 0, 1, "LABELS", "wide", 1), client("TS.ADD", "wide", 10**9, 1)


@pytest.fixture
def cluster(new_cluster):
    cluster = new_cluster().form(3, replicas=1)
    with Router(cluster.masters[0].port) as router:
        fill(router)
    return cluster


def test_each_node_answers_as_one_server_would(cluster, server):
    fill(server.connect())
    for protocol in 2, 3:
        commands = [query.split() for query in QUERIES]
        expected = server.connect(protocol).pipeline(commands)
        for node in cluster.nodes:
            assert node.server.connect(protocol).pipeline(commands) == expected

    first, second, _ = cluster.masters
    assert "transaction" in first("EVAL", "return redis.call('TS.QUERYINDEX', 'all=1')", 0).text
    first("ACL", "SETUSER", "ann", "on", "nopass", "+@timeseries", "~s1*")
    ann = first.server.connect()
    ann("AUTH", "ann", "x")
    assert ann("TS.QUERYINDEX", "all=1") == [name for name in NAMES if name.startswith(b"s1")]
    assert "permission" in ann("TS.MGET", "FILTER", "all=1").text

    second.server.kill()
    assert first("TS.QUERYINDEX", "all=1").text.startswith("CLUSTERDOWN")
    assert first("TIMESERIES.REFRESHCLUSTER") == "OK"


def test_no_series_is_missed_or_doubled_while_slots_move(cluster):
    first, second, third = cluster.masters
    is_done = threading.Event()

    def ask():
        client, answers = third.server.connect(), []
        while not is_done.is_set():
            answers.append(client("TS.QUERYINDEX", "all=1"))
        return answers

    def move():
        try:
            for target in second, first, second, first:
                assert cluster.move(target, 0, 5000)["state"] == b"completed"
        finally:
            is_done.set()

    answers, _ = in_parallel(ask, move)
    assert [answer for answer in answers if answer != NAMES] == []

    name = next(name for name in NAMES if slot_of(name) <= 5000)
    newcomer = cluster.add_master()
    cluster.settle()
    mark(first, newcomer, slot_of(name))
    assert first("MIGRATE", "127.0.0.1", newcomer.port, name, 0, 9000) == "OK"
    wait_until(lambda: third("TS.QUERYINDEX", "all=1") == NAMES)  # Once it has a link to it.
