"""CLIENT PAUSE holds commands back, and loses none."""

from support.resp import Error
from support.server import wait_until

FOREVER = 10**9


def test_writes_wait_and_reads_do_not(server, client):
    writer, reader = server.connect(), server.connect()
    assert client("CLIENT", "PAUSE", FOREVER, "WRITE") == "OK"
    writer.send_all([("GET", "key"), ("SET", "key", 1), ("INCR", "key")])
    assert writer.read() is None
    wait_until(lambda: client.info("clients")["blocked_clients"] == 1)
    assert reader("GET", "key") is None
    assert client("CLIENT", "UNPAUSE") == "OK"
    assert [writer.read(), writer.read()] == ["OK", 2]


def test_a_transaction_waits_if_it_holds_a_write(server, client):
    writer, reader = server.connect(), server.connect()
    writer.pipeline([("MULTI",), ("SET", "key", 1)])
    client("CLIENT", "PAUSE", FOREVER, "WRITE")
    writer.send("EXEC")
    wait_until(lambda: client.info("clients")["blocked_clients"] == 1)
    assert reader.pipeline([("MULTI",), ("GET", "key"), ("EXEC",)])[-1] == [None]
    client("CLIENT", "UNPAUSE")
    assert writer.read() == ["OK"]


def test_only_scripts_that_promise_not_to_write_run(server, client):
    script = server.connect()
    client("CLIENT", "PAUSE", FOREVER, "WRITE")
    assert script("EVAL", "#!lua flags=no-writes\nreturn 1", 0) == 1
    script.send("EVAL", "return 2", 0)
    wait_until(lambda: client.info("clients")["blocked_clients"] == 1)
    client("CLIENT", "UNPAUSE")
    assert script.read() == 2


def test_a_pause_of_everything_ends_by_itself(server, client):
    before = client("TIME")
    client("CLIENT", "PAUSE", 50)
    client("CLIENT", "PAUSE", 1, "WRITE")
    after = server.connect()("TIME")
    assert (int(after[0]) - int(before[0])) * 10**6 + int(after[1]) - int(before[1]) >= 49_000


def test_a_paused_client_cannot_be_unblocked(server, client):
    writer = server.connect()
    writer_id = writer("CLIENT", "ID")
    client("CLIENT", "PAUSE", FOREVER, "WRITE")
    writer.send("SET", "key", 1)
    wait_until(lambda: client.info("clients")["blocked_clients"] == 1)
    assert client("CLIENT", "UNBLOCK", writer_id, "ERROR") == 0
    assert client("EXISTS", "key") == 0
    client("CLIENT", "UNPAUSE")
    assert writer.read() == "OK"


def test_bad_arguments(client):
    assert client("CLIENT", "PAUSE", -1) == Error("ERR timeout is negative")
    assert client("CLIENT", "PAUSE", "x", "y") == Error(
        "ERR CLIENT PAUSE mode must be WRITE or ALL"
    )
