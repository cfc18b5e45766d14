"""DUMP, RESTORE, MIGRATE, and the same for functions."""

import math
import socket
import struct

import pytest

from support import rdb
from support.rdb import FAR, contents, length, listpack, payload, string, strings, ziplist
from support.resp import Error

BAD_DATA = Error("ERR Bad data format")
BAD_END = Error("ERR DUMP payload version or checksum are wrong")
VALUE = payload(0, string(b"value"))
ITEMS = [b"a", 0, 12, 13, -1, 300, -70000, 2**30, -(2**40), b"x" * 300, b"y" * 17000, b"z"]
TEXTS = [item if isinstance(item, bytes) else b"%d" % item for item in ITEMS]
TIMED = {b"a": b"1", b"b": b"2"}, [FAR, -1]


def test_every_type_comes_back(server):
    client = server.connect(3)
    for key in rdb.fill(client):
        assert client("RESTORE", "copy", 0, client("DUMP", key), "REPLACE") == "OK"
        assert contents(client, "copy") == contents(client, key), key
    assert client("DUMP", "missing") is None


def test_a_bloom_filter_comes_back(client):
    client("BF.RESERVE", "filter", 0.001, 10)
    client("BF.MADD", "filter", *range(100))
    assert client("RESTORE", "copy", 0, client("DUMP", "filter")) == "OK"
    assert client("BF.INFO", "copy") == client("BF.INFO", "filter")
    assert client("BF.MEXISTS", "copy", *range(200)) == client("BF.MEXISTS", "filter", *range(200))


def test_payloads_use_the_oldest_version_that_holds_them(client):
    def version(*words):
        client(*words)
        return client("DUMP", words[1])[-10]

    client("SET", "string", "value")
    assert client("DUMP", "string") == VALUE
    assert version("XADD", "stream", "1-1", "f", "v") == 10
    assert version("XADD", "stream", "1-2", "f", "x" * 16378) == 11
    assert version("HSETEX", "hash", "PXAT", FAR, "FIELDS", 1, "f", "v") == 12
    assert version("HPERSIST", "hash", "FIELDS", 1, "f") == 9


def test_older_and_foreign_forms(server):
    client = server.connect(3)
    forms = [
        (payload(10, ziplist(*ITEMS)), TEXTS),
        (payload(14, length(3) + ziplist(*ITEMS) + ziplist() + ziplist(5)), [*TEXTS, b"5"]),
        (payload(18, bytes([2, 1]) + string(b"p") + length(2) + listpack(7)), [b"p", b"7"]),
        (payload(11, rdb.intset(-3, 4)), {b"-3", b"4"}),
        (
            payload(3, length(2) + strings(b"a", b"1.5", b"b") + b"\xfe"),
            [[b"a", 1.5], [b"b", math.inf]],
        ),
        (payload(12, ziplist(b"a", b"-inf", 7, 2)), [[b"a", -math.inf], [b"7", 2]]),
        (
            payload(9, rdb.zipmap((b"a", b"x" * 300), (b"b", b""))),
            ({b"a": b"x" * 300, b"b": b""}, [-1, -1]),
        ),
        (payload(13, ziplist(b"a", 1)), ({b"a": b"1"}, [-1])),
        (payload(23, listpack(b"a", 1, FAR, b"b", 2, 0), 12), TIMED),
        (
            payload(
                22,
                length(2) + length(FAR) + strings(b"a", b"1") + length(0) + strings(b"b", b"2"),
                12,
            ),
            TIMED,
        ),
        (
            payload(
                22,
                length(2)
                + strings(b"a", b"1")
                + struct.pack("<q", FAR)
                + strings(b"b", b"2")
                + b"\xff" * 8,
                80,
            ),
            TIMED,
        ),
    ]
    for data, expected in forms:
        assert client("RESTORE", "key", 0, data, "REPLACE") == "OK", data[0]
        assert contents(client, "key") == expected, data[0]
    assert client("RESTORE", "stream", 0, rdb.oldest_stream()) == "OK"
    assert client("XRANGE", "stream", "-", "+") == [[b"5-1", [b"f", b"v"]], [b"5-2", [b"f", b"v"]]]
    assert client("XPENDING", "stream", "g") == [1, b"5-1", b"5-1", [[b"c", b"1"]]]


@pytest.mark.parametrize("size_backwards", [b"\x7f\xff", b"\x00\xff\xff"])
def test_both_spellings_of_a_listpack_element_of_16383_bytes(client, size_backwards):
    text = b"x" * 16378
    body = struct.pack("<BI", 0xF0, len(text)) + text + size_backwards + b"\xff"
    packed = string(struct.pack("<IH", len(body) + 6, 1) + body)
    assert client("RESTORE", "set", 0, payload(20, packed)) == "OK"
    assert client("SMEMBERS", "set") == [text]


def test_corrupt_payloads_are_refused(client):
    corrupt = [
        payload(0, length(2**40)),
        payload(0, b"\xc3" + length(2) + length(2**31) + b"\x00a"),
        payload(1, length(2**63) + string(b"a")),
        payload(1, length(0)),
        payload(2, length(2) + strings(b"a", b"a")),
        payload(4, length(2) + strings(b"a", b"1", b"a", b"2")),
        payload(5, length(1) + string(b"a") + struct.pack("<d", math.nan)),
        payload(7, length(12345 << 10)),
        payload(11, rdb.intset(2, 1)),
        payload(13, ziplist(b"a", 1, b"b")),
        payload(17, listpack(b"a", b"nan")),
        payload(17, listpack(b"1", 1, 1, 2)),
        payload(23, listpack(b"a", 1, -5), 12),
        payload(28, length(0), 14),
        rdb.oldest_stream(sequences=(2, 1)),
        rdb.oldest_stream(count=3),
        rdb.oldest_stream(last=1),
        rdb.oldest_stream(pending=(1, 1)),
        rdb.oldest_stream(pending=(1, 2)),
        rdb.oldest_stream(owned=(1, 1)),
        rdb.oldest_stream(owned=(2,)),
    ]
    client("SET", "key", "kept")
    for data in corrupt:
        assert client("RESTORE", "key", 0, data, "REPLACE") == BAD_DATA, data
    for data in (b"", VALUE[:-1] + b"?", payload(0, string(b"a"), 15)):
        assert client("RESTORE", "key", 0, data, "REPLACE") == BAD_END
    assert client("GET", "key") == b"kept"


def test_restore_options(client):
    assert client("RESTORE", "key", FAR, VALUE, "ABSTTL", "IDLETIME", 5000) == "OK"
    assert client("OBJECT", "IDLETIME", "key") >= 5000
    assert client("PEXPIRETIME", "key") == FAR
    assert client("RESTORE", "key", -1, b"") == Error("BUSYKEY Target key name already exists.")
    assert client("RESTORE", "new", -1, b"") == Error("ERR Invalid TTL value, must be >= 0")
    assert client("RESTORE", "new", 0, VALUE, "FREQ", 1, "IDLETIME", 1) == Error("ERR syntax error")
    assert client("RESTORE", "key", 2**63 - 1, VALUE, "REPLACE") == "OK"
    assert client("PEXPIRETIME", "key") == 2**63 - 1
    assert client("RESTORE", "key", 1, VALUE, "REPLACE", "ABSTTL") == "OK"
    assert client("DBSIZE") == 0


def library(name, function):
    return f"#!lua name={name}\nredis.register_function('{function}', function() return 1 end)"


def test_functions_are_restored_all_or_none(client):
    def names():
        return sorted(each[1] for each in client("FUNCTION", "LIST"))

    client.pipeline(["FUNCTION", "LOAD", library(name, name)] for name in "ab")
    dump = client("FUNCTION", "DUMP")
    assert client("FUNCTION", "RESTORE", dump) == Error("ERR Library a already exists")
    client("FUNCTION", "DELETE", "b")
    client("FUNCTION", "LOAD", library("c", "b"))
    assert client("FUNCTION", "RESTORE", dump, "REPLACE") == Error("ERR Function b already exists")
    assert client("FUNCTION", "RESTORE", VALUE, "FLUSH") == Error(
        "ERR given type is not a function"
    )
    assert (names(), client("FCALL", "b", 0)) == ([b"a", b"c"], 1)
    client("FUNCTION", "LOAD", "REPLACE", library("c", "c"))
    assert client("FUNCTION", "RESTORE", dump, "REPLACE") == "OK"
    assert names() == [b"a", b"b", b"c"]
    assert client("FUNCTION", "RESTORE", dump, "FLUSH") == "OK"
    assert (names(), client("FCALL", "b", 0)) == ([b"a", b"b"], 1)


def test_migrate_deletes_only_what_the_target_took(start, client):
    target = start(requirepass="secret")
    there = target.connect()
    there.pipeline([["AUTH", "secret"], ["SELECT", 3], ["SET", 7, "theirs"]])

    def migrate(key, *options, index=3):
        return client("MIGRATE", "127.0.0.1", target.port, key, index, 30000, *options)

    client.pipeline(["SET", key, key, "EX", 1000] for key in range(200))
    assert migrate("missing") == "NOKEY"
    assert "NOAUTH" in migrate(1).text
    assert "WRONGPASS" in migrate(1, "AUTH", "keys").text
    assert "out of range" in migrate(1, "AUTH", "secret", index=99).text
    assert "empty string" in migrate(1, "KEYS", 2).text
    assert "BUSYKEY" in migrate("", "AUTH2", "default", "secret", "KEYS", *range(210)).text
    assert (client("KEYS", "*"), there("DBSIZE"), there("GET", 7)) == ([b"7"], 200, b"theirs")
    assert 0 < there("TTL", 199) <= 1000
    assert migrate(7, "COPY", "REPLACE", "AUTH", "secret") == "OK"
    assert client("GET", 7) == there("GET", 7) == b"7"


@pytest.mark.parametrize("listens", [True, False])
def test_migrate_keeps_the_key_when_the_target_is_silent(client, listens):
    client("SET", "key", "kept")
    with socket.socket() as target:
        target.bind(("127.0.0.1", 0))
        if listens:
            target.listen()
        assert client("MIGRATE", *target.getsockname(), "key", 0, 20).text.startswith("IOERR")
    assert client("GET", "key") == b"kept"
