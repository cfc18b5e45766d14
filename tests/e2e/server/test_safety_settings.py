"""A setting about safety or durability either works or is refused."""

import subprocess

import pytest

from support.faults import DiskFaults
from support.replication import HOST, settle
from support.server import CINNABAR, wait_until


@pytest.mark.parametrize(
    ("name", "off", "on", "reason"),
    [("rdma-port", "0", "1", "by RDMA"), ("gopher-enabled", "no", "yes", "Gopher protocol")],
)
def test_what_cannot_be_turned_on_is_refused(client, name, off, on, reason):
    assert client("CONFIG", "SET", name, off) == "OK"
    assert "CONFIG SET failed" in client("CONFIG", "SET", name, on).text
    command = [CINNABAR, "--port", "0", f"--{name}", on]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert reason in result.stderr


def write_to_failing_replica(start, faults, ignores_errors):
    """The replica has logged one INCR, and its disk fails at the second."""
    master = start()
    replica = start(
        replicaof=f"{HOST} {master.port}",
        appendonly="yes",
        replica_ignore_disk_write_errors=ignores_errors,
        environment=faults.environment,
    )
    writer, reader = master.connect(), replica.connect()
    settle(master, replica)
    writer("INCR", "k")
    assert writer("WAITAOF", 0, 1, 0) == [0, 1]
    faults.fail_from(1)
    writer("INCR", "k")
    return master, replica, writer, reader


def test_a_replica_that_must_keep_its_writes_waits_for_its_disk(start, tmp_path):
    faults = DiskFaults(tmp_path)
    master, replica, writer, reader = write_to_failing_replica(start, faults, "no")
    wait_until(lambda: "cannot write to its disk" in reader.info().get("master_link_error", ""))
    assert reader("PING").text.startswith("MISCONF")
    assert writer.pipeline([("INCR", "k"), ("WAIT", 1, 20)]) == [3, 0]
    faults.mend()
    settle(master, replica)
    assert reader.pipeline([("PING",), ("GET", "k")]) == ["PONG", b"3"]


def test_replica_follows_while_its_log_fails_and_then_mends_it(start, tmp_path):
    faults = DiskFaults(tmp_path)
    master, replica, writer, reader = write_to_failing_replica(start, faults, "yes")
    wait_until(lambda: reader.info()["aof_last_write_status"] == "err")
    writer("INCR", "k")
    wait_until(lambda: reader("GET", "k") == b"3")
    faults.mend()
    wait_until(lambda: reader.info()["aof_last_write_status"] == "ok")
    replica.kill()
    assert start(folder=replica.folder, appendonly="yes").connect()("GET", "k") == b"3"
