"""Filesystems that cannot sync or lock a folder, such as CIFS and VirtualBox's shares."""

import errno

import pytest

from support.faults import filesystem
from support.logs import crash_and_restart, refusal_of, rewrite
from support.server import Server, wait_until


@pytest.mark.parametrize("error", [errno.EINVAL, errno.ENOTSUP, errno.ENOLCK, errno.ENOSYS])
def test_data_is_kept_without_folder_syncs_or_locks(start, tmp_path, error):
    lacking = filesystem(folder_sync=error, ofd_lock=error, plain_lock=error)
    config = tmp_path / "cinnabar.conf"
    config.write_text("appendonly yes\n")
    server = start(config=config, environment=lacking, save="3600 1")
    client = server.connect()
    assert client("SET", "k", "v") == client("SAVE") == client("CONFIG", "REWRITE") == "OK"
    assert rewrite(client) == "ok"
    replica = start(environment=lacking).connect()
    replica("REPLICAOF", "127.0.0.1", server.port)
    wait_until(lambda: replica("GET", "k") == b"v")
    assert server.log().count("cannot sync a folder") == 1
    assert server.log().count("nothing keeps another server") == 1
    assert crash_and_restart(server)("GET", "k") == b"v"


def test_a_lock_file_keeps_servers_apart_where_a_folder_cannot_be_locked(start):
    lacking = filesystem(ofd_lock=errno.EINVAL)
    first = start(environment=lacking)
    assert first.connect().pipeline([["SAVE"], ["SAVE"]]) == ["OK", "OK"]
    assert first.log().count("is locked instead") == 1
    second = start(folder=first.folder, environment=lacking)
    assert second.connect()("SAVE") == "OK"
    first.stop()
    assert second.connect()("SAVE") == "OK"
    assert second.log().count("Another server in this folder") == 1


@pytest.mark.parametrize(
    "errors",
    [
        {"folder_sync": errno.EIO},
        {"ofd_lock": errno.EIO},
        {"ofd_lock": errno.EINVAL, "plain_lock": errno.EIO},
    ],
)
def test_an_io_error_is_still_an_error(tmp_path, errors):
    launcher = ["env", *map("=".join, filesystem(**errors).items())]
    assert "Input/output error" in refusal_of(Server(tmp_path, launcher=launcher, appendonly="yes"))
