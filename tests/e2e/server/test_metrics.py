"""The HTTP port that serves /metrics and /healthz."""

import pytest

from support.resp import Connection, Error
from support.server import free_port, in_parallel, wait_until
from support.web import fetch, samples


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def server(start, port):
    return start(metrics_port=port, busy_reply_threshold=1)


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
    assert fetch(port, "/healthz") == (200, "ok\n")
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
    client("SCRIPT", "KILL")
    wait_until(lambda: fetch(port, "/metrics")[0] == 200)
