"""Cluster clients, unmodified, work on a slot while it moves back and forth.

Each program in apps/ repeats the steps that its arguments name, all at once. A step adds one to
its own counter in the moving slot, and the program fails unless the counter then has the next
number. Meanwhile it answers these lines, and when they end it reports how often it took each step.

    progress         answered once every step has been taken again, from start to end
    publish TEXT     sends TEXT to the channel "news", to which it has subscribed
    spublish TEXT    the same for a shard channel in the moving slot
    hear             the next message from either
"""

import itertools

import pytest

from support import apps
from support.cluster import SLOTS, mark, slot_of
from support.resp import Error
from support.server import wait_until

PEER = None  # With "redis", these tests show that they expect what Redis does.

SLOT = slot_of("moving")
MOVES = 6
STEPS = ["command", "pipeline", "transaction", "script"]


@pytest.fixture
def cluster(new_cluster):
    return new_cluster(repl_diskless_sync_delay=0, **({"peer": PEER} if PEER else {})).form(3, 1)


def atomically(cluster, source, target, meanwhile):
    assert cluster.move(target, SLOT, SLOT)["state"] == b"completed"


def key_by_key(cluster, source, target, meanwhile):
    """As redis-cli does it. `meanwhile` runs with no keys moved, with some, and with all."""
    mark(source, target, SLOT)
    meanwhile()
    batch = 2
    while keys := source("CLUSTER", "GETKEYSINSLOT", SLOT, batch):
        reply = source("MIGRATE", "127.0.0.1", target.port, "", 0, 60_000, "KEYS", *keys)
        assert reply in ("OK", "NOKEY")
        meanwhile()
        batch = 100
    for master in [target, source, *cluster.masters]:
        assert master("CLUSTER", "SETSLOT", SLOT, "NODE", target.id) == "OK"


either_way = pytest.mark.parametrize("move", [atomically, key_by_key])


def journeys(cluster):
    """The source and target of each move. The slot ends where it began."""
    home, away = cluster.masters[SLOT * 3 // SLOTS], cluster.masters[0]
    return itertools.islice(itertools.cycle([(home, away), (away, home)]), MOVES)


def assert_arrived(cluster, source, target):
    def epochs(node):
        return [node.lines()[master.id][6] for master in cluster.masters]

    # Redis loses a slot's keys if it moves back before the source has heard of the new epoch.
    wait_until(lambda: epochs(source) == epochs(target))
    cluster.settle()
    assert source("GET", "{moving}") == Error(f"MOVED {SLOT} {target.address}")


def assert_counted(owner, counts):
    assert counts == {step: int(owner("GET", f"{{moving}}{step}")) for step in counts}
    assert min(counts.values()) > MOVES


def assert_messages_arrive(cluster, ask):
    for request in ("publish", "spublish"):
        ask(f"{request} by-{request}")
        assert ask("hear") == f"by-{request}"
    for node in cluster.nodes:
        node("PUBLISH", "news", node.address)
        assert ask("hear") == node.address


def run_under_moves(cluster, move, program, steps):
    with apps.conversation(cluster.masters[1].server, *program, *steps) as ask:
        ask("progress")
        for source, target in journeys(cluster):
            move(cluster, source, target, meanwhile=lambda: ask("progress"))
            assert_arrived(cluster, source, target)
            ask("progress")
            assert_messages_arrive(cluster, ask)
        counts = ask.finish()
    assert list(counts) == steps
    assert_counted(target, counts)


@either_way
def test_redis_py(cluster, move):
    """Its transactions do not follow ASK: they wait until the slot has a new owner."""
    steps = [step for step in STEPS if (step, move) != ("transaction", key_by_key)]
    program = [apps.python_with_recent_redis_py(), "redis_py_cluster.py"]
    run_under_moves(cluster, move, program, steps)


@either_way
def test_ioredis(cluster, move):
    run_under_moves(cluster, move, [*apps.node(), "ioredis_cluster.js"], STEPS)


@either_way
def test_node_redis(cluster, move):
    run_under_moves(cluster, move, [*apps.node(), "node_redis_cluster.js"], STEPS)


def refusal_on(node):
    """Gives a function that waits until the node has answered TRYAGAIN since this call."""

    def refusals():
        return node.client.info("errorstats").get("errorstat_TRYAGAIN")

    before = refusals()
    return lambda: wait_until(lambda: refusals() != before)


@either_way
def test_bullmq(cluster, move):
    """Its scripts name keys that do not exist, so no job gets on while the slot is half moved."""
    program = [*apps.node(), "bullmq_cluster.js"]
    with apps.conversation(cluster.masters[1].server, *program, "job") as ask:
        ask("progress")
        for source, target in journeys(cluster):
            move(cluster, source, target, meanwhile=refusal_on(source))
            assert_arrived(cluster, source, target)
            ask("progress")
        counts = ask.finish()
    assert_counted(target, counts)
    assert target("GET", "{moving}:jobs:id") == b"%d" % counts["job"]
    assert target("ZCARD", "{moving}:jobs:completed") == counts["job"]
    assert target("EXISTS", *(f"{{moving}}:jobs:{s}" for s in ("wait", "active", "failed"))) == 0
