from collections import Counter

import pytest

from support.resp import Error, Typed

WRONG_TYPE = Error("WRONGTYPE Operation against a key holding the wrong kind of value")
TOO_LARGE = Error("ERR value is out of range, the reply would exceed proto-max-bulk-len")
MEMBERS = {
    "intset": [b"%d" % i for i in range(40)],
    "listpack": [b"m%d" % i for i in range(40)],
    "hashtable": [b"%070d" % i for i in range(40)],
}


@pytest.fixture(params=MEMBERS)
def members(request, client):
    """The key `s` holds these, in each encoding in turn."""
    assert client("SADD", "s", *MEMBERS[request.param]) == 40
    assert client("OBJECT", "ENCODING", "s") == request.param.encode()
    return MEMBERS[request.param]


def test_membership(client, members):
    assert client("SADD", "s", members[0], 99, 99) == 1
    assert client("SMISMEMBER", "s", members[1], "099", 99) == [1, 0, 1]
    assert client("SREM", "s", 99, 99, "absent") == 1
    assert client("SISMEMBER", "s", 99) == 0
    assert client("COPY", "s", "copy") == 1
    assert client("SREM", "s", *members) == 40
    assert client("EXISTS", "s") == 0
    assert sorted(client("SMEMBERS", "copy")) == sorted(members)


def test_small_sets_keep_an_order(client):
    client("SADD", "s", 5, 2**40, -70000, 1)
    assert client("SMEMBERS", "s") == [b"-70000", b"1", b"5", b"%d" % 2**40]
    client("SADD", "s", "z", 0, "")
    assert client("SMEMBERS", "s") == [b"-70000", b"1", b"5", b"%d" % 2**40, b"z", b"0", b""]


@pytest.mark.parametrize(
    ("added", "encoding"),
    [
        ([1, 2, 3, 4, 5, 6], "intset"),
        ([1, 2, 3, 4, 5, 6, 7], "hashtable"),
        ([1, 2, 3, "abcde"], "listpack"),
        ([1, 2, 3, 4, "a"], "hashtable"),
        (["a", 1, 2, 3, 4], "hashtable"),
        (["abcdef"], "hashtable"),
        ([-10000, "a"], "hashtable"),
    ],
)
def test_limits_choose_the_encoding(start, added, encoding):
    server = start(set_max_intset_entries=6, set_max_listpack_entries=4, set_max_listpack_value=5)
    client = server.connect()
    client.pipeline([["SADD", "at-once", *added], *(["SADD", "singly", m] for m in added)])
    for key in ("at-once", "singly"):
        assert client("OBJECT", "ENCODING", key) == encoding.encode()


def test_scan_sees_every_match(client):
    client("SADD", "s", *range(2000))
    cursor, seen = 0, []
    while cursor != b"0":
        cursor, found = client("SSCAN", "s", cursor, "MATCH", "*7", "COUNT", 50)
        seen += map(int, found)
    assert sorted(seen) == list(range(7, 2000, 10))


def test_move(client):
    client.pipeline([["SADD", "a", 1, 2], ["SET", "text", "x"]])
    assert client("SMOVE", "missing", "text", 1) == 0
    assert client("SMOVE", "a", "text", 1) == WRONG_TYPE
    assert client("SMOVE", "a", "a", 1) == 1
    assert client("SMOVE", "a", "b", 3) == 0
    assert client("EXISTS", "b") == 0
    assert [client("SMOVE", "a", "b", member) for member in (2, 1)] == [1, 1]
    assert (client("EXISTS", "a"), client("SMEMBERS", "b")) == (0, [b"1", b"2"])


def test_pop_gives_each_member_once(client, members):
    assert client("SPOP", "s", 0) == []
    assert client("SPOP", "s", -1) == Error("ERR value is out of range, must be positive")
    popped = [client("SPOP", "s"), *client("SPOP", "s", 30)]
    assert client("SCARD", "s") == 9
    assert sorted(popped + client("SPOP", "s", 100)) == sorted(members)
    assert (client("EXISTS", "s"), client("SPOP", "s")) == (0, None)


@pytest.mark.parametrize("count", [8, 32, -8, -80])
def test_samples_are_uniform(client, members, count):
    samples = client.pipeline([["SRANDMEMBER", "s", count]] * (16000 // abs(count)))
    assert {len(set(s) if count > 0 else s) for s in samples} == {abs(count)}
    tally = Counter(member for sample in samples for member in sample)
    assert set(tally) == set(members)
    assert all(250 < times < 550 for times in tally.values())  # Over seven standard deviations.


def test_a_sample_that_cannot_fit_is_refused(start):
    client = start(proto_max_bulk_len="1mb").connect()
    client("SADD", "s", "x" * 1000)
    assert client("SRANDMEMBER", "s", -(2**63) + 1) == TOO_LARGE
    assert client("SRANDMEMBER", "s", -2000) == TOO_LARGE
    assert len(client("SRANDMEMBER", "s", -1000)) == 1000
    assert len(client("SRANDMEMBER", "s", 2**63 - 1)) == 1
    assert client("SRANDMEMBER", "missing", -(2**62)) == []


def test_algebra_across_encodings(client):
    sets = {
        "intset": {b"%d" % i for i in range(0, 900, 3)},
        "listpack": {b"x", *(b"%d" % i for i in range(0, 500, 5))},
        "hashtable": {b"x", *(b"%d" % i for i in range(0, 2000, 2))},
        "missing": set(),
    }
    client.pipeline(["SADD", key, *members] for key, members in sets.items() if members)
    for a, left in sets.items():
        for b, right in sets.items():
            assert client("SINTERCARD", 2, a, b, "LIMIT", 40) == min(len(left & right), 40)
            results = {"SINTER": left & right, "SUNION": left | right, "SDIFF": left - right}
            for command, expected in results.items():
                assert sorted(client(command, a, b)) == sorted(expected)
                assert client(command + "STORE", "out", a, b) == len(expected)
                assert set(client("SMEMBERS", "out")) == expected


def test_store_replaces_its_destination(client):
    client.pipeline([["SADD", "a", 1, 2], ["SADD", "b", 2, 3], ["SET", "text", "x", "EX", 1000]])
    assert client("SINTER", "missing", "text") == WRONG_TYPE
    assert client("SUNIONSTORE", "text", "a", "b") == 3
    assert (client("TYPE", "text"), client("TTL", "text")) == ("set", -1)
    assert client("SDIFFSTORE", "a", "a", "b") == 1
    assert client("SINTERSTORE", "a", "a", "b") == 0
    assert client("EXISTS", "a") == 0


def test_resp3_types(server):
    client = server.connect(protocol=3)
    client("SADD", "s", 1)
    kinds = {"SMEMBERS s": "~", "SUNION s": "~", "SRANDMEMBER s 1": "*", "SPOP s 1": "~"}
    for command, kind in kinds.items():
        client.send(*command.split())
        assert client.read_typed() == Typed(kind, (Typed("$", b"1"),))
