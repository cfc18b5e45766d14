"""A random mix of multi-key commands, transactions and scripts has one serial order."""

import os
import random
import threading
import time

import pytest

from support.history import Operation, check_strictly_serializable
from support.server import in_parallel, wait_until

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
