"""Crashes and failing disks. KILLS in the environment asks for more crashes."""

import contextlib
import errno
import itertools
import os
import random
import resource
import time

import pytest

from support.faults import DiskFaults
from support.logs import await_rewrite, crash_and_restart, has_strays, listed_files, rewrite
from support.resp import Error
from support.server import in_parallel, wait_until

KILLS = int(os.environ.get("KILLS", "8"))
WRITERS = 3


@pytest.fixture
def faults(tmp_path):
    return DiskFaults(tmp_path)


def is_acknowledged(server, *words):
    with server.connect() as client, contextlib.suppress(ConnectionError):
        return not isinstance(client(*words), Error)
    return False


def await_recovery(client):
    wait_until(lambda: client.info()["aof_last_write_status"] == "ok")


@pytest.mark.parametrize("policy, call", [("no", 1), ("everysec", 1), ("always", 1), ("always", 2)])
def test_a_write_that_is_not_safe_is_not_acknowledged(start, faults, policy, call):
    server = start(appendonly="yes", appendfsync=policy, environment=faults.environment)
    client = server.connect()
    client("SET", "old", 1)
    waiter = server.connect()
    waiter.send("BLPOP", "list", 0)
    wait_until(lambda: client.info()["blocked_clients"])
    wait_until(lambda: policy == "no" or client.info()["aof_fsyncs"])

    faults.fail_from(call)
    assert not is_acknowledged(server, "RPUSH", "list", "a", "b")
    assert waiter.is_closed()
    refusal = "MISCONF Errors writing to the AOF file: No space left on device"
    assert client("SET", "new", 1) == Error(refusal)
    assert client("GET", "old") == b"1"
    assert client.info()["aof_last_write_status"] == "err"

    faults.mend()
    await_recovery(client)
    assert client.info()["aof_rewrites"] == (call == 2)  # A failed sync is never just repeated.
    assert client("RPUSH", "list", "c") == 2
    assert crash_and_restart(server)("LRANGE", "list", 0, -1) == [b"b", b"c"]


def test_a_failed_background_sync_stops_writes_and_shutdown(start, faults):
    server = start(appendonly="yes", appendfsync="no", environment=faults.environment)
    client = server.connect()
    client("INCR", "k")
    faults.fail_from(1, errno.EIO)
    client("CONFIG", "SET", "appendfsync", "everysec")
    wait_until(lambda: client.info()["aof_last_bgrewrite_status"] == "err")
    assert client("INCR", "k").text.startswith("MISCONF")
    assert "Errors trying to SHUTDOWN" in client("SHUTDOWN").text
    faults.mend()
    await_recovery(client)
    assert client("INCR", "k") == 2
    assert crash_and_restart(server)("GET", "k") == b"2"


def test_half_a_write_is_taken_back_and_a_rewrite_makes_room(start):
    server = start(appendonly="yes")
    client = server.connect()
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (20_000, 20_000))
    client("SET", "k", "a" * 15_000)
    size = listed_files(server)[-1].stat().st_size
    assert not is_acknowledged(server, "SET", "k", "b" * 15_000)
    assert "File too large" in client("DEL", "k").text
    wait_until(lambda: listed_files(server)[-1].stat().st_size == size)
    assert rewrite(client) == "ok"
    assert client("APPEND", "k", "c") == 15_001
    assert crash_and_restart(server)("GET", "k") == b"b" * 15_000 + b"c"


@pytest.mark.parametrize("ending", ["crash", "retry"])
@pytest.mark.parametrize("is_first", [False, True])
def test_each_disk_call_of_a_rewrite_fails_in_turn(start, faults, is_first, ending):
    server = start(appendonly="yes", appendfsync="always", environment=faults.environment)
    client = server.connect()
    for call in itertools.count(1):
        count = client("INCR", "k")
        if is_first:
            client("CONFIG", "SET", "appendonly", "no")
        faults.fail_from(call)
        client(*(["CONFIG", "SET", "appendonly", "yes"] if is_first else ["BGREWRITEAOF"]))
        status = await_rewrite(client)
        if not faults.has_struck():
            faults.mend()
            break
        assert status == "err" and client("GET", "k") == b"%d" % count
        if ending == "crash":
            server.kill()
            faults.mend()
            server.start()
        else:
            faults.mend()
            if is_first:
                wait_until(lambda: client.info()["aof_last_bgrewrite_status"] == "ok")  # noqa: B023
            count = client("INCR", "k")
        client = crash_and_restart(server)
        assert client("GET", "k") == b"%d" % count and not has_strays(server)
    assert status == "ok" and call > 8


def until_killed(job):
    def run():
        with contextlib.suppress(ConnectionError, ValueError):
            job()

    return run


def test_no_kill_loses_an_acknowledged_write_or_splits_a_transaction(start):
    server = start(appendonly="yes")
    server.connect()("MSET", *(word for i in range(2000) for word in (f"ballast{i}", i)))
    rng = random.Random(os.environ.get("SEED", "1"))
    acknowledged, seen = [0] * WRITERS, [0]

    def transact(client, writer):
        steps = [("INCR", f"count{writer}"), ("SET", f"pad{writer}", "x" * 9000), ("INCR", "total")]
        while True:
            replies = client.pipeline([["MULTI"], *steps, ["EXEC"]] * 4)
            acknowledged[writer] = replies[-1][0]

    def watch_and_rewrite(client):
        while True:
            seen[0] = client.pipeline([("BGREWRITEAOF",), ("INCRBY", "total", 0)])[1]
            seen[0] = int(client("GET", "total"))

    def kill():
        time.sleep(rng.uniform(0.002, 0.06))
        server.kill()

    for _ in range(KILLS):
        clients = [server.connect() for _ in range(WRITERS + 1)]
        clients[0]("CONFIG", "SET", "appendfsync", rng.choice(["always", "everysec", "no"]))
        jobs = [lambda i=i, c=clients: transact(c[i], i) for i in range(WRITERS)]
        in_parallel(*map(until_killed, [*jobs, lambda c=clients: watch_and_rewrite(c[-1])]), kill)
        server.disconnect_all()
        client = server.start().connect()
        counts = [int(client("GET", f"count{i}") or 0) for i in range(WRITERS)]
        assert all(0 <= now - then <= 4 for now, then in zip(counts, acknowledged, strict=True))
        assert int(client("GET", "total") or 0) == sum(counts) >= seen[0]
        assert client("GET", "ballast1999") == b"1999"
        acknowledged[:] = counts
    assert sum(acknowledged) > 0
