"""Slow replicas, broken syncs and masters that have lost their data."""

import itertools
import os
import shutil
import socket

import pytest

from support.dataset import contents, fill
from support.faults import DiskFaults, SaverGate
from support.replication import HOST, Link, follow, info, settle, syncs
from support.resp import encode
from support.server import frozen, wait_until

MEGABYTE = 2**20


def write_megabytes(server, count):
    noise = os.urandom(MEGABYTE // 4)
    server.connect().pipeline(("SET", turn % 7, noise[turn:]) for turn in range(count * 4))


def test_a_slow_replicas_share_spills_to_disk(start, server):
    replica = follow(start(), server)
    settle(server, replica)
    with frozen(replica.process):
        write_megabytes(server, 60)
        wait_until(lambda: info(server)["mem_total_replication_buffers"] < 18 * MEGABYTE)
        assert info(server)["repl_spilled_bytes"] > 20 * MEGABYTE
    settle(server, replica)
    assert contents(replica) == contents(server)
    assert syncs(server) == (1, 0)
    wait_until(lambda: info(server)["repl_spilled_bytes"] == 0)


def test_a_replica_past_the_spill_limit_starts_over(start):
    master = start(repl_spill_limit="1mb")
    replica = follow(start(), master)
    settle(master, replica)
    with frozen(replica.process):
        write_megabytes(master, 45)
        wait_until(lambda: info(master)["connected_slaves"] == 0)
    settle(master, replica)
    assert contents(replica) == contents(master)
    assert syncs(master) == (2, 0)


def test_replicas_that_ask_together_share_a_snapshot(start, server, client):
    askers = [server.connect() for _ in range(3)]
    client.pipeline(("SET", key, key) for key in range(20_000))
    for asker in askers:
        asker.send("PSYNC", "?", -1)
    assert len({asker.read() for asker in askers}) == 1
    assert server.log().count("Starting a snapshot for replicas") < 3


def test_a_sync_that_breaks_off_leaves_the_old_data(start, server, client):
    fill(client)
    replica = start()
    replica.connect()("SET", "old", 1)
    with Link(server, allowance=9000) as link:
        follow(replica, link)
        wait_until(lambda: link.uses > 2)
        assert replica.connect()("KEYS", "*") == [b"old"]
        link.allowance = None
        settle(server, replica)
    assert contents(replica) == contents(server)


def test_data_is_rescued_from_a_master_that_came_back_empty(start, server, client, tmp_path):
    fill(client)
    expected = contents(server)
    replica = follow(start(), server)
    settle(server, replica)
    assert info(replica)["replica_rescues"] == 0
    server.kill()
    settle(server.start(), replica)
    assert replica.connect()("DBSIZE") == 0
    name = info(replica)["replica_rescue_file"]
    assert name in replica.log()
    (tmp_path / "rescued").mkdir()
    shutil.copy(replica.folder / name, tmp_path / "rescued/dump.rdb")
    assert contents(start(folder=tmp_path / "rescued")) == expected


class Master:
    """Takes a replica through the handshake, and then sends whatever the test likes."""

    def __init__(self):
        self.listener = socket.create_server((HOST, 0))
        self.listener.settimeout(60)
        self.port = self.listener.getsockname()[1]
        self.links = []

    def greet(self, answer):
        """Returns the replica's PSYNC."""
        self.links.append(link := self.listener.accept()[0])
        while b"PSYNC" not in (request := link.recv(1000)):
            link.sendall(b"+OK\r\n")
        link.sendall(answer)
        return request.split()[4::2]


@pytest.fixture
def master():
    master = Master()
    yield master
    for link in [master.listener, *master.links]:
        link.close()


ID = b"a" * 40
EMPTY = b"REDIS0010\xff" + bytes(8)


def full_sync(snapshot=EMPTY):
    return b"\n+FULLRESYNC %s 100\r\n\n$EOF:%s\r\n%s%s" % (ID, b"m" * 40, snapshot, b"m" * 40)


@pytest.mark.parametrize(
    "commands",
    [[("NOSUCH", "key")], [("LPUSH", "key", 1)], [("MULTI",), ("LPUSH", "key", 1), ("EXEC",)]],
)
def test_a_command_that_cannot_be_applied_stops_replication(server, client, master, commands):
    follow(server, master)
    stream = [("SET", "key", 1), *commands, ("SET", "key", 2)]
    master.greet(full_sync() + b"".join(encode(*words) for words in stream))
    wait_until(lambda: client.info()["replication_halted"])
    fields = client.info()
    assert fields["master_link_status"] == "down"
    assert fields["master_link_error"].startswith("cannot apply the master's")
    assert fields["master_link_error"] in server.log()
    assert client("GET", "key") == b"1"
    follow(server, master)
    assert master.greet(b"") == [b"?", b"-1"]


def test_a_malformed_stream_stops_replication(server, client, master):
    follow(server, master)
    master.greet(full_sync() + b"*1\r\n!\r\n")
    wait_until(lambda: client.info()["replication_halted"])
    assert client.info()["master_link_error"].startswith("cannot read the master's stream")


def test_a_replicas_own_limits_and_names_do_not_bind_its_master(start, server, client, tmp_path):
    (config := tmp_path / "replica.conf").write_text('rename-command set ""')
    replica = start(config=config, proto_max_bulk_len="1mb")
    settle(server, follow(replica, server))
    assert client.pipeline([("SET", "key", "x" * 2 * MEGABYTE), ("WAIT", 1, 0)]) == ["OK", 1]
    assert replica.connect()("STRLEN", "key") == 2 * MEGABYTE


def test_wait_does_not_count_a_replica_that_has_only_been_sent_the_snapshot(server, client):
    client("SET", "key", 1)
    server.connect()("PSYNC", "?", -1)
    wait_until(lambda: "state=online" in client.info()["slave0"])
    assert client("WAIT", 1, 10) == 0


def test_half_a_transaction_is_asked_for_again(server, client, master):
    follow(server, master)
    whole, half = encode("SELECT", 4), encode("MULTI") + encode("INCR", "key")
    master.greet(full_sync() + whole + half)
    master.links[-1].shutdown(socket.SHUT_WR)
    asked = master.greet(b"+CONTINUE\r\n" + half + encode("EXEC"))
    assert asked == [ID, b"%d" % (101 + len(whole))]
    client("SELECT", 4)
    assert wait_until(lambda: client("GET", "key")) == b"1"


@pytest.mark.parametrize(
    "answer",
    [full_sync(EMPTY[:9] + b"\0\3ke"), b"+FULLRESYNC short 1\r\n", b"+CONTINUE\r\n", b"x" * 9000],
    ids=["cut snapshot", "bad id", "nothing to continue", "long line"],
)
def test_a_bad_answer_changes_nothing(server, client, master, answer):
    client("SET", "old", 1)
    follow(server, master)
    master.greet(answer)
    assert master.greet(b"") == [b"?", b"-1"]
    assert client.info()["master_link_error"]
    assert client("GET", "old") == b"1"


def test_a_master_drops_a_silent_replica_and_then_its_backlog(start):
    master = start(repl_timeout=1, repl_backlog_ttl=1)
    assert master.connect()("PSYNC", "?", -1).startswith("FULLRESYNC")
    wait_until(lambda: info(master)["repl_backlog_active"] == 0)
    assert "it has timed out" in master.log()


def test_a_replica_that_cannot_continue_waits_for_a_busy_saver(start, tmp_path):
    gate = SaverGate(tmp_path)
    master = start(environment=gate.environment, repl_backlog_size="16kb")
    with master.connect() as first:
        history = first("PSYNC", "?", -1).split()[1]
    wait_until(lambda: info(master)["connected_slaves"] == 0)
    write_megabytes(master, 1)
    wait_until(lambda: info(master)["repl_backlog_first_byte_offset"] > 1)
    gate.close()
    master.connect()("BGSAVE")
    with socket.create_connection((HOST, master.port), timeout=20) as replica:
        replica.sendall(encode("PSYNC", history, 1))
        assert replica.recv(1) == b"\n"  # The master's keep-alive, once a second.
        gate.open()
        lines = (line for line in replica.makefile("rb") if line != b"\n")
        assert next(lines).startswith(b"+FULLRESYNC")


def test_a_silent_master_is_given_up(start, master):
    replica = follow(start(repl_timeout=1), master)
    master.greet(full_sync())
    assert master.greet(b"") == [ID, b"101"]
    assert "repl-timeout" in info(replica)["master_link_error"]


def test_a_restart_after_a_full_sync_loads_only_the_new_history(start, server, client):
    client("MSET", "new", 1, "other", 2)
    replica = start(appendonly="yes")
    replica.connect()("SET", "old", 1)
    settle(server, follow(replica, server))
    client("INCR", "new")
    assert client("WAITAOF", 0, 1, 0) == [0, 1]
    replica.kill()
    assert contents(replica.start()) == contents(server)


def test_no_disk_failure_in_a_sync_mixes_histories(start, server, client, tmp_path):
    faults, old = DiskFaults(tmp_path), [b"old1", b"old2", b"old3", b"old4", b"old5"]
    for call in itertools.count(1):
        client.pipeline([("FLUSHALL",), ("SET", "new", 1)])
        replica = start(appendonly="yes", appendfsync="always", environment=faults.environment)
        reader = replica.connect()
        reader("MSET", *(word for key in old for word in (key, 1)))
        faults.fail_from(call)
        follow(replica, server)
        while not faults.has_struck() and client("WAITAOF", 0, 1, 10) != [0, 1]:
            client("SET", "newer", 1)
        has_struck = faults.has_struck()
        assert sorted(reader("KEYS", "*")) == old or reader.info()["replica_rescues"] == 1
        replica.kill()
        faults.mend()
        keys = sorted(replica.start().connect()("KEYS", "*"))
        replica.stop()
        assert keys in (old, [b"new"], [b"new", b"newer"])
        if not has_struck:
            break
    assert call > 5
    assert keys != old


@pytest.mark.parametrize(("limit", "full_syncs"), [("256mb", 1), ("1mb", 2)])
def test_without_a_disk_a_slow_replica_gets_its_output_limit(start, tmp_path, limit, full_syncs):
    faults = DiskFaults(tmp_path)
    limits = f"replica {limit} 0 0"
    master = start(environment=faults.environment, client_output_buffer_limit=limits)
    replica = follow(start(), master)
    settle(master, replica)
    with frozen(replica.process):
        faults.fail_from(1)
        write_megabytes(master, 45)
        wait_until(lambda: "Cannot spill" in master.log())
        wait_until(lambda: info(master)["connected_slaves"] == 2 - full_syncs)
        faults.mend()
    settle(master, replica)
    assert contents(replica) == contents(master)
    assert syncs(master) == (full_syncs, 0)


def test_a_snapshot_that_is_damaged_again_and_again_halts_the_replica(server, client, master):
    follow(server, master)
    for _ in range(3):
        master.greet(full_sync(EMPTY[:9] + b"\0\3ke"))
    wait_until(lambda: client.info()["replication_halted"])


def test_waitaof_waits_for_the_masters_own_log(start, client):
    assert client("WAITAOF", 1, 0, 0).text.startswith("ERR WAITAOF cannot be used when numlocal")
    assert client("WAITAOF", 0, 1, 10) == [0, 0]
    logger = start(appendonly="yes").connect()
    assert logger.pipeline([("SET", "key", 1), ("WAITAOF", 1, 0, 0)]) == ["OK", [1, 0]]
