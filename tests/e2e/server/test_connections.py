"""Where the server listens, and its limits on clients."""

import resource
import socket
import struct
import subprocess
from pathlib import Path

import pytest

from support.resp import Connection, Error, encode
from support.server import Server, free_port, wait_until


def connected(client):
    return client.info("clients")["connected_clients"]


def test_unix_socket_is_served_guarded_and_removed(start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # A socket's path must be short.
    path = Path("s.sock")
    server = start(folder=tmp_path, unixsocket=path, unixsocketperm=660)
    assert path.stat().st_mode & 0o777 == 0o660
    rival = Server(tmp_path / "rival", unixsocket="../s.sock")
    rival.folder.mkdir()
    refusal = subprocess.run(rival.command_line(), capture_output=True, timeout=60).stderr
    assert b"Address already in use" in refusal
    server.kill()
    server.start()
    with Connection(path) as client:
        assert b" addr=s.sock:0 " in client("CLIENT", "INFO")
        assert b" flags=U " in client("CLIENT", "INFO")
    server.stop()
    assert not path.exists()


def test_ipv6(start):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with Connection(start(bind="127.0.0.1 ::1").port, host="::1") as client:
        assert b" addr=[::1]:" in client("CLIENT", "INFO")


def test_port_and_addresses_change_while_running(server, client):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refusal = client("CONFIG", "SET", "port", taken.getsockname()[1])
    assert "Unable to listen on this port" in refusal.text
    assert server.connect()("PING") == "PONG"

    assert client("CONFIG", "SET", "bind", "127.0.0.2 127.0.0.1") == "OK"
    port = free_port()
    assert client("CONFIG", "SET", "port", port) == "OK"
    with Connection(port, host="127.0.0.2") as other:
        assert other.info("server")["tcp_port"] == port
    socket.create_server(("127.0.0.1", server.port)).close()


def test_maxclients(server, client):
    wait_until(lambda: connected(client) == 1)
    client("CONFIG", "SET", "maxclients", 1)
    assert server.connect().read() == Error("ERR max number of clients reached")
    assert client.info("stats")["rejected_connections"] == 1
    assert "not able to handle" in client("CONFIG", "SET", "maxclients", 2**32 - 1).text


def test_running_out_of_descriptors_refuses_and_recovers(server, client):
    wait_until(lambda: connected(client) == 1)
    limit = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
    room = max(int(fd.name) for fd in Path(f"/proc/{server.process.pid}/fd").iterdir()) + 1
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (room, limit[1]))
    crowd = [server.connect() for _ in range(8)]
    assert "out of file descriptors" in crowd[-1].read().text
    assert client("PING") == "PONG"
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, limit)
    assert server.connect()("PING") == "PONG"


def test_timeout_spares_those_who_wait(start):
    server = start()
    subscriber, blocked, idle = server.connect(), server.connect(), server.connect()
    subscriber("SUBSCRIBE", "news")
    blocked.send("BLPOP", "k", 0)
    wait_until(lambda: idle.info("clients")["blocked_clients"] == 1)
    assert idle("CONFIG", "SET", "timeout", 1) == "OK"
    assert idle.is_closed()
    client = server.connect()
    assert client.pipeline([["PUBLISH", "news", "a"], ["RPUSH", "k", "a"]]) == [1, 1]
    assert blocked.read() == [b"k", b"a"]
    assert blocked("PING") == "PONG"


def test_soft_output_limit_catches_a_client_that_gets_no_turns(start):
    server = start(client_output_buffer_limit="normal 0 2mb 0")
    client, deaf = server.connect(), server.connect()
    client("SET", "k", "x" * 2**20)
    deaf.send("MGET", *["k"] * 32)
    wait_until(lambda: client.info("stats")["client_output_buffer_limit_disconnections"] == 1)


def test_stalled_monitor_has_a_subscribers_soft_limit(start):
    server = start(client_output_buffer_limit="pubsub 0 2mb 0")
    client, deaf = server.connect(), server.connect()
    assert deaf("MONITOR") == "OK"
    client("SET", "k", "x" * 2**24)
    # Asking the server would give the monitor a line, and so a turn.
    wait_until(lambda: "over its output buffer limit" in server.log())


@pytest.mark.parametrize("shape", ["*a", "[a", "**"])
def test_costly_pattern_is_refused(client, shape):
    pattern = shape[0] + shape[1] * 5000
    for command in ["KEYS", "SCAN 0 MATCH", "PSUBSCRIBE", "PUBSUB CHANNELS", "CONFIG GET"]:
        assert "too costly" in client(*command.split(), pattern).text


def test_long_but_cheap_pattern_matches(client):
    key = "a" * 5000 + "b" * 2000
    client("SET", key, 1)
    assert client("KEYS", "a" * 5000 + ("*" + "b" * 900) * 2) == [key.encode()]


def test_rude_clients_harm_nobody(start):
    server = start(threads=1)
    client, deaf, slow = server.connect(), server.connect(), server.connect()
    client("SET", "big", "x" * 2**20)
    deaf.send("MGET", *["big"] * 32)
    frame = encode("SET", "k", "trickled")
    for at in range(len(frame)):
        with Connection(server.port) as vanishing:
            vanishing.socket.sendall(encode("SET", "k", "vanished")[:at])
            vanishing.socket.setsockopt(
                socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
            )
        assert client("GET", "k") is None
        slow.socket.sendall(frame[at : at + 1])
    assert slow.read() == "OK"
    assert client("GET", "k") == b"trickled"
    wait_until(lambda: connected(client) == 3)


def test_ten_thousand_connections(start):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    count = min(10_000, most - 300)
    server = start(maxclients=count + 10)
    client = server.connect()
    before = client.info("memory")["used_memory"]
    while len(server.connections) <= count:  # In groups that fit the backlog.
        group = [server.connect() for _ in range(min(100, count + 1 - len(server.connections)))]
        for member in group:
            member.send("INCR", "n")
        assert all(member.read() > 0 for member in group)
    assert client("GET", "n") == b"%d" % count
    assert connected(client) == count + 1
    assert (client.info("memory")["used_memory"] - before) / count < 2048


@pytest.mark.parametrize(
    "limit", [{"client_output_buffer_limit": "normal 10mb 0 0"}, {"maxmemory_clients": "10mb"}]
)
def test_one_reply_stops_growing_at_the_limit(start, limit):
    server = start(**limit)
    client, greedy = server.connect(), server.connect()
    client("HSET", "hash", "large", b"x" * 1_000_000)
    assert len(greedy("HMGET", "hash", *["large"] * 3)) == 3
    greedy.send("HMGET", "hash", *["large"] * 600)
    assert greedy.is_closed()
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    assert int(status.partition("VmHWM:")[2].split()[0]) < 400_000
