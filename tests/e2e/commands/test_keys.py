"""Keys, strings, expiry and whole databases."""

import pytest

from support.resp import Error
from support.server import wait_until

FAR = 4_000_000_000_000


def fill(client, count, *options, prefix="key"):
    client.pipeline(("SET", f"{prefix}{i}", i, *options) for i in range(count))


@pytest.mark.parametrize("key_size", [0, 62, 63, 70_000])
def test_every_entry_layout_keeps_key_value_and_deadline(client, key_size):
    key = b"k" * key_size
    for size in [0, 1, 15, 16, 62, 63, 64, 4000, 4001, 64, 3]:
        value = bytes(i % 251 for i in range(size))
        assert client.pipeline(
            [
                ("SET", key, value),
                ("PEXPIREAT", key, FAR),
                ("RENAME", key, "other"),
                ("COPY", "other", key),
                ("APPEND", "other", "!"),
                ("PEXPIRETIME", key),
                ("PERSIST", key),
                ("MGET", key, "other"),
            ]
        ) == ["OK", 1, "OK", 1, size + 1, FAR, 1, [value, value + b"!"]]


@pytest.mark.parametrize("text", ["", " 1", "1 ", "01", "+1", "-0", "1.0", "9223372036854775808"])
def test_only_exact_integers_count(client, text):
    client("SET", "n", text)
    assert client("INCR", "n") == Error("ERR value is not an integer or out of range")


def test_failed_arithmetic_changes_nothing(client):
    client("SET", "n", 2**63 - 1)
    assert client("INCR", "n") == Error("ERR increment or decrement would overflow")
    assert client("DECRBY", "m", -(2**63)) == Error("ERR decrement would overflow")
    assert client("INCRBYFLOAT", "m", "inf") == Error("ERR increment would produce NaN or Infinity")
    assert client("MGET", "n", "m") == [b"9223372036854775807", None]
    assert client("INCRBYFLOAT", "f", "1.5e3") == b"1500"


def test_ranges_of_strings(client):
    assert client("SETRANGE", "k", 3, "abc") == 6
    ranges = [(0, -1), (-2, 99), (-1, -2), (0, -99), (7, 9)]
    assert [client("GETRANGE", "k", *r) for r in ranges] == [b"\0\0\0abc", b"bc", b"", b"\0", b""]
    assert "maximum allowed size" in client("SETRANGE", "huge", 2**63 - 1, "x").text
    assert client.pipeline([("SETRANGE", "none", 9, ""), ("EXISTS", "none", "huge")]) == [0, 0]


def test_expiry_conditions_and_limits(client):
    client("SET", "k", "v")
    tries = [(0, "XX"), (0, "GT"), (5, "LT"), (9, "NX"), (5, "GT"), (6, "GT")]
    assert [client("PEXPIREAT", "k", FAR + t, c) for t, c in tries] == [0, 0, 1, 0, 0, 1]
    assert client("EXPIRE", "k", 2**63 - 1) == Error("ERR invalid expire time in 'expire' command")
    assert client("SET", "k", "w", "EX", 0) == Error("ERR invalid expire time in 'set' command")
    assert client.pipeline([("SET", "k", "w", "KEEPTTL"), ("PEXPIRETIME", "k")]) == ["OK", FAR + 6]
    assert client.pipeline([("EXPIRE", "k", -1), ("TTL", "k")]) == [1, -2]


def test_expired_keys_are_reclaimed_untouched(client):
    fill(client, 500, "PXAT", FAR, prefix="lasting")
    for index in (0, 5):
        client("SELECT", index)
        fill(client, 10_000, "PX", 20)
    wait_until(lambda: client.info("stats")["expired_keys"] == 20_000)
    keyspace = client.info("keyspace")
    assert list(keyspace) == ["db0"]
    assert keyspace["db0"].startswith("keys=500,expires=500,")


def test_shortened_deadline_is_noticed(client):
    client.pipeline([("SET", "k", "v", "EX", 1000), ("SET", "k", "w", "PX", 10)])
    wait_until(lambda: client("DBSIZE") == 0)


def test_scan_returns_lasting_keys_once_while_tables_grow_and_shrink(client):
    fill(client, 1500, prefix="lasting")
    churn = [f"churn{i}" for i in range(20_000)]
    cursor, seen, step = 0, [], 0
    while step == 0 or cursor != b"0":
        cursor, keys = client("SCAN", cursor, "COUNT", 500, "MATCH", "lasting*")
        seen += keys
        if step % 4 == 0:
            client("MSET", *(word for key in churn for word in (key, 1)))
        elif step % 4 == 2:
            client("DEL", *churn)
        step += 1
    assert sorted(seen) == sorted(client("KEYS", "lasting*"))
    assert len(seen) == 1500


def test_databases_are_separate(client):
    client.pipeline([("SET", "k", "v", "PXAT", FAR), ("SET", "stays", 1)])
    assert client.pipeline([("MOVE", "k", 9), ("SWAPDB", 9, 2), ("SELECT", 2)]) == [1, "OK", "OK"]
    assert client.pipeline([("RANDOMKEY",), ("PEXPIRETIME", "k")]) == [b"k", FAR]
    assert client.pipeline([("FLUSHDB",), ("RANDOMKEY",), ("SELECT", 0)]) == ["OK", None, "OK"]
    assert client.pipeline([("DBSIZE",), ("FLUSHALL",), ("DBSIZE",)]) == [1, "OK", 0]


@pytest.mark.parametrize("removal", [("DEL", "big"), ("SET", "big", 1), ("FLUSHALL", "ASYNC")])
def test_huge_values_are_freed_off_the_workers(client, removal):
    before = client.info("memory")["used_memory"]
    client("SADD", "big", *(f"member:{i:0100}" for i in range(30_000)))
    client(*removal)
    wait_until(lambda: client.info("memory")["lazyfreed_objects"] == 1)
    assert client.info("memory")["used_memory"] - before < 1_000_000


@pytest.mark.parametrize("key_size", [100_000, 530_000, 4_200_000])
def test_overwrites_beside_a_huge_key_are_whole(client, key_size):
    key = b"k" * key_size
    for size in (1, 4_000, 4_001, 1, 65_536, 1, 100_000):
        assert client("SET", key, b"v" * size) == "OK"
        assert client("STRLEN", key) == size
