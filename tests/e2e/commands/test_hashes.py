from collections import Counter

import pytest

from support.resp import Error


@pytest.fixture(params=[512, 0], ids=["small", "large"])
def server(start, request):
    return start(hash_max_listpack_entries=request.param)


def fill(client, count):
    fields = {b"f%d" % i: b"v%d" % i for i in range(count)}
    assert client("HSET", "h", *(word for pair in fields.items() for word in pair)) == count
    return fields


def test_fields_are_set_read_and_removed(client):
    assert client("HSET", "h", "a", "1", "", "", "a", "22") == 2
    assert client("HMSET", "h", b"\0\xff", "x") == "OK"
    assert [client("HSETNX", "h", name, "3") for name in "ab"] == [0, 1]
    assert client("HMGET", "h", "a", "", "none", b"\0\xff") == [b"22", b"", None, b"x"]
    assert [client("HSTRLEN", "h", "a"), client("HEXISTS", "h", ""), client("HLEN", "h")] == [
        2,
        1,
        4,
    ]
    assert sorted(client("HKEYS", "h")) == [b"", b"\0\xff", b"a", b"b"]
    assert sorted(client("HVALS", "h")) == [b"", b"22", b"3", b"x"]
    assert client("HDEL", "h", "a", "a", "none", "", "b", b"\0\xff") == 4
    assert client("EXISTS", "h") == 0


def test_a_value_may_change_to_any_size(client):
    for name in ("f", "n" * 126, "n" * 127):
        for size in (0, 16, 17, 254, 255, 70000, 3):
            client("HSET", "h", name, "v" * size)
            assert client("HGET", "h", name) == b"v" * size


def test_pairs_take_the_form_of_the_protocol(server):
    old, new = server.connect(2), server.connect(3)
    old("HSET", "h", "a", "1")
    assert (old("HGETALL", "h"), new("HGETALL", "h")) == ([b"a", b"1"], {b"a": b"1"})
    assert (old("HGETALL", "none"), new("HGETALL", "none")) == ([], {})
    assert old("HRANDFIELD", "h", -2, "WITHVALUES") == [b"a", b"1"] * 2
    assert new("HRANDFIELD", "h", -2, "WITHVALUES") == [[b"a", b"1"]] * 2


def test_counting(client):
    assert client("HINCRBY", "h", "n", 2**63 - 1) == 2**63 - 1
    assert client("HINCRBY", "h", "n", 1) == Error("ERR increment or decrement would overflow")
    assert client("HINCRBYFLOAT", "h", "x", "10.5") == b"10.5"
    assert client("HINCRBYFLOAT", "h", "x", "0.1") == b"10.6"
    assert client("HINCRBY", "h", "x", 1) == Error("ERR hash value is not an integer")
    assert client("HINCRBYFLOAT", "none", "x", "inf") == Error("ERR value is NaN or Infinity")
    assert client("EXISTS", "none") == 0


def test_a_scan_visits_every_field_once(client):
    fields, seen, cursor = fill(client, 500), [], 0
    while cursor != b"0":
        cursor, words = client("HSCAN", "h", cursor)
        seen += zip(words[::2], words[1::2], strict=True)
    assert sorted(seen) == sorted(fields.items())
    assert client("HSCAN", "h", 0, "MATCH", "f499", "COUNT", 9999, "NOVALUES") == [b"0", [b"f499"]]


def test_random_fields_are_distinct_or_fair(client):
    fields = fill(client, 40)
    for count in (1, 5, 39, 40, 99):
        chosen = client("HRANDFIELD", "h", count)
        assert len(set(chosen) & fields.keys()) == len(chosen) == min(count, 40)
    tally = Counter(client.pipeline([("HRANDFIELD", "h")] * 4000))
    assert tally.keys() == fields.keys() and max(tally.values()) < 200
    assert (client("HRANDFIELD", "none"), client("HRANDFIELD", "none", 3)) == (None, [])


def test_a_copy_is_independent(client):
    fill(client, 3)
    client("COPY", "h", "copy")
    client("HSET", "h", "f0", "other")
    assert client("HGET", "copy", "f0") == b"v0"


def test_a_small_hash_keeps_its_order_until_it_outgrows_a_limit(start):
    client = start(hash_max_ziplist_entries=3, hash_max_ziplist_value=4).connect()
    client("HSET", "h", "c", 1, "a", 2, "b", 3, "c", "four")
    assert client("HKEYS", "h") == [b"c", b"a", b"b"]
    assert client("OBJECT", "ENCODING", "h") == b"listpack"
    for key, name, value in [("h", "d", 1), ("name", "12345", 1), ("value", "a", "12345")]:
        client("HSET", key, name, value)
        assert client("OBJECT", "ENCODING", key) == b"hashtable"
