"""Full syncs without a disk or without spare memory, and those that cannot or should not happen."""

import os
import socket

import pytest

from support.dataset import contents, fill
from support.faults import DiskFaults
from support.replication import HOST, Link, follow, info, settle, syncs
from support.resp import encode
from support.server import wait_until

MB = 2**20
NO_DISK = "/proc"  # Not even root can create a file there.


def store(server, megabytes, prefix="key"):
    noise = os.urandom(MB // 64)
    server.connect().pipeline(("SET", f"{prefix}{i}", noise) for i in range(megabytes * 64))


def diskless_header(master):
    with master.connect() as backup:
        backup.send_all([("REPLCONF", "capa", "eof", "rdb-only", 1), ("SYNC",)])
        return backup.replies.read().split(b"\r\n", 2)[2][:9]


@pytest.mark.parametrize(("masters", "replicas"), [(True, False), (False, True), (True, True)])
def test_neither_end_needs_a_disk(start, masters, replicas):
    master = start(**{"dir": NO_DISK} if masters else {})
    client = master.connect()
    fill(client)
    store(master, 8)
    followers = [follow(start(**{"dir": NO_DISK} if replicas else {}), master) for _ in range(2)]
    for turn in range(300):
        client("RPUSH", "meanwhile", turn)
    settle(master, *followers)
    assert [contents(replica) for replica in followers] == [contents(master)] * 2
    assert syncs(master) == (2, 0)
    assert ("diskless" in master.log()) == masters


def test_disks_that_fill_up_in_a_sync_are_done_without(start, tmp_path):
    faults = DiskFaults(tmp_path)
    master, replica = (start(environment=faults.environment) for _ in range(2))
    fill(master.connect())
    faults.fail_from(1)
    settle(master, follow(replica, master))
    assert contents(replica) == contents(master)
    assert replica.log().count("cannot be stored") == 1  # Else the two may fail in turn for ever.


def test_a_diskless_snapshot_starts_over_if_its_header_promised_too_little(start):
    master = start(dir=NO_DISK)
    master.connect()("XADD", "s", "IDMP", "producer", 1, "*", "a", 1)
    replica = follow(start(), master)
    settle(master, replica)
    assert contents(replica) == contents(master)
    assert syncs(master) == (2, 0)
    master.connect()("DEL", "s")
    assert [diskless_header(master) for _ in range(2)][1] == b"REDIS0009"


def ask_for_diskless_snapshot(master):
    backup = socket.create_connection((HOST, master.port))
    backup.sendall(encode("REPLCONF", "capa", "eof", "rdb-only", 1) + encode("SYNC"))
    return backup


def test_a_stalled_replica_is_dropped_from_a_diskless_sync_that_another_shares(start):
    master = start(dir=NO_DISK)
    store(master, 40)
    with ask_for_diskless_snapshot(master):  # Holds the saver, so that the next two share a cut.
        wait_until(lambda: info(master)["current_save_keys_total"])
        stalled, reader = (ask_for_diskless_snapshot(master) for _ in range(2))
        wait_until(lambda: info(master)["connected_slaves"] == 3)
    with stalled, reader:
        master.connect()("CONFIG", "SET", "repl-timeout", 4)
        _, header, rest = reader.makefile("rb").read().split(b"\r\n", 2)
    assert rest.endswith(header[-40:])
    assert master.log().count("it has timed out") == 1
    assert master.log().count("Starting a snapshot") == 2


def test_a_stalled_diskless_sync_keeps_the_writes_that_it_must_set_aside(start):
    master = start(dir=NO_DISK)
    store(master, 40)
    before = contents(master)
    with ask_for_diskless_snapshot(master) as backup:
        wait_until(lambda: info(master)["current_save_keys_total"])
        store(master, 40)
        _, header, rest = backup.makefile("rb").read().split(b"\r\n", 2)
    restored = start()
    restored.kill()
    assert rest.endswith(header[-40:])
    (restored.folder / "dump.rdb").write_bytes(rest[:-40])
    assert contents(restored.start()) == before


def test_without_diskless_sync_a_master_needs_its_disk(start):
    master = start(dir=NO_DISK, repl_diskless_sync="no")
    follow(start(), master)
    wait_until(lambda: "Cannot write a snapshot for replicas" in master.log())
    assert "diskless" not in master.log()


def test_functions_can_be_fetched_alone(start, server, client, tmp_path):
    fill(client)
    backup = server.connect()
    assert backup("REPLCONF", "rdb-only", 1, "rdb-filter-only", "functions") == "OK"
    backup.send("SYNC")
    size = int(backup.replies.readline()[1:])
    (tmp_path / "dump.rdb").write_bytes(backup.replies.read(size))
    assert contents(start(folder=tmp_path)) == {"libraries": contents(server)["libraries"]}


def test_the_stream_can_be_followed_without_the_keys(server, client):
    client("SET", "before", 1)
    watcher = server.connect()
    assert watcher("REPLCONF", "rdb-filter-only", "") == "OK"
    watcher.send("SYNC")
    assert b"before" not in watcher.replies.read(int(watcher.replies.readline()[1:]))
    wait_until(
        lambda: client.info()["connected_clients"] == 1
    )  # Once the harness's probe has gone.
    client("SET", "after", 1)
    commands = (words for words in iter(watcher.read, None) if words != [b"PING"])
    assert [next(commands), next(commands)] == [[b"SELECT", b"0"], [b"SET", b"after", b"1"]]


@pytest.mark.parametrize(
    ("settings", "drops"),
    [
        ({}, False),
        ({"maxmemory": "30mb"}, True),
        ({"maxmemory": "30mb", "dir": NO_DISK}, True),
        ({"maxmemory": "30mb", "repl_diskless_load": "swapdb"}, False),
        ({"repl_diskless_load": "flushdb"}, True),
    ],
)
def test_old_data_goes_first_only_if_both_cannot_be_held(start, settings, drops):
    master, replica = start(), start(**settings)
    store(master, 16, "new")
    store(replica, 16, "old")
    settle(master, follow(replica, master))
    assert contents(replica) == contents(master)
    assert ("Dropping the old data" in replica.log()) == drops
    assert not drops or info(replica)["used_memory_peak"] < 30 * MB


def test_a_replica_that_lost_its_data_to_a_broken_sync_logs_afresh_as_a_master(start):
    master, replica = start(), start(repl_diskless_load="flushdb", appendonly="yes")
    store(master, 4)
    client = replica.connect()
    client("SET", "old", 1)
    with Link(master, allowance=MB) as link:
        follow(replica, link)
        wait_until(lambda: link.uses > 1)
        wait_until(lambda: client("REPLICAOF", "NO", "ONE") == "OK")
    wait_until(lambda: client("SET", "new", 1) == "OK")
    assert client("WAITAOF", 1, 0, 0) == [1, 0]
    replica.kill()
    assert replica.start().connect()("KEYS", "*") == [b"new"]


@pytest.mark.parametrize("logs", ["yes", "no"])
def test_an_emptied_replica_says_so_and_keeps_its_files(start, logs):
    first, second = start(), start()
    replica = start(databases=2, repl_diskless_load="flushdb", appendonly=logs, save="9999 1")
    settle(first, follow(replica, first))
    first.connect()("SET", "old", 1)
    settle(first, replica)
    client = replica.connect()
    wait_until(lambda: client("SAVE") == "OK" and not client.info()["aof_rewrite_in_progress"])
    fill(second.connect())
    follow(replica, second)
    wait_until(lambda: client.info()["replication_halted"])
    assert (client("DBSIZE"), client.info()["slave_repl_offset"]) == (0, 0)
    assert client.info()["replica_rescues"] == 1
    client("BGREWRITEAOF")
    assert client("SAVE").text.startswith("ERR cannot save")
    replica.stop()
    assert replica.start().connect()("KEYS", "*") == [b"old"]


@pytest.mark.parametrize("way", ["disabled", "swapdb"])
def test_a_snapshot_that_can_never_load_halts_the_replica(start, way):
    master, replica = start(), start(databases=2, repl_diskless_load=way)
    fill(master.connect())
    client = replica.connect()
    client("SET", "old", 1)
    follow(replica, master)
    wait_until(lambda: client.info()["replication_halted"])
    assert "set databases to more than 11" in client.info()["master_link_error"]
    assert (syncs(master), client("GET", "old")) == ((1, 0), b"1")
    master.connect().pipeline([("SELECT", 11), ("FLUSHDB",)])
    settle(master, follow(replica, master))


def test_only_the_newest_and_the_fullest_rescue_files_are_kept(start):
    master = start()
    replica = follow(start(), master)
    (replica.folder / "rescue-1700000000000-42.rdb").touch()  # An earlier release's.

    def lose(keys, size=1):
        master.connect().pipeline(("SET", key, os.urandom(size)) for key in range(keys))
        settle(master, replica)
        master.kill()
        settle(master.start(), replica)
        return [int(path.stem.split("-")[-1]) for path in sorted(replica.folder.glob("*.rdb"))]

    assert [lose(keys) for keys in (100, 100, 50, 60, 200)] == [
        [42, 100],
        [42, 100],
        [42, 100, 50],
        [42, 100, 60],
        [42, 200],
    ]
    assert [lose(2, MB), lose(300)] == [[42, 200, 2], [42, 2, 300]]


@pytest.mark.parametrize("settings", [{"dir": NO_DISK}, {"rdb_del_sync_files": "yes"}])
def test_a_replica_without_files_follows_a_master_that_came_back_empty(start, settings):
    master, replica = start(), start(**settings)
    fill(replica.connect())
    settle(master, follow(replica, master))
    assert not list(replica.folder.glob("*.rdb"))
    assert replica.connect()("DBSIZE") == 0
