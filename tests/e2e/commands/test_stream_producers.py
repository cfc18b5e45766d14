"""XADD's IDMP and IDMPAUTO, XCFGSET and XIDMPRECORD."""

import pytest

from support.logs import crash_and_restart, listed_files, rewrite
from support.rdb import length, payload, string
from support.resp import Error, encode
from support.server import wait_until

FIELDS = "idmp-duration idmp-maxsize pids-tracked iids-tracked iids-added iids-duplicates"
FUTURE = 10**13


@pytest.fixture
def client(server):
    return server.connect(3)


def send(client, producer, iid, *options, key="s"):
    return client("XADD", key, "IDMP", producer, iid, *options, "*", "f", "v")


def figures(client, key="s"):
    info = client("XINFO", "STREAM", key)
    return [info[name.encode()] for name in FIELDS.split()]


def test_a_message_sent_again_gets_its_first_id_and_changes_nothing(server, client):
    first, other = send(client, "p", 1), send(client, "q", 1)
    watcher = server.connect()
    watcher("WATCH", "s")
    assert send(client, "p", 1, "MAXLEN", 0) == first != other
    assert watcher.pipeline([["MULTI"], ["XLEN", "s"], ["EXEC"]])[-1] == [2]
    client("XDEL", "s", first)
    assert send(client, "p", 1) == first
    assert figures(client) == [100, 100, 2, 2, 2, 2]


def test_idmpauto_goes_by_the_fields_in_any_order(client):
    def auto(fields):
        return client("XADD", "s", "IDMPAUTO", "p", "*", *fields.split(","))

    assert auto("a,b,c,d") == auto("c,d,a,b")
    assert len({auto(f) for f in ["a,b,c,d", "a,d,c,b", "a,b", "ab,", "a,b,a,b", "c,d,c,d"]}) == 6
    assert send(client, "p", bytes.fromhex("d6d908589f096a8947096f2ddd9dc09c")) == auto("a,b")


def test_a_stream_keeps_its_limits_and_a_change_empties_it(client):
    client("CONFIG", "SET", "stream-idmp-duration", 50, "stream-idmp-maxsize", 2)
    client("XADD", "s", 1, "f", "v")
    client("CONFIG", "SET", "stream-idmp-duration", 60, "stream-idmp-maxsize", 9)
    ids = [send(client, "p", iid) for iid in (1, 2, 1, 3, 2, 1)]
    assert [ids.index(each) for each in ids] == [0, 1, 0, 3, 1, 5]
    assert client("XCFGSET", "s", "IDMP-MAXSIZE", 2) == "OK"
    assert figures(client) == [50, 2, 1, 2, 4, 2]
    assert client("XCFGSET", "s", "IDMP-DURATION", 86400) == "OK"
    assert figures(client) == [86400, 2, 0, 0, 4, 2]


def test_messages_lapse_and_later_additions_free_them(client):
    client("XADD", "s", 1, "f", "v")
    empty = client("MEMORY", "USAGE", "s")
    client.pipeline(("XIDMPRECORD", "s", n, "i", 1) for n in range(200))
    assert client("MEMORY", "USAGE", "s") > empty + 20000
    wait_until(lambda: figures(client) == [100, 100, 0, 0, 200, 0])
    assert send(client, 199, "i") != b"1-0"
    client("XADD", "s", "*", "f", "v")
    assert client("MEMORY", "USAGE", "s") < empty + 6000


def test_refusals(client):
    client.pipeline([("XADD", "s", f"{FUTURE}-{n}", "f", "v") for n in (0, 1)])
    assert [client("XIDMPRECORD", "s", "p", "i", FUTURE) for _ in range(2)] == ["OK", "OK"]
    for command, cause in {
        "XADD s IDMP p j 5-* f v": "only with auto-generated IDs",
        "XADD s IDMP p j IDMPAUTO p * f v": "specified multiple times",
        "XADD s IDMPAUTO  * f v": "IDMPAUTO requires a non-empty producer ID",
        "XADD s IDMP p  * f v": "IDMP requires a non-empty idempotent ID",
        "XCFGSET t IDMP-MAXSIZE 1": "no such key",
        "XCFGSET s": "At least one parameter",
        "XCFGSET s IDMP-MAXSIZE 1 IDMP-DURATION 86401": "between 1 and 86400 seconds",
        "XCFGSET s IDMP-MAXSIZE 1 IDMP-MAXSIZE 1": "specified multiple times",
        "XIDMPRECORD s p j 5": "No such message",
        f"XIDMPRECORD s p i {FUTURE}-1": "IID already exists",
        "CONFIG SET stream-idmp-maxsize 10001": "between 1 and 10000",
    }.items():
        assert cause in client(*command.split(" ")).text
    assert figures(client) == [100, 100, 1, 1, 1, 0]


def test_copies_remember_and_then_go_their_own_way(client):
    first = send(client, "p", 1)
    client("COPY", "s", "copy")
    client("RESTORE", "restored", 0, client("DUMP", "s"))
    client("XCFGSET", "s", "IDMP-MAXSIZE", 5)
    for key in ("copy", "restored"):
        assert send(client, "p", 1, key=key) == first
        assert figures(client, key) == [100, 100, 1, 1, 1, 1]


def test_only_a_stream_that_has_used_them_needs_a_newer_format(start):
    client = start(stream_idmp_duration=5).connect()
    client.pipeline([("XADD", key, 1, "f", "v") for key in "stu"])
    send(client, "p", 1, key="t")
    client("XCFGSET", "u", "IDMP-DURATION", 6)
    client("RESTORE", "v", 0, with_producers())
    forms = [(dump[0], dump[-10]) for dump in (client("DUMP", key) for key in "stuv")]
    assert forms == [(19, 10), (26, 13), (26, 13), (19, 10)]


def with_producers(*producers, seconds=100, most=100, cut=None):
    """An empty stream's payload. Each producer is a name and its iids."""
    body = bytes(10) + length(seconds) + length(most) + length(len(producers))
    for name, *iids in producers:
        body += string(name) + length(len(iids))
        body += b"".join(string(iid) + length(FUTURE) + length(0) for iid in iids)
    return payload(27, (body + bytes(2))[:cut], 14)


def test_odd_payloads_are_put_right_and_corrupt_ones_refused(client):
    odd = with_producers([b"p", b"a", b"a", b"b", b"c"], [b"q"], most=2)
    assert client("RESTORE", "s", 0, odd) == "OK"
    corrupt = [with_producers([b"p", b"a"], [b"p", b"b"])]
    corrupt += [with_producers(seconds=n) for n in (0, 86401, 2**63)]
    corrupt += [with_producers(most=n) for n in (0, 10001)]
    corrupt += [with_producers([b"p", b"a", b"b"], cut=-n) for n in range(1, 48)]
    for data in corrupt:
        assert client("RESTORE", "s", 0, data, "REPLACE") == Error("ERR Bad data format")
    assert figures(client) == [100, 2, 1, 2, 0, 0]


def test_the_log_and_its_base_keep_them(start):
    server = start(appendonly="yes")
    client = server.connect(3)
    ids = [send(client, "p", 1)]
    assert rewrite(client) == "ok"
    ids += [send(client, "p", 2, "MAXLEN", "~", 5), send(client, "p", 1)]
    crash_and_restart(server)
    client = server.connect(3)
    assert figures(client) == [100, 100, 1, 2, 2, 1]
    assert [send(client, "p", iid) for iid in (1, 2, 1)] == ids


def test_a_replayed_command_does_what_it_did_whatever_is_remembered(start):
    server = start(appendonly="yes")
    server.stop()
    commands = [
        f"XADD s IDMP p known {FUTURE}-1 f v",
        f"XADD s IDMP p known {FUTURE}-2 f v",
        "XADD s IDMP p forgotten * f v",
        f"XADD s IDMP p forgotten {FUTURE}-1 f v",
        f"XIDMPRECORD s p known {FUTURE}-1",
    ]
    with listed_files(server)[-1].open("ab") as log:
        log.writelines(encode(*command.split()) for command in commands)
    client = server.start().connect(3)
    assert (client("XLEN", "s"), figures(client)) == (2, [100, 100, 1, 1, 3, 2])
    assert send(client, "p", "known") == b"%d-1" % FUTURE
