"""MULTI, EXEC and WATCH."""

import pytest

from support.resp import Error
from support.server import wait_until


def execute(client, *commands):
    return client.pipeline([("MULTI",), *commands, ("EXEC",)])[-1]


def test_error_while_queueing_aborts_everything(client):
    reply = execute(client, ("SET", "k", 1), ("GET",))
    assert reply == Error("EXECABORT Transaction discarded because of previous errors.")
    assert client("EXISTS", "k") == 0


def test_error_while_running_aborts_nothing(client):
    first, failure, last = execute(client, ("SET", "k", 1), ("LPOP", "k"), ("INCR", "k"))
    assert (first, failure.text[:9], last) == ("OK", "WRONGTYPE", 2)


def test_control_commands_out_of_place(client):
    assert client("EXEC") == Error("ERR EXEC without MULTI")
    assert client("DISCARD") == Error("ERR DISCARD without MULTI")
    assert execute(client, ("MULTI",), ("WATCH", "k"), ("PING",)) == ["PONG"]
    assert client.pipeline([("MULTI",), ("EXEC", "x"), ("PING",)])[1:] == [
        Error(
            "EXECABORT Transaction discarded because of: "
            "wrong number of arguments for 'exec' command"
        ),
        "PONG",
    ]


def test_select_and_whole_database_commands_inside(client):
    commands = [("SET", "a", 1), ("SELECT", 1), ("SET", "b", 2), ("KEYS", "*"), ("FLUSHALL",)]
    assert execute(client, *commands, ("SET", "c", 3))[3] == [b"b"]
    assert list(client.info("keyspace")) == ["db1"]


@pytest.mark.parametrize(
    ("change", "breaks"),
    [
        (("SET", "k", "v"), True),
        (("DEL", "k"), True),
        (("EXPIRE", "k", 100), True),
        (("RENAME", "k", "j"), True),
        (("MOVE", "k", 1), True),
        (("FLUSHDB",), True),
        (("FLUSHALL",), True),
        (("SWAPDB", 0, 1), True),
        (("SWAPDB", 1, 2), False),
        (("GET", "k"), False),
        (("SETNX", "k", "v"), False),
        (("COPY", "k", "k", "DB", 1), False),
    ],
)
def test_what_counts_as_a_change(server, client, change, breaks):
    client.pipeline([("SET", "k", "v"), ("WATCH", "k")])
    server.connect()(*change)
    assert execute(client, ("PING",)) == (None if breaks else ["PONG"])
    assert execute(client, ("PING",)) == ["PONG"]


def test_missing_key_is_changed_by_a_swap_but_not_by_a_flush(client):
    client.pipeline([("WATCH", "k"), ("FLUSHALL",)])
    assert execute(client) == []
    client.pipeline([("SET", "k", "v"), ("MOVE", "k", 1), ("WATCH", "k"), ("SWAPDB", 0, 1)])
    assert execute(client) is None


def test_expiry_counts_as_a_change(client):
    assert execute(client, ("SET", "k", "v"), ("PEXPIRE", "k", 10**6)) == ["OK", 1]
    while client.pipeline([("SET", "k", "v", "PX", 30), ("WATCH", "k"), ("EXISTS", "k")])[2] == 0:
        client("UNWATCH")
    wait_until(lambda: client("KEYS", "k") == [])
    assert execute(client) is None


def test_time_stands_still_inside(client):
    busywork = [("KEYS", "*")] * 3000
    assert execute(client, ("SET", "k", "v", "PX", 1), *busywork, ("PTTL", "k"))[-1] == 1


def test_watches_go_with_their_client(server, client):
    other = server.connect()
    other("WATCH", "a", "b", "a")
    assert client.info("clients")["total_watched_keys"] == 2
    other.close()
    wait_until(lambda: client.info("clients")["total_watched_keys"] == 0)
