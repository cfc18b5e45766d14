"""The shortest form of `make chaos`, and proof that its checks can fail."""

import random

import pytest
from chaos import checker
from chaos.checker import check
from chaos.copies import Unsettled, all_data, contents
from chaos.faults import cut_from_both
from chaos.history import FAILED, OK, TOKEN_SIZE, UNKNOWN, pops_of, token_of
from chaos.layouts import ClusterFleet, GroupFleet
from chaos.operations import append, lock, pop, push, read, transaction
from chaos.rounds import Run

from support.server import wait_until


@pytest.mark.parametrize("layout", [ClusterFleet, GroupFleet])
def test_a_few_failovers_lose_nothing(tmp_path, layout):
    with layout(tmp_path, shards=4) as fleet:
        Run(fleet, seed=1).until(failovers=5)


def test_asynchronous_failovers_converge_and_are_caught_losing(tmp_path):
    with ClusterFleet(tmp_path, shards=4, is_lossless=False) as fleet:
        run = Run(fleet, seed=1, deck=[cut_from_both])
        while not run.anomalies:
            assert len(run.failovers) < 200, "nothing was ever lost"
            run.until(len(run.failovers) + 2)


def test_a_replica_that_differs_and_a_node_that_dies_are_noticed(tmp_path):
    with ClusterFleet(tmp_path, shards=1, node_timeout=60) as fleet:
        master, replica, _ = fleet.nodes
        script = "redis.set_repl(redis.REPL_NONE) return redis.call('set', KEYS[1], 'x')"
        wait_until(lambda: master.ask("EVAL", script, 1, "key") == "OK")
        wait_until(lambda: not fleet.shards[0].ailment())
        with pytest.raises(Unsettled, match=r"key is \['x'\] on a0, but None on a1"):
            all_data(fleet)
        replica.server.process.kill()
        replica.server.process.wait()
        with pytest.raises(AssertionError, match="a1 has died"):
            fleet.check_alive()


# The checker, on histories that are made up

A, B, LOCK, QUEUE = "s:a", "s:b", "s:lock", "s:queue"
POPPED = pops_of(QUEUE)


def answered(request, sent, at, reply, **fields):
    request.take(reply)
    vars(request.call).update(sent=sent, answered=at, outcome=OK, **fields)
    return request.call


def appended(key, token, sent, at, place):
    return answered(append(key, token), sent, at, place * TOKEN_SIZE)


def refused(request, sent, at):
    vars(request.call).update(sent=sent, answered=at, outcome=FAILED)
    return request.call


def unanswered(request, sent):
    request.call.sent = sent
    return request.call


def final_of(values):
    return {key: value.split() for key, value in values.items()}


def reordered_pipeline():
    first, second = appended(A, "x", 0, 1, 2), appended(A, "y", 0, 1, 1)
    second.follows = first
    return [first, second]


# What is wrong, the calls that show it, and the last values.
BAD = {
    "lost write": (checker.LOST_WRITE, [appended(A, "x", 0, 1, 1)], {}),
    "overwritten": (
        checker.LOST_WRITE,
        [appended(A, "x", 0, 1, 1), appended(A, "y", 2, 3, 1)],
        {A: "y"},
    ),
    "stale read": (
        checker.OUT_OF_ORDER,
        [appended(A, "x", 0, 1, 1), answered(read(A), 2, 3, None)],
        {A: "x"},
    ),
    "read that goes back": (
        checker.OUT_OF_ORDER,
        [
            unanswered(append(A, "x"), 0),
            answered(read(A), 1, 2, b"x"),
            answered(read(A), 3, 4, None),
        ],
        {A: "x"},
    ),
    "replica's read of the future": (
        checker.OUT_OF_ORDER,
        [answered(read(A), 0, 1, b"x", may_be_stale=True), unanswered(append(A, "x"), 2)],
        {A: "x"},
    ),
    "replica's read of a lost value": (
        checker.LOST_READ,
        [unanswered(append(A, "x"), 0), answered(read(A), 1, 2, b"x", may_be_stale=True)],
        {},
    ),
    "wrong length": (checker.MISPLACED, [appended(A, "x", 0, 1, 2)], {A: "x"}),
    "two holders": (
        checker.TWO_HOLDERS,
        [answered(lock(LOCK, "x"), 0, 1, None), answered(lock(LOCK, "y"), 2, 3, None)],
        {LOCK: "y"},
    ),
    "refused write": (checker.REFUSED_WRITE, [refused(append(A, "x"), 0, 1)], {A: "x"}),
    "repeated write": (checker.REPEATED, [unanswered(append(A, "x"), 0)], {A: "x x"}),
    "invented value": (checker.INVENTED, [], {A: "x"}),
    "torn transaction": (
        checker.TORN,
        [unanswered(transaction(append(A, "x"), append(B, "x")), 0)],
        {A: "x"},
    ),
    "write skew": (
        checker.OUT_OF_ORDER,
        [
            answered(transaction(read(A), append(B, "x")), 0, 3, [None, TOKEN_SIZE]),
            answered(transaction(read(B), append(A, "y")), 1, 2, [None, TOKEN_SIZE]),
        ],
        {A: "y", B: "x"},
    ),
    "reordered pipeline": (checker.OUT_OF_ORDER, reordered_pipeline(), {A: "y x"}),
    "pop that is undone": (
        checker.LOST_WRITE,
        [answered(pop(QUEUE), 2, 3, b"x")],
        {QUEUE: "x"},
        answered(push(QUEUE, "x"), 0, 1, 1),
    ),
    "popped twice": (
        checker.LOST_WRITE,
        [answered(pop(QUEUE), 2, 3, b"x"), answered(pop(QUEUE), 4, 5, b"x")],
        {POPPED: "x"},
        answered(push(QUEUE, "x"), 0, 1, 1),
    ),
    "pop that misses a push": (
        checker.OUT_OF_ORDER,
        [answered(push(QUEUE, "x"), 0, 1, 1), answered(pop(QUEUE), 2, 3, None)],
        {QUEUE: "x"},
    ),
    "pop before its push": (
        checker.OUT_OF_ORDER,
        [answered(pop(QUEUE), 0, 1, b"x"), answered(push(QUEUE, "x"), 2, 3, 1)],
        {POPPED: "x"},
    ),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_history_is_noticed(name):
    kind, culprits, values, *bystanders = BAD[name]
    (anomaly,) = check(culprits + bystanders, final_of(values))
    assert (anomaly.kind, anomaly.calls) == (kind, culprits), str(anomaly)


def test_a_replica_may_be_stale():
    calls = [appended(A, "x", 0, 1, 1), answered(read(A), 2, 3, None, may_be_stale=True)]
    assert not check(calls, {A: ["x"]})


def simulated(server, seed, steps):
    """One server's replies, with times that overlap widely, and some unknown or refused."""
    rng, client, calls = random.Random(seed), server.connect(), []
    for now in range(steps):
        token, log = token_of(0, now), rng.choice([A, B])
        request = rng.choice(
            [
                *(append(log, token), read(log), lock(f"{LOCK}{now // 50}", token)),
                *(transaction(read(A), append(A, token), append(B, token)), push(QUEUE, token)),
                pop(QUEUE),
            ]
        )
        sent, outcome = now - rng.uniform(0, 20), rng.choice([OK, OK, OK, UNKNOWN, FAILED])
        if outcome == OK or (outcome == UNKNOWN and rng.random() < 0.5):
            # In a transaction a pop does not block.
            commands = [words for words in request.commands if words[0] not in ("MULTI", "EXEC")]
            replies = client.pipeline([("MULTI",), *commands, ("EXEC",)])[-1]
        if outcome == OK:
            reply = replies if len(commands) > 1 else replies[0]
            calls.append(answered(request, sent, now + rng.uniform(0, 20), reply))
        else:
            calls.append(
                refused(request, sent, now) if outcome == FAILED else unanswered(request, sent)
            )
    return calls, contents(server)


@pytest.mark.parametrize("seed", range(3))
def test_a_good_history_passes(server, seed):
    assert not check(*simulated(server, seed, 2000))


def test_one_stale_read_in_a_long_history_is_shown_with_one_write(server):
    calls, final = simulated(server, 0, 2000)
    stale = answered(read(A), 1900, 1901, " ".join(final[A][:100]).encode())
    (anomaly,) = check([*calls, stale], final)
    assert stale in anomaly.calls and len(anomaly.calls) <= 3
