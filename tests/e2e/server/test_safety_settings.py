"""A setting about safety or durability either works or is refused."""

import subprocess

import pytest

from support.faults import DiskFaults
from support.replication import HOST, settle
from support.server import CINNABAR, wait_until


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("rdbchecksum", "checksum is always written and verified"),
        ("replica-ignore-disk-write-errors", "still follows its master"),
    ],
)
def test_what_cannot_be_turned_off_is_refused(client, name, reason):
    assert client("CONFIG", "SET", name, "yes") == "OK"
    assert "CONFIG SET failed" in client("CONFIG", "SET", name, "no").text
    command = [CINNABAR, "--port", "0", f"--{name}", "no"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert reason in result.stderr


def test_replica_follows_while_its_log_fails_and_then_mends_it(start, tmp_path):
    faults, master = DiskFaults(tmp_path), start()
    replica = start(
        replicaof=f"{HOST} {master.port}",
        appendonly="yes",
        replica_ignore_disk_write_errors="yes",
        environment=faults.environment,
    )
    writer, reader = master.connect(), replica.connect()
    settle(master, replica)
    writer("INCR", "k")
    assert writer("WAITAOF", 0, 1, 0) == [0, 1]
    faults.fail_from(1)
    writer("INCR", "k")
    wait_until(lambda: reader.info()["aof_last_write_status"] == "err")
    writer("INCR", "k")
    wait_until(lambda: reader("GET", "k") == b"3")
    faults.mend()
    wait_until(lambda: reader.info()["aof_last_write_status"] == "ok")
    replica.kill()
    assert start(folder=replica.folder, appendonly="yes").connect()("GET", "k") == b"3"
