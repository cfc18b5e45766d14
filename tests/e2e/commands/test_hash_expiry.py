import time

import pytest

from support.resp import Error
from support.server import wait_until

LATER = 4 * 10**12


@pytest.fixture(params=[512, 0], ids=["small", "large"])
def server(start, request):
    return start(hash_max_listpack_entries=request.param)


def fields(*names):
    return ["FIELDS", len(names), *names]


def pairs(names):
    return ["FIELDS", len(names), *(word for name in names for word in (name, 7))]


def timed_hashes(client):
    return int(client.info("keyspace")["db0"].split("subexpiry=")[1])


def test_conditions(client):
    client("HSET", "h", "timed", 1, "plain", 2)
    for condition, offset, expected in [
        ("NX", 1, [0, 1]),
        ("XX", 1, [1, 0]),
        ("GT", 1, [1, 0]),
        ("GT", 0, [0, 0]),
        ("LT", 0, [0, 1]),
        ("LT", -1, [1, 1]),
    ]:
        client("HPERSIST", "h", *fields("plain"))
        client("HPEXPIREAT", "h", LATER, *fields("timed"))
        names = fields("timed", "plain", "none")
        assert client("HPEXPIREAT", "h", LATER + offset, condition, *names) == [*expected, -2]


def test_times_round_up_and_have_a_limit(client):
    client("HSETEX", "h", "PXAT", LATER + 1, *pairs("a"))
    assert client("HPEXPIRETIME", "h", *fields("a", "none")) == [LATER + 1, -2]
    assert client("HEXPIRETIME", "h", *fields("a")) == [LATER // 1000 + 1]
    assert client("HPEXPIREAT", "h", 2**46 - 1, *fields("a")) == [1]
    too_late = Error("ERR invalid expire time in 'hpexpireat' command")
    assert client("HPEXPIREAT", "h", 2**46, *fields("a")) == too_late


def test_an_unknown_argument_is_quoted_on_one_line(client):
    reply = client("HGETEX", "h", *fields("a"), "one\ntwo\r\n")
    assert reply == Error("ERR unknown argument: one two")


def test_which_writes_keep_a_deadline(client):
    client("HSETEX", "h", "PXAT", LATER, *pairs("abcdefg"))
    client("HINCRBY", "h", "a", 1000)
    client("HINCRBYFLOAT", "h", "b", 0.5)
    client("HSETEX", "h", "KEEPTTL", "FIELDS", 1, "c", "long" * 99)
    client("HSET", "h", "d", 1)
    client("HSETEX", "h", *pairs("e"))
    assert client("HGETEX", "h", "PERSIST", *fields("f")) == [b"7"]
    assert client("HPERSIST", "h", *fields("g", "g", "none")) == [1, -1, -2]
    assert client("HPEXPIRETIME", "h", *fields(*"abcdefg")) == [LATER] * 3 + [-1] * 4


def test_setting_is_all_or_nothing(client):
    assert client("HSETEX", "h", "FXX", *pairs("a")) == 0
    assert client("HSETEX", "h", "FNX", *pairs("a")) == 1
    assert [client("HSETEX", "h", option, *pairs("ab")) for option in ("FNX", "FXX")] == [0, 0]
    assert client("HKEYS", "h") == [b"a"]


def test_a_time_in_the_past_removes_fields_and_then_the_key(client):
    client("HSETEX", "h", *pairs("abcd"))
    assert client("HEXPIRE", "h", 0, *fields("a", "a")) == [2, -2]
    assert client("HGETEX", "h", "EXAT", 1, *fields("b", "b")) == [b"7", None]
    assert client("HGETDEL", "h", *fields("c", "c")) == [b"7", None]
    assert client("HSETEX", "h", "PX", 0, *pairs("de")) == 1
    assert client("EXISTS", "h") == 0


def test_an_expired_field_is_absent_whether_or_not_it_was_reclaimed(client):
    cases = [
        (("HGET", "a"), None),
        (("HMGET", "a", "kept"), [None, b"1"]),
        (("HGETALL",), [b"kept", b"1"]),
        (("HSCAN", 0), [b"0", [b"kept", b"1"]]),
        (("HRANDFIELD", -3), [b"kept"] * 3),
        (("HSETNX", "a", 1), 1),
        (("HINCRBY", "a", 1), 1),
        (("HTTL", *fields("a")), [-2]),
        (("HEXPIRE", 100, *fields("a")), [-2]),
        (("HPERSIST", *fields("a")), [-2]),
        (("HSETEX", "FXX", *pairs("a")), 0),
    ]
    for (command, *words), expected in cases:
        client("HSET", command, "kept", 1)
        client("HSETEX", command, "PX", 1, *pairs("a"))
        time.sleep(0.003)
        assert client(command, command, *words) == expected
    wait_until(lambda: client.info("stats")["expired_subkeys"] == len(cases))


def test_untouched_fields_are_reclaimed_wherever_their_key_goes(client):
    client("HSETEX", "mixed", "PXAT", LATER, *pairs("ab"))
    client("HPEXPIRE", "mixed", 1, *fields("a"))
    client.pipeline(
        [
            ("HSETEX", "h", "PX", 200, *pairs("ab")),
            ("EXPIRE", "h", 10000),
            ("COPY", "h", "copy"),
            ("COPY", "h", "elsewhere", "DB", 1),
            ("RENAME", "h", "renamed"),
        ]
    )
    wait_until(lambda: client("DBSIZE") == client("HLEN", "mixed") == 1)
    wait_until(lambda: "db1" not in client.info("keyspace"))


def test_a_mass_of_expired_fields_is_hidden_and_reclaimed(client):
    client("HSET", "h", "kept", 1)
    client("HSETEX", "h", "PX", 1, *pairs(range(20000)))
    time.sleep(0.003)
    assert client.pipeline([("HRANDFIELD", "h"), ("HRANDFIELD", "h", 5)]) == [b"kept", [b"kept"]]
    wait_until(lambda: client("HLEN", "h") == 1)
    assert client.info("stats")["expired_subkeys"] == 20000


def test_hashes_with_deadlines_are_counted(client):
    client("HSET", "plain", "a", 1)
    client("HSETEX", "h", "PXAT", LATER, *pairs("a"))
    client.pipeline([("COPY", "h", "copy"), ("EXPIRE", "h", 10000), ("RENAME", "h", "renamed")])
    assert timed_hashes(client) == 2
    client("SET", "copy", "text")
    assert timed_hashes(client) == 1
    client("HDEL", "renamed", "a")
    assert timed_hashes(client) == 0


def test_hsetex_may_depend_on_the_key(client):
    assert client("HSETEX", "h", "XX", "FIELDS", 1, "a", 1) == 0
    assert client("EXISTS", "h") == 0
    assert client("HSETEX", "h", "NX", "FIELDS", 1, "a", 2) == 1
    assert client("HSETEX", "h", "NX", "FIELDS", 1, "b", 3) == 0
    assert client("HSETEX", "h", "XX", "FNX", "FIELDS", 1, "c", 4) == 1
    assert client("HMGET", "h", *"abc") == [b"2", None, b"4"]
    assert isinstance(client("HSETEX", "h", "NX", "XX", "FIELDS", 1, "a", 5), Error)


def test_xx_goes_with_lt(client):
    client("HSET", "h", "timed", 1, "lasting", 2)
    client("HPEXPIREAT", "h", LATER, *fields("timed"))
    assert client("HPEXPIREAT", "h", LATER - 1, "XX", "LT", *fields("timed", "lasting")) == [1, 0]
