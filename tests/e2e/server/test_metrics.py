"""The HTTP port that serves /metrics, /healthz and /readyz."""

import os
from contextlib import ExitStack

import pytest

from support.replication import Link, follow, info, settle
from support.resp import Connection, Error
from support.server import Server, free_port, frozen, in_parallel, wait_until
from support.web import fetch, samples

READY = (200, "ok\n")


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def server(start, port):
    return start(metrics_port=port, busy_reply_threshold=1)


def readiness(server):
    return fetch(server.settings["metrics_port"], "/readyz")


def metrics(server):
    found = samples(fetch(server.settings["metrics_port"], "/metrics")[1])
    return {name.removeprefix("cinnabar_"): value for name, value in found.items()}


def test_metrics_follow_the_server(client, port):
    client.pipeline([["SET", "a", 1], ["SELECT", 3], ["SET", "b", 1, "EX", 100], ["GET", "b"]])
    client("EVAL", "return {err=ARGV[1]}", 0, 'a"}\\ x')
    for status, text in in_parallel(*[lambda: fetch(port, "/metrics?x=1")] * 4):
        found = samples(text)
        assert status == 200
        assert found['cinnabar_command_calls_total{command="set"}'] == 2
        assert found['cinnabar_keys{db="0"}'] == found['cinnabar_keys_expiring{db="3"}'] == 1
        assert found[r'cinnabar_errors_total{code="a\"}\\"}'] == 1
        assert found["cinnabar_keyspace_hits_total"] == found["cinnabar_is_master"] == 1


def test_other_requests(server, port):
    assert fetch(port, "/healthz") == fetch(port, "/readyz") == READY
    assert fetch(port, "/metrics", "HEAD") == (200, "")
    assert fetch(port, "/")[0] == 404
    assert fetch(port, "/metrics", "DELETE")[0] == 405
    for request, status in [(b"PING\r\n", b"400"), (b"x" * 8192, b"431")]:
        with Connection(port) as raw:
            raw.socket.sendall(request)
            assert raw.replies.read().startswith(b"HTTP/1.1 " + status)


def test_idle_connections_make_way(server, port):
    idle = [Connection(port) for _ in range(20)]
    assert fetch(port, "/healthz")[0] == 200
    assert idle[0].is_closed()
    for connection in idle:
        connection.close()


def test_a_busy_script_holds_nothing_up(server, client, port):
    server.connect().send("EVAL", "while true do end", 0)
    wait_until(lambda: isinstance(client("PING"), Error))
    assert fetch(port, "/metrics")[0] == 503
    assert fetch(port, "/healthz")[0] == 200
    assert readiness(server) == (503, "busy with a script\n")
    client("SCRIPT", "KILL")
    wait_until(lambda: fetch(port, "/metrics")[0] == 200)
    assert readiness(server) == READY


def test_a_server_is_ready_once_it_has_loaded(tmp_path, port):
    os.mkfifo(tmp_path / "dump.rdb")
    server = Server(tmp_path, metrics_port=port)
    with ExitStack() as stack:
        server.launch()
        stack.callback(server.stop)
        with (tmp_path / "dump.rdb").open("wb") as pipe:
            wait_until(server.ping)
            assert fetch(port, "/healthz") == readiness(server) == (503, "loading\n")
            pipe.write(b"REDIS0010\xff" + bytes(8))
        wait_until(lambda: readiness(server) == READY)


def test_a_replica_is_ready_once_it_has_synced_with_this_master(start, server, client, port):
    unsynced = (503, "it has yet to sync with its master\n")
    master = start()
    settle(master, follow(server, master))
    assert readiness(server) == READY
    master.kill()
    wait_until(lambda: not metrics(server)["master_link_up"])
    assert readiness(server) == READY
    assert "master_silence_seconds" in metrics(server)
    client("CONFIG", "SET", "replica-serve-stale-data", "no")
    assert readiness(server) == (503, "its link is down, and it may not serve stale data\n")
    client("CONFIG", "SET", "replica-serve-stale-data", "yes")
    client("REPLICAOF", "127.0.0.1", free_port())
    assert (readiness(server), fetch(port, "/healthz")) == (unsynced, READY)
    assert "master_silence_seconds" not in metrics(server)
    client("REPLICAOF", "NO", "ONE")
    assert readiness(server) == READY


def test_a_replica_that_has_dropped_its_data_is_not_ready(start, server, client):
    master = start()
    master.connect()("SET", "old", 1)
    with Link(master) as link:
        settle(master, follow(server, link))
        assert client("CONFIG", "SET", "repl-diskless-load", "flushdb") == "OK"
        link.cut()
        master.kill()
        master.start().connect().pipeline(("SET", key, os.urandom(10_000)) for key in range(200))
        link.allowance = 1_500_000
        link.mend()
        dropped = (503, "it dropped its data for a sync that has not finished\n")
        wait_until(lambda: readiness(server) == dropped)
        link.allowance = None
        wait_until(lambda: readiness(server) == READY)


def test_a_halted_replica_is_not_ready_and_is_counted(start, port):
    def halts():
        found = metrics(replica)
        return found["replication_halted"], found["replication_halts_total"]

    master, replica = start(), start(metrics_port=port, enable_debug_command="yes")
    settle(master, follow(replica, master))
    assert halts() == (0, 0)
    replica.connect()("DEBUG", "POPULATE", 1)
    master.connect()("INCR", "key:0")
    wait_until(lambda: halts() == (1, 1))
    assert readiness(replica) == (503, "replication has halted\n")
    assert fetch(port, "/healthz") == READY
    settle(master, follow(replica, master))
    assert (halts(), readiness(replica)) == ((0, 1), READY)


def test_a_master_measures_each_replicas_lag(start, server, client):
    def lag(replica):
        name, address = "replica_lag_bytes{", f'address="127.0.0.1:{replica.port}"}}'
        found = metrics(server)
        (series,) = (each for each in found if each.startswith(name) and each.endswith(address))
        return found[series]

    prompt, slow = follow(start(), server), follow(start(), server)
    settle(server, prompt, slow)
    assert client.pipeline([["SET", "k", 1], ["WAIT", 2, 0]]) == ["OK", 2]
    with frozen(slow.process):
        assert client.pipeline([["SET", "k", "x" * 5000], ["WAIT", 1, 0]]) == ["OK", 1]
        assert lag(prompt) < 5000 < lag(slow)
        server.connect()("PSYNC", "?", -1)  # It acknowledges nothing, so its lag is unknown.
        assert "lag_bytes" not in info(server)["slave2"]


def test_a_cluster_node_is_ready_only_while_the_cluster_is_up(new_cluster, port):
    node = new_cluster().add_master(0, 100, metrics_port=port)
    assert readiness(node.server) == (503, "the cluster is down\n")
    assert node("CLUSTER", "ADDSLOTSRANGE", 101, 16383) == "OK"
    wait_until(lambda: readiness(node.server) == READY)


def test_a_groups_failovers_and_its_fence_show(new_group, etcd):
    def shows(member, **expected):
        wait_until(lambda: metrics(member).items() >= expected.items())

    group = new_group()
    old, new = group.add(metrics_port=free_port()), group.add(metrics_port=free_port())
    shows(old, failover_eligible_replicas=1, failover_fenced=0)
    shows(new, failover_eligible=1, failover_lag_bytes=0)
    wait_until(lambda: readiness(old) == readiness(new) == READY)
    assert old.connect()("FAILOVER") == "OK"
    shows(old, failovers_total=1, failovers_won_total=0, failover_eligible=1)
    shows(new, failovers_total=1, failovers_won_total=1, failover_eligible_replicas=1)
    admin = new.connect()
    with frozen(etcd.process), frozen(old.process):
        assert admin("CONFIG", "SET", "cluster-node-timeout", 200) == "OK"
        wait_until(lambda: readiness(new)[1].startswith("it is fenced"))
        shows(new, failover_fenced=1)
        assert admin("CONFIG", "SET", "cluster-node-timeout", 15000) == "OK"
    wait_until(lambda: readiness(new) == READY)
