"""A random mix of multi-key commands, transactions and scripts has one serial order."""

import json
import os
import random
import threading
import time
from collections import ChainMap
from functools import partial

import pytest

from samples import SAMPLES
from support.dataset import contents
from support.history import Operation, check_strictly_serializable
from support.server import in_parallel, wait_until
from support.writes import LARGE, LOW_LIMITS, SMALL, WRITES, filling, instance, templates

SEED = int(os.environ.get("SEED", "1"))
CLIENTS, ROUNDS, DEPTH, KEYS_PER_ROUND = 6, 30, 100, 24

# Reads the first ARGV[2] keys and appends ARGV[1] to the rest. None of them is declared.
SCRIPT = """
local seen = {}
for i = 3, #ARGV do
  if i - 2 <= tonumber(ARGV[2]) then seen[i - 2] = redis.call('GET', ARGV[i]) or ''
  else redis.call('APPEND', ARGV[i], ARGV[1]) end
  for _ = 1, 500 do end -- Leaves others time to slip in, if they can.
end
return seen
"""


def tokens(value):
    return (value or b"").decode().split()


def plan(rng, keys, token):
    """An operation, the keys that it reads, and commands whose last reply starts with those."""
    reads, writes = rng.sample(keys, rng.randrange(1, 9)), rng.sample(keys, rng.randrange(1, 4))
    kind, tail = rng.choice(["mget", "append", "msetnx", "multi", "script"]), token + " "
    if kind == "mget":
        return Operation({}), reads, [("MGET", *reads)]
    if kind == "append":
        return Operation({writes[0]: token}), [], [("APPEND", writes[0], tail)]
    operation = Operation(dict.fromkeys(writes, token))
    if kind == "msetnx":
        return operation, None, [("MSETNX", *(word for key in writes for word in (key, tail)))]
    if kind == "script":
        return operation, reads, [("EVAL", SCRIPT, 0, tail, len(reads), *reads, *writes)]
    body = [*(("GET", key) for key in reads), *(("APPEND", key, tail) for key in writes)]
    return operation, reads, [("MULTI",), *body, ("EXEC",)]


def record(operation, reads, reply):
    if reads is None and reply:  # MSETNX found all its keys missing.
        operation.reads = {key: [] for key in operation.appends}
    elif reads is None:
        operation.appends = {}
    elif reads:
        operation.reads = {key: tokens(value) for key, value in zip(reads, reply, strict=False)}


def keys_of(round_number):
    return [f"r{round_number}k{i}" for i in range(KEYS_PER_ROUND)]


def session(client, number, barrier):
    rng, operations = random.Random(f"{SEED} {number}"), []
    for round_number in range(ROUNDS):
        plans = [plan(rng, keys_of(round_number), f"{number}.{i}") for i in range(DEPTH)]
        sent = time.monotonic_ns()
        # A batch takes less time to run than to send, so they overlap only if released together.
        client.send_all([("BLPOP", "go", 0), *(each for _, _, batch in plans for each in batch)])
        barrier.wait(60)
        client.read()
        for operation, reads, commands in plans:
            record(operation, reads, [client.read() for _ in commands][-1])
            operation.sent, operation.answered = sent, time.monotonic_ns()
            operations.append(operation)
    return operations


def test_history_is_strictly_serializable(server, client):
    def release_all():
        wait_until(lambda: client.info()["blocked_clients"] == CLIENTS)
        client("RPUSH", "go", *range(CLIENTS))

    barrier = threading.Barrier(CLIENTS, release_all)
    jobs = [lambda n=n: session(server.connect(), n, barrier) for n in range(CLIENTS)]
    sessions = in_parallel(*jobs)
    keys = [key for round_number in range(ROUNDS) for key in keys_of(round_number)]
    final = dict(zip(keys, map(tokens, client("MGET", *keys)), strict=True))
    check_strictly_serializable(sessions, final)


# Scripts that write one undeclared key and then reach for another, in opposite orders. Each ends by
# signing a list, so a server with one worker can run them again in the order that they claim.
CROSSING = """
local replies = {}
for i, words in ipairs(cjson.decode(ARGV[2])) do
  replies[i] = redis.pcall(unpack(words)) or 'nothing'
  for _ = 1, 1000 do end
end
redis.call('APPEND', 'order', ARGV[1] .. ' ')
return replies
"""
CROSSERS, CROSSINGS, LEAST_UNDOS = 4, 12, 100


def crossing(rng, kind, keys):
    """Mostly writes to one key and then to the other."""
    own = templates(WRITES[kind])
    alone = [template for template in own if "other" not in template]
    first = [instance(rng, each, *keys) for each in rng.choices(alone, k=2)]
    return json.dumps(first + [instance(rng, each, *keys[::-1]) for each in rng.choices(own, k=2)])


def cross(client, digest, calls):
    """Returns each call as an operation, and the replies by their tokens."""
    sent = time.monotonic_ns()
    replies = client.pipeline(("EVALSHA", digest, 0, *call) for call in calls.items())
    answered = time.monotonic_ns()
    operations = [Operation({"order": token}, sent=sent, answered=answered) for token in calls]
    return operations, dict(zip(calls, replies, strict=True))


# Of the extensions, only arrays have inverses. The others are undone as a string is.
@pytest.mark.parametrize(
    "kind", [kind for kind in WRITES if kind not in SAMPLES or kind == "array"]
)
def test_scripts_that_cross_are_undone_into_a_serial_order(start, kind):
    server, model = start(**LOW_LIMITS), start(threads=1, **LOW_LIMITS)
    admin, serial, rng = server.connect(), model.connect(), random.Random(f"{SEED} {kind}")
    clients = [server.connect() for _ in range(CROSSERS)]
    digest = serial("SCRIPT", "LOAD", CROSSING)

    def has_undone_enough():
        size = rng.choice([SMALL, LARGE, LARGE])
        keys = [f"{rng.random()}" for _ in range(2)]
        for client in admin, serial:  # The flush also forgets that the script keeps losing.
            client.pipeline([("FLUSHALL",), ("SCRIPT", "FLUSH"), ("SCRIPT", "LOAD", CROSSING)])
            client.pipeline([*filling(kind, keys[0], size), *filling(kind, keys[1], size)])
        plans = [
            {f"{n}.{i}": crossing(rng, kind, keys[:: (-1) ** n]) for i in range(CROSSINGS)}
            for n in range(CROSSERS)
        ]
        jobs = [
            partial(cross, *job) for job in zip(clients, [digest] * CROSSERS, plans, strict=True)
        ]
        sessions, answers = zip(*in_parallel(*jobs), strict=True)

        order = tokens(admin("GET", "order"))
        check_strictly_serializable(sessions, {"order": order})
        calls, replies = ChainMap(*plans), ChainMap(*answers)
        expected = serial.pipeline(("EVALSHA", digest, 0, token, calls[token]) for token in order)
        assert [replies[token] for token in order] == expected
        assert contents(server) == contents(model)
        return admin.info("stats")["script_undos"] >= LEAST_UNDOS

    wait_until(has_undone_enough, timeout=300)
    stats = admin.info("stats")
    assert stats["script_runs"] > stats["script_runs_with_token"] >= stats["script_restarts"] > 0


@pytest.mark.parametrize(
    "reader",
    [
        Operation({}, {"a": ["t"], "b": []}, sent=0, answered=9),  # It saw half.
        Operation({}, {"a": [], "b": []}, sent=3, answered=4),  # It came later and saw nothing.
    ],
)
def test_checker_rejects_anomalies(reader):
    writer = Operation({"a": "t", "b": "t"}, sent=1, answered=2)
    with pytest.raises(AssertionError, match="no serial order"):
        check_strictly_serializable([[writer], [reader]], {"a": ["t"], "b": ["t"]})
