"""Masters, replicas and their replicas end up with the same data, whatever happens to the links."""

import re
import subprocess

import pytest

from support.dataset import contents, fill
from support.replication import HOST, Link, follow, info, settle, syncs, write_at_random
from support.resp import Error
from support.server import frozen, in_parallel, wait_until


@pytest.fixture
def replica(start, server):
    replica = start(replicaof=f"{HOST} {server.port}")
    settle(server, replica)
    return replica


def assert_equal(master, *replicas):
    settle(master, *replicas)
    expected = contents(master)
    for replica in replicas:
        assert contents(replica) == expected


def test_a_chain_stays_equal_through_cut_links_and_kills(start):
    master = start()
    fill(master.connect())
    with Link(master) as link:
        middle = start(replicaof=f"{HOST} {link.port}")
        last = start(replicaof=f"{HOST} {middle.port}")

        def cut_link():
            link.cut()
            link.mend()

        def crash(victim):
            return lambda: (victim.connect()("SAVE"), victim.kill(), victim.start())

        def forget(victim):
            return lambda: (victim.kill(), (victim.folder / "dump.rdb").unlink(), victim.start())

        troubles = [
            lambda: None,
            cut_link,
            crash(middle),
            crash(last),
            forget(last),
            forget(middle),
        ]
        for seed, trouble in enumerate(troubles):
            in_parallel(
                lambda: write_at_random(master, seed, 1500),  # noqa: B023
                lambda: write_at_random(master, -seed - 1, 1500),  # noqa: B023
                trouble,
            )
            assert_equal(master, middle, last)
        master.connect()("SAVE")
        write_at_random(master, "lost", 500)
        master.kill()
        master.start()
        assert_equal(master, middle, last)


def test_a_snapshot_from_a_busy_replica_matches_its_offset(start, server, replica):
    def count():
        client = server.connect()
        for turn in range(150):
            steps = [("SELECT", turn % 3), ("INCR", "a"), ("MULTI",), ("INCR", "b")]
            client.pipeline([*steps, ("SELECT", 5), ("INCR", "c"), ("EXEC",)] * 20)

    newcomers = [start() for _ in range(3)]
    in_parallel(count, lambda: [follow(newcomer, replica) for newcomer in newcomers])
    assert_equal(server, replica, *newcomers)


def test_a_dropped_link_resumes_where_it_was(server, client, replica):
    client.pipeline([("SELECT", 3), ("SET", "before", 1)])
    assert client("CLIENT", "KILL", "TYPE", "replica") == 1
    client("SET", "after", 1)
    assert_equal(server, replica)
    assert replica.connect()("CLIENT", "KILL", "TYPE", "master") == 1
    client("SET", "last", 1)
    assert_equal(server, replica)
    assert syncs(server) == (1, 2)


def test_a_replica_that_missed_more_than_the_backlog_starts_over(start):
    master = start(repl_backlog_size="16kb")
    with Link(master) as link:
        replica = follow(start(), link)
        settle(master, replica)
        link.cut()
        wait_until(lambda: info(master)["connected_slaves"] == 0)
        master.connect().pipeline(("SET", key, "x" * 100_000) for key in range(9))
        link.mend()
        assert_equal(master, replica)
    assert syncs(master) == (2, 0)


def test_clean_restarts_resume(start):
    master = start(save="3600 1")
    replica = start(save="3600 1", replicaof=f"{HOST} {master.port}")
    settle(master, replica)
    client = master.connect()
    client.pipeline([("SELECT", 7), ("SET", "first", 1), ("WAIT", 1, 0)])
    replica.stop()
    client("SET", "second", 2)
    assert_equal(master, replica.start())
    assert syncs(master) == (1, 1)
    client("SET", "third", 3)
    master.stop()
    assert_equal(master.start(), replica)
    assert syncs(master) == (0, 1)


def test_a_replica_saves_what_a_full_sync_brought(start, server, client):
    fill(client)
    replica = follow(start(save="3600 1"), server)
    settle(server, replica)
    wait_until(lambda: info(replica)["rdb_saves"] == 1)
    replica.kill()
    assert contents(replica.start()) == contents(server)
    assert info(replica)["rdb_changes_since_last_save"] == 0


def test_everyone_resumes_from_a_promoted_replica(start, server, client, replica):
    sibling = follow(start(), server)
    client.pipeline([("SELECT", 2), ("SET", "old", 1)])
    settle(server, replica, sibling)
    old_id = info(server)["master_replid"]
    assert replica.connect()("SLAVEOF", "NO", "ONE") == "OK"
    replica.connect()("SET", "new", 1)
    assert_equal(replica, follow(sibling, replica), follow(server, replica))
    assert syncs(replica) == (0, 2)
    assert info(server)["master_replid2"] == old_id


def test_a_replica_hides_expired_keys_but_never_deletes_them(start, server, client):
    with Link(server) as link:
        replica = follow(start(), link)
        settle(server, replica)
        client.pipeline(
            [("MULTI",), ("SET", "key", 1, "PX", 20), ("CLIENT", "PAUSE", 10**9, "WRITE")]
        )
        client("EXEC")
        settle(server, replica)
        link.cut()
        reader = replica.connect()
        wait_until(lambda: reader("GET", "key") is None and client("GET", "key") is None)
        assert client("DBSIZE") == 1
        client("CLIENT", "UNPAUSE")
        wait_until(lambda: client("DBSIZE") == 0)
        assert reader("DBSIZE") == 1
        link.mend()
        wait_until(lambda: reader("DBSIZE") == 0)


def test_roles_are_reported_and_enforced(server, client, replica):
    reader = replica.connect()
    assert client.pipeline([("SET", "key", 1), ("WAIT", 1, 0)]) == ["OK", 1]
    role, offset, [(host, port, _)] = client("ROLE")
    assert (role, host, int(port)) == (b"master", HOST.encode(), replica.port)
    assert reader("ROLE")[:4] == [b"slave", HOST.encode(), server.port, b"connected"]
    assert offset > 0
    assert replica.connect(3)("HELLO")[b"role"] == b"replica"
    assert reader("CONFIG", "GET", "replicaof")[1] == f"{HOST} {server.port}".encode()
    assert reader("SET", "key", 2) == Error("READONLY You can't write against a read only replica.")
    assert reader("REPLICAOF", HOST, server.port) == "OK Already connected to specified master"
    assert reader("REPLICAOF", HOST, 65536) == Error("ERR Invalid master port")
    assert reader("READONLY") == Error("ERR This instance has cluster support disabled")
    assert reader("WAIT", 0, 0).text.startswith("ERR WAIT cannot be used with replica")
    reader("CONFIG", "SET", "slave-read-only", "no", "replica-serve-stale-data", "no")
    assert reader("SET", "local", 2) == "OK"
    server.stop()
    wait_until(lambda: reader.info()["master_link_status"] == "down")
    wait_until(lambda: isinstance(reader("GET", "key"), Error))
    assert reader("GET", "key").text.startswith("MASTERDOWN")


def test_a_command_that_fails_after_a_change_does_not_stop_a_replica(server, client, replica):
    cut_short = b"HYLL\1\0\0\0" + bytes(8) + b"\x7b\xff"  # It lacks the last registers.
    client("SET", "sketch", cut_short, "EX", 10**6)
    assert client("PFADD", "sketch", *range(200)).text.startswith("INVALIDOBJ")
    assert client("GET", "sketch") != cut_short
    assert_equal(server, replica)


def test_log_lines_show_the_role(replica):
    assert replica.connect()("REPLICAOF", "NO", "ONE") == "OK"
    roles = {text: role for role, text in re.findall(r"\d:([MS]) .*? \* (.*)", replica.log())}
    assert (roles["Following the master's stream"], roles["Now a master"]) == ("S", "M")


def test_messages_reach_a_replicas_subscribers(client, replica):
    listener = replica.connect()
    listener("SUBSCRIBE", "news")
    client("PUBLISH", "news", "hello")
    assert listener.read() == [b"message", b"news", b"hello"]


def test_blocked_clients_are_released_when_a_master_is_demoted(start, server, client):
    popper, waiter = server.connect(), server.connect()
    popper.send("BLPOP", "list", 0)
    waiter.send("WAIT", 1, 0)
    wait_until(lambda: client.info()["blocked_clients"] == 2)
    follow(server, start())
    assert popper.read().text.startswith("UNBLOCKED force unblock")
    assert waiter.read().text.startswith("UNBLOCKED force unblock")
    assert popper.is_closed() and waiter.is_closed()


def test_wait_is_for_the_callers_own_writes(server, client, replica):
    other = server.connect()
    client("SET", "mine", 1)
    assert other.pipeline([("SET", "theirs", 1), ("WAIT", 1, 0)]) == ["OK", 1]
    replica.connect()("CLIENT", "PAUSE", 10**9, "WRITE")
    other("SET", "theirs", 2)
    assert [one("WAIT", 1, 20) for one in (client, other, server.connect())] == [1, 0, 1]
    client.send("BLPOP", "list", 0)
    wait_until(lambda: other.info()["blocked_clients"])
    other("RPUSH", "list", 1)
    assert client.read() == [b"list", b"1"]
    assert client("WAIT", 1, 20) == 0


def test_a_client_that_follows_redirects_is_sent_to_the_master(server, replica):
    client, redirect = replica.connect(), Error(f"REDIRECT {HOST}:{server.port}")
    assert client("CLIENT", "CAPA", "redirect") == "OK"
    commands = [("SET", "k", 1), ("GET", "k"), ("EVAL", "return redis.call('GET', 'k')", 0)]
    assert client.pipeline(commands) == [redirect, redirect, None]
    assert client("READONLY") == "OK"
    assert client.pipeline(commands) == [redirect, None, None]
    assert client.pipeline([("REPLICAOF", "NO", "ONE"), commands[0]]) == ["OK", "OK"]


def test_wait_counts_only_replicas_that_have_the_write(server, client, replica):
    replica.connect()("CLIENT", "PAUSE", 10**9, "WRITE")
    client("SET", "key", 1)
    assert client("WAIT", 1, 20) == 0
    client.send("WAIT", 1, 0)
    replica.connect()("CLIENT", "UNPAUSE")
    assert client.read() == 1
    assert replica.connect()("GET", "key") == b"1"
    assert client("WAIT", 2, 20) == 1


def test_writes_need_enough_replicas(start):
    master = start(min_slaves_to_write=1)
    client = master.connect()
    refusal = Error("NOREPLICAS Not enough good replicas to write.")
    assert client("SET", "key", 1) == refusal
    replica = follow(start(), master)
    wait_until(lambda: client("SET", "key", 1) == "OK")
    replica.kill()
    wait_until(lambda: client("SET", "key", 1) == refusal)


def test_a_replica_signs_in_and_announces_itself(start, server, client):
    client("ACL", "SETUSER", "copier", "on", ">secret", "+psync", "+replconf", "+ping")
    client("CONFIG", "SET", "requirepass", "other")
    replica = start(masteruser="copier", masterauth="wrong", replica_announce_ip="127.0.0.9")
    reader = follow(replica, server).connect()
    wait_until(lambda: "WRONGPASS" in reader.info().get("master_link_error", ""))
    reader("CONFIG", "SET", "masterauth", "secret", "replica-announce-port", 7)
    assert client.pipeline([("SET", "key", 1), ("WAIT", 1, 0)]) == ["OK", 1]
    assert client.info()["slave0"].startswith("ip=127.0.0.9,port=7,state=online")


def test_failover_changes_places_and_loses_nothing(server, client, replica):
    def write_until_refused():
        writer, confirmed = server.connect(), 0
        while isinstance(reply := writer("INCR", "count"), int):
            confirmed = reply
        assert reply.text.startswith("READONLY")
        return confirmed

    def fail_over():
        wait_until(lambda: client("GET", "count"))
        assert client("FAILOVER", "TO", HOST, replica.port) == "OK"

    confirmed, _ = in_parallel(write_until_refused, fail_over)
    assert int(replica.connect()("GET", "count")) == confirmed
    assert_equal(replica, server)
    assert syncs(replica) == (0, 1)
    assert info(server)["master_failover_state"] == "no-failover"


@pytest.mark.parametrize("timeout", [20, None])
def test_a_failover_that_cannot_finish_is_given_up(client, replica, timeout):
    replica.connect()("CLIENT", "PAUSE", 10**9, "WRITE")
    client("SET", "key", 1)
    assert client("FAILOVER", *(["TIMEOUT", timeout] if timeout else [])) == "OK"
    if not timeout:
        assert client.info()["master_failover_state"] == "waiting-for-sync"
        assert client("FAILOVER", "ABORT") == "OK"
    assert client("SET", "key", 2) == "OK"
    assert client("FAILOVER", "ABORT") == Error("ERR No failover in progress.")


def test_shutdown_waits_for_a_lagging_replica(server, client, replica):
    with frozen(replica.process):
        client.pipeline(("SET", key, "x" * 100_000) for key in range(150))
        stopper = server.connect()
        stopper.send("SHUTDOWN")
        wait_until(lambda: "Waiting for replicas" in server.log())
        assert client("SHUTDOWN", "ABORT") == "OK"
        assert stopper.read() == Error("ERR Errors trying to SHUTDOWN. Check logs.")
        assert client("SET", "last", 1) == "OK"
        stopper.send("SHUTDOWN")
        wait_until(lambda: server.log().count("Waiting for replicas") == 2)
    assert server.process.wait(60) == 0
    assert replica.connect()("DBSIZE") == 151


def test_shutdown_now_does_not_wait(server, client, replica):
    replica.connect()("CLIENT", "PAUSE", 10**9, "WRITE")
    client("SET", "key", 1)
    client.send("SHUTDOWN", "NOW")
    assert server.process.wait(60) == 0
    assert "Waiting for replicas" not in server.log()


def test_redis_cli_fetches_a_backup(start, server, client, tmp_path):
    fill(client)
    (tmp_path / "copy").mkdir()
    command = ["redis-cli", "-p", str(server.port), "--rdb", tmp_path / "copy/dump.rdb"]
    subprocess.run(command, check=True, capture_output=True, timeout=60)
    assert contents(start(folder=tmp_path / "copy")) == contents(server)
    assert info(server)["repl_backlog_active"] == 0


def test_a_write_just_before_a_busy_script_reaches_the_replica(start):
    master = start(threads=1, busy_reply_threshold=1)
    replica = follow(start(), master)
    settle(master, replica)
    killer, reader = master.connect(), replica.connect()
    master.connect().send_all([("SET", "k", "v"), ("EVAL", "while true do end", 0)])
    wait_until(lambda: reader("GET", "k"))
    wait_until(lambda: killer("SCRIPT", "KILL") == "OK")
