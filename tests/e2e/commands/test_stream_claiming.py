"""XREADGROUP's CLAIM."""

import pytest

from support.logs import crash_and_restart
from support.resp import Error
from support.server import wait_until

HOUR = 3600 * 1000


def fill(client):
    """The stream at `s` holds 1-0 to 6-0, of which the first four are pending for ann."""
    client.pipeline(("XADD", "s", n, "n", n) for n in range(1, 7))
    client("XGROUP", "CREATE", "s", "g", 0)
    client("XREADGROUP", "GROUP", "g", "ann", "COUNT", 4, "STREAMS", "s", ">")
    return client


@pytest.fixture
def client(server):
    return fill(server.connect(3))


def claiming(min_idle, *options, keys=("s",)):
    streams = ("STREAMS", *keys, *">" * len(keys))
    return ("XREADGROUP", "GROUP", "g", "bob", "CLAIM", min_idle, *options, *streams)


def given(reply):
    """Each entry's number, and how often it had been delivered."""
    return [(int(fields[1]), deliveries) for _, fields, _, deliveries in reply[b"s"]]


def backdate(client, time, *ids):
    client("XCLAIM", "s", "g", "ann", 0, *ids, "TIME", time, "JUSTID")


def blocked(server, client, words):
    before, reader = client.info("clients")["blocked_clients"], server.connect(3)
    reader.send(*words)
    wait_until(lambda: client.info("clients")["blocked_clients"] > before)
    return reader


def test_the_idlest_come_first_and_new_ones_fill_the_count(client):
    backdate(client, 2000, 1)
    backdate(client, 1000, 3, 2)
    client("XNACK", "s", "g", "SILENT", "IDS", 1, 4)
    assert given(client(*claiming(HOUR, "COUNT", 3))) == [(4, 0), (3, 1), (2, 1)]
    reply = client(*claiming(HOUR, "COUNT", 2, "NOACK"))
    assert given(reply) == [(1, 1), (5, 0)]
    assert reply[b"s"][0][2] > HOUR and reply[b"s"][1][2] == 0
    assert given(client(*claiming(0))) == [(4, 1), (3, 2), (2, 2), (1, 2), (6, 0)]
    assert client("XPENDING", "s", "g")[3] == [[b"bob", b"5"]]
    assert client(*claiming(2**63 - 1)) is None


def test_resp2_history_and_refusals(server, client):
    old = server.connect()
    assert old(*claiming(HOUR, "COUNT", 1)) == [[b"s", [[b"5-0", [b"n", b"5"], 0, 0]]]]
    assert old(*claiming(0)[:-1], 0) == [[b"s", [[b"5-0", [b"n", b"5"]]]]]
    assert old(*claiming(0)[:-2], "s", "s", 5, ">")[1] == [b"s", [[b"6-0", [b"n", b"6"]]]]
    assert old(*claiming(-1)) == Error("ERR min-idle-time must be a positive integer")
    assert "only supported by XREADGROUP" in old("XREAD", "CLAIM", 0, "STREAMS", "s", 0).text


def test_deleted_entries_are_passed_over_and_stay_pending(client):
    backdate(client, 1000, 1, 2, 3)
    client("XTRIM", "s", "MINID", 3)
    assert given(client(*claiming(HOUR, "COUNT", 1))) == [(3, 1)]
    assert client("XAUTOCLAIM", "s", "g", "ann", HOUR, 0)[2] == [b"1-0", b"2-0"]


def test_the_log_and_payloads_keep_the_order(start):
    server = start(appendonly="yes")
    client = fill(server.connect(3))
    client(*claiming(0, "COUNT", 1))
    client("XNACK", "s", "g", "FAIL", "IDS", 2, 4, 3)
    client("RESTORE", "s", 0, client("DUMP", "s"), "REPLACE")
    assert given(client(*claiming(0, "COUNT", 1))) == [(4, 1)]
    crash_and_restart(server)
    assert sorted(given(server.connect(3)(*claiming(0)))[:4]) == [(1, 2), (2, 1), (3, 1), (4, 2)]


def test_blocked_readers_take_turns_as_an_entry_grows_idle(server, client):
    client("XGROUP", "CREATE", "empty", "g", 0, "MKSTREAM")
    client.pipeline([("XACK", "s", "g", 1, 2, 3, 4), ("XGROUP", "SETID", "s", "g", "$")])
    words = claiming(30, "BLOCK", 0, keys=("empty", "s"))
    readers = [blocked(server, client, words) for _ in range(3)]
    client("XADD", "s", 7, "n", 7)
    replies = [reader.read() for reader in readers]
    assert [given(reply) for reply in replies] == [[(7, 0)], [(7, 1)], [(7, 2)]]
    assert all(reply[b"s"][0][2] >= 30 for reply in replies[1:])


@pytest.mark.parametrize(
    "commands",
    ["XNACK s g FAIL IDS 1 2", "XCLAIM s g ann 0 1 2 TIME 5 JUSTID; XDEL s 1"],
)
def test_what_else_wakes_a_reader(server, client, commands):
    client("XGROUP", "SETID", "s", "g", "$")
    reader = blocked(server, client, claiming(HOUR, "BLOCK", 0))
    client.pipeline([["MULTI"], *(each.split() for each in commands.split(";")), ["EXEC"]])
    assert given(reader.read()) == [(2, 1)]


def test_a_wait_ends_in_the_usual_ways(server, client):
    client("XGROUP", "SETID", "s", "g", "$")
    assert client(*claiming(HOUR, "BLOCK", 20)) is None
    leaver, stayer = (blocked(server, client, claiming(HOUR, "BLOCK", 0)) for _ in range(2))
    leaver.close()
    client("DEL", "s")
    assert stayer.read().text.startswith("NOGROUP")
    wait_until(lambda: client.info("clients")["clients_in_timeout_table"] == 0)


def test_nothing_is_claimed_while_writes_are_paused(server, client):
    client("XGROUP", "SETID", "s", "g", "$")
    reader = blocked(server, client, claiming(HOUR, "BLOCK", 0))
    backdating = ["XCLAIM", "s", "g", "ann", 0, 1, "TIME", 5, "JUSTID"]
    client.pipeline([["MULTI"], backdating, ["CLIENT", "PAUSE", HOUR, "WRITE"], ["EXEC"]])
    assert client("XREAD", "BLOCK", 1200, "STREAMS", "s", "$") is None  # It has looked by now.
    assert client("XPENDING", "s", "g")[3] == [[b"ann", b"4"]]
    client("CLIENT", "UNPAUSE")
    assert given(reader.read()) == [(1, 1)]
