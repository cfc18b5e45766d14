"""Integers in small hashes, sets and sorted sets, which are stored in binary."""

import pytest

EDGES = [sign * 2**bits + step for bits in range(7, 63, 8) for sign in (1, -1) for step in (-1, 0)]
INTEGERS = [0, 2**63 - 1, -(2**63), *EDGES]
LOOK_ALIKES = ["007", "-0", "+1", "1 ", "", "-", 2**63]
TEXTS = [str(text).encode() for text in INTEGERS + LOOK_ALIKES]


def flat(pairs):
    return [word for pair in pairs for word in pair]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("base", "width"), [(1000, 2), (10**6, 3), (10**12, 6), (2**62, 8)])
def test_an_integer_takes_its_width_and_a_byte(client, sign, base, width):
    numbers = [sign * (base + i) for i in range(120)]
    client("HSET", "hash", *flat(zip(numbers, numbers, strict=True)))
    client("SADD", "set", "word", *numbers)
    client("ZADD", "zset", *flat(zip(numbers, numbers, strict=True)))
    for key, each in [("hash", 2 * width + 2), ("set", width + 1), ("zset", 2 * width + 1)]:
        assert client("OBJECT", "ENCODING", key) == b"listpack"
        assert client("MEMORY", "USAGE", key) <= len(numbers) * each * 1.13 + 64


def test_raised_limits_keep_collections_packed(start):
    limits = {
        f"{kind}-max-listpack-{limit}": 2000
        for kind in ("hash", "set", "zset")
        for limit in ("entries", "value")
    }
    client = start(**limits).connect()
    members = ["m" * 2000, *range(1999)]
    client("HSET", "hash", *flat(zip(members, members, strict=True)))
    client("SADD", "set", *members)
    client("ZADD", "zset", *flat(enumerate(members)))
    for key in ("hash", "set", "zset"):
        assert client("OBJECT", "ENCODING", key) == b"listpack"
    assert client("ZRANGE", "zset", 0, 1) == [b"m" * 2000, b"0"]


def test_commands_that_hold_many_members_at_once(client):
    pairs = list(zip(TEXTS, reversed(TEXTS), strict=True))
    client("HSET", "hash", *flat(pairs))
    client("SADD", "set", *TEXTS)
    client("SADD", "more", "word", *TEXTS)
    client("GEOADD", "zset", *flat((1, 1, text) for text in TEXTS))
    assert client("HRANDFIELD", "hash", 100, "WITHVALUES") == flat(pairs)
    assert client("ZRANGE", "zset", 0, -1) == sorted(TEXTS)
    for command in [
        ("SRANDMEMBER", "set", 100),
        ("ZRANDMEMBER", "zset", 100),
        ("SINTER", "set", "more"),
        ("SORT", "set", "ALPHA"),
        ("SORT", "zset", "ALPHA"),
        ("GEOSEARCH", "zset", "FROMLONLAT", 1, 1, "BYRADIUS", 1, "km", "ASC"),
    ]:
        assert sorted(client(*command)) == sorted(TEXTS), command


def test_sorting_by_many_integer_fields(client):
    ids = range(500)
    client("SADD", "ids", *ids)
    client.pipeline([("HSET", f"user:{i}", "age", 2**62 - i) for i in ids])
    ages = client("SORT", "ids", "BY", "user:*->age", "ALPHA", "GET", "user:*->age")
    assert ages == [b"%d" % (2**62 - i) for i in reversed(ids)]
