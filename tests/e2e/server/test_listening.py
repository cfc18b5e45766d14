"""The options of listening sockets, and of a replica's connection to its master."""

import grp
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from support.resp import Connection
from support.server import Server, free_port, wait_until


def refusal(server):
    result = subprocess.run(server.command_line(), capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    return result.stderr


def describe_sockets(port):
    if not shutil.which("ss"):
        pytest.skip("this needs ss, from iproute2")
    command = ["ss", "-Htanie", f"sport = :{port}"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_info_lists_what_is_bound(start):
    server = start(bind="127.0.0.1 -127.0.0.2", unixsocket="s")
    client = server.connect()
    info = client.info("server")
    assert info["listener0"] == f"name=tcp,bind=127.0.0.1,bind=-127.0.0.2,port={server.port}"
    assert info["listener1"] == "name=unix,bind=s"
    assert client("CONFIG", "SET", "bind", "") == "OK"
    assert [name for name in client.info("server") if "listener" in name] == ["listener1"]


def test_a_unix_socket_gets_its_group_and_replaces_only_an_empty_file(start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # A socket's path must be short.
    path = Path("s")
    path.write_text("data")
    assert "in use" in refusal(Server(tmp_path, unixsocket=path))
    assert path.read_text() == "data"
    path.write_text("")
    assert "no group named" in refusal(Server(tmp_path, unixsocket=path, unixsocketgroup="no such"))
    group = grp.getgrgid(1 if os.geteuid() == 0 else os.getegid())
    start(folder=tmp_path, unixsocket=path, unixsocketgroup=group.gr_name, unixsocketperm="+0770")
    assert (path.stat().st_gid, path.stat().st_mode & 0o777) == (group.gr_gid, 0o770)
    with Connection(path) as client:
        assert client("PING") == "PONG"


@pytest.mark.parametrize(("source", "seen"), [("127.0.0.2", "127.0.0.2"), ("::1", "127.0.0.1")])
def test_a_replica_connects_from_its_source_address_if_it_can(start, server, client, source, seen):
    replica = start().connect()
    assert replica("CONFIG", "SET", "bind-source-addr", source) == "OK"
    replica("REPLICAOF", "127.0.0.1", server.port)
    assert wait_until(lambda: client.info("replication").get("slave0")).startswith(f"ip={seen},")


def test_listeners_are_marked(start):
    server = start(socket_mark_id=7)
    if "Cannot mark a listening socket: Operation not permitted" in server.log():
        pytest.skip("marking needs a privilege")
    assert "fwmark:0x7" in describe_sockets(server.port)


def test_replication_over_multipath_tcp(start):
    try:
        socket.socket(proto=socket.IPPROTO_MPTCP).close()
    except OSError:
        pytest.skip("this kernel has no Multipath TCP")
    master = start(mptcp="yes")
    client = master.connect()
    client("SET", "k", "v")
    replica = start(repl_mptcp="yes", replicaof=f"127.0.0.1 {master.port}").connect()
    wait_until(lambda: replica("GET", "k") == b"v")
    assert "tcp-ulp-mptcp flags:Mec" in describe_sockets(master.port)
    for port in [free_port(), master.port]:
        assert client("CONFIG", "SET", "port", port) == "OK"
    assert master.connect()("PING") == "PONG"
