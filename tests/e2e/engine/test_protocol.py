"""Frames, pipelines and connections."""

import random
import socket

import pytest

from support.resp import Error, encode
from support.server import in_parallel, wait_until


def test_any_bytes_are_keys_and_values(client):
    everything = bytes(range(256))
    assert client("SET", everything, b"\r\n" + everything) == "OK"
    assert client("GET", everything) == b"\r\n" + everything
    assert client.pipeline([("SET", "", ""), ("GET", "")]) == ["OK", b""]


def test_frames_may_be_split_at_any_byte(server, client):
    stream = encode("SET", "k", "v" * 120) + b"*0\r\n\r\nget k\n" + encode("STRLEN", "k")
    other = server.connect()
    for byte in stream:
        client.socket.sendall(bytes([byte]))
        other("PING")  # Gives the server time to see each byte alone.
    assert [client.read() for _ in range(3)] == ["OK", b"v" * 120, 120]


@pytest.mark.parametrize("depth", [1, 5])
def test_frames_about_the_size_of_a_read_arrive_whole(client, depth):
    framing = len(encode("SET", "k", b"v" * 100_000)) - 100_000
    for kilobytes in (64, 128, 512, 1024, 256, 64):
        for extra in (-1, 0, 1, 2):
            value = random.Random(extra).randbytes(kilobytes * 1024 - framing + extra)
            replies = client.pipeline([("SET", "k", value)] * depth + [("GET", "k")])
            assert replies == ["OK"] * depth + [value]


def test_buffers_for_large_frames_are_given_back(server, client):
    others = [server.connect() for _ in range(8)]
    before = client.info("memory")["used_memory"]
    for other in others * 3:
        assert other("ECHO", b"v" * 400_000) == b"v" * 400_000
    wait_until(lambda: client.info("memory")["used_memory"] - before < 200_000)


def test_inline_commands_are_unquoted(client):
    client.socket.sendall(b'  set "a b" "\\x41\\n"\r\n' + b"GET 'a b'\n" + b"echo 'it\\'s'\n")
    assert [client.read() for _ in range(3)] == ["OK", b"A\n", b"it's"]


@pytest.mark.parametrize(
    ("frame", "reason"),
    [
        (b"*x\r\n", "invalid multibulk length"),
        (b"*2147483648\r\n", "invalid multibulk length"),
        (b"*1\r\n$-1\r\n", "invalid bulk length"),
        (b"*1\r\n$04\r\nPING\r\n", "invalid bulk length"),
        (b"*1\r\n$536870913\r\n", "invalid bulk length"),
        (b"*1\r\n:1\r\n", "expected '$', got ':'"),
        (b'echo "open\r\n', "unbalanced quotes in request"),
        (b"x" * 65537, "too big inline request"),
        (b"*" + b"1" * 65536, "too big mbulk count string"),
        (b"*1\r\n$" + b"1" * 65536, "too big bulk count string"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_malformed_frame_gets_an_error_and_a_close(client, frame, reason):
    client.socket.sendall(encode("PING") + frame)
    assert client.read() == "PONG"
    assert client.read() == Error(f"ERR Protocol error: {reason}")
    assert client.is_closed()


def test_declared_lengths_allocate_nothing(server, client):
    before = client.info("memory")["used_memory"]
    for frame in (b"*2000000000\r\n$1\r\n", b"*1\r\n$500000000\r\nsome"):
        server.connect().socket.sendall(frame)
    wait_until(lambda: b"qbuf=0 " not in client("CLIENT", "LIST"))
    assert client.info("memory")["used_memory"] - before < 100_000


def test_input_past_its_limit_disconnects(start):
    server = start(client_query_buffer_limit="1mb")
    client = server.connect()
    with pytest.raises(ConnectionError):
        client("SET", "k", "v" * 3_000_000)
    assert server.connect().info("stats")["client_query_buffer_limit_disconnections"] == 1


def test_pipeline_may_be_written_whole_before_any_reply_is_read(client):
    client("SET", "k", "v" * 200)
    replies = client.pipeline([("INCR", "n"), ("GET", "k")] * 40_000)
    assert replies[::2] == list(range(1, 40_001))
    assert set(replies[1::2]) == {b"v" * 200}


def test_large_values_and_many_words(client):
    value = bytes(range(256)) * 40_000
    assert client.pipeline([("SET", "k", value), ("GET", "k")]) == ["OK", value]
    assert client("EXISTS", *["k"] * 100_000) == 100_000


def test_deep_pipeline_does_not_starve_others(start):
    server = start(threads=1)
    deep, other = server.connect(), server.connect()
    deep("MSET", *(word for i in range(5000) for word in (i, i)))
    deep.send_all([("KEYS", "none"), ("INCR", "done")] * 1000)  # Small enough for one read.
    seen = {other("GET", "done")}
    while b"1000" not in seen:
        seen.add(other("GET", "done"))
    assert seen - {None, b"1000"}


def test_commands_still_run_after_the_client_stops_sending(client):
    client.send_all([("INCR", "n")] * 20_000)
    client.socket.shutdown(socket.SHUT_WR)
    assert [client.read() for _ in range(20_000)][-1] == 20_000
    assert client.is_closed()


def test_hello_switches_protocol_and_reset_goes_back(client):
    hello = client("HELLO", 3, "SETNAME", "me")
    assert (hello[b"server"], hello[b"version"], hello[b"proto"]) == (b"redis", b"8.8.0", 3)
    assert client("HELLO", 4) == Error("NOPROTO unsupported protocol version")
    client.pipeline([("SELECT", 3), ("SET", "k", "v")])
    client.send("GET", "missing")
    assert client.read_typed().kind == "_"
    assert client("RESET") == "RESET"
    client.send("GET", "k")
    assert client.replies.readline() == b"$-1\r\n"
    assert client("CLIENT", "GETNAME") is None


def test_info_names_both_products(client):
    info = client.info()
    assert (info["redis_version"], info["server_name"]) == ("8.8.0", "cinnabar")


def test_quit_drops_what_follows(server, client):
    client.send_all([("QUIT",), ("SET", "k", "v")])
    assert client.read() == "OK"
    assert client.is_closed()
    assert server.connect()("EXISTS", "k") == 0


def test_errors_stay_on_one_line(client):
    assert client("no\r\n+OK", "a\nb") == Error(
        "ERR unknown command 'no  +OK', with args beginning with: 'a b' "
    )
    assert client("CLIENT", "no") == Error("ERR unknown subcommand 'no'. Try CLIENT HELP.")
    assert client("CLIENT", "ID", 1) == Error(
        "ERR wrong number of arguments for 'client|id' command"
    )


def test_client_reply_modes(client):
    skip, off, on = (("CLIENT", "REPLY", mode) for mode in ("SKIP", "OFF", "ON"))
    client.send_all([skip, ("ECHO", 1), ("ECHO", 2), off, ("ECHO", 3), on, ("ECHO", 4)])
    assert [client.read() for _ in range(3)] == [b"2", "OK", b"4"]


def test_clients_on_other_workers_are_listed_and_killed(server, client):
    others = [server.connect() for _ in range(6)]
    for number, other in enumerate(others):
        other("CLIENT", "SETNAME", f"other{number}")
    assert "cannot contain spaces" in client("CLIENT", "SETNAME", "a b").text
    assert client("CLIENT", "LIST").count(b"name=other") == 6
    assert client("CLIENT", "KILL", "ID", others[0]("CLIENT", "ID")) == 1
    assert client("CLIENT", "KILL", "TYPE", "normal") >= 5
    assert all(other.is_closed() for other in others)
    assert client("CLIENT", "LIST").count(b"\n") == 1


def test_connections_come_and_go_on_all_workers(server, client):
    def churn():
        for _ in range(100):
            with socket.create_connection(("127.0.0.1", server.port)) as link:
                link.sendall(encode("INCR", "n") + b"*2\r\n$3\r\nGET")

    in_parallel(churn, churn, churn)
    wait_until(lambda: client("GET", "n") == b"300")
    wait_until(lambda: client.info("clients")["connected_clients"] == 1)


def test_command_describes_itself(server):
    client = server.connect(3)
    assert client("COMMAND", "COUNT") == len(client("COMMAND")) == len(client("COMMAND", "DOCS"))
    assert client("COMMAND", "LIST", "FILTERBY", "PATTERN", "getd*") == [b"getdel"]
    assert client("COMMAND", "GETKEYS", "ZUNIONSTORE", "d", 2, "a", "b") == [b"d", b"a", b"b"]
    assert client("COMMAND", "GETKEYS", "PING") == Error("ERR The command has no key arguments")
    (pairs,) = client("COMMAND", "DOCS", "mset")[b"mset"][b"arguments"]
    assert (pairs[b"type"], pairs[b"flags"]) == (b"block", ["multiple"])
    assert [argument[b"type"] for argument in pairs[b"arguments"]] == [b"key", b"string"]
    _, ttl = client("COMMAND", "DOCS", "getex")[b"getex"][b"arguments"]
    assert [choice[b"token"] for choice in ttl[b"arguments"]][::4] == [b"EX", b"PERSIST"]


def test_info_counts_calls_and_errors(client):
    client("CONFIG", "RESETSTAT")
    client.pipeline([("SET", "k", "v"), ("GET", "k"), ("GET", "x"), ("INCR", "k"), ("INCR",)])
    info = client.info("all")
    assert info["cmdstat_incr"].endswith("rejected_calls=1,failed_calls=1")
    assert info["cmdstat_get"].startswith("calls=2,")
    assert (info["keyspace_hits"], info["keyspace_misses"]) == (1, 1)
    assert info["errorstat_ERR"] == "count=2"
