import random

import pytest

from support.resp import Error

SYNTAX = Error("ERR syntax error")
WRONG_TYPE = Error("WRONGTYPE Operation against a key holding the wrong kind of value")


@pytest.fixture(params=["listpack", "skiplist"])
def board(request, client):
    """A client whose key z holds a=1, b=2, c=2 and d=3.5, in each encoding."""
    client("CONFIG", "SET", "zset-max-ziplist-entries", 128 * (request.param == "listpack"))
    assert client("ZADD", "z", 2, "c", 3.5, "d", 1, "a", 2, "b") == 4
    assert client("OBJECT", "ENCODING", "z") == request.param.encode()
    return client


def check(client, *cases):
    """Each case is a command line and its reply. A str stands for an array of its words."""
    for line, expected in cases:
        wanted = expected.encode().split() if isinstance(expected, str) else expected
        assert client(*line.split()) == wanted, line


def test_add_options(board):
    check(
        board,
        ("ZADD z NX 9 a 5 e", 1),
        ("ZADD z XX CH 0 a 2 b 7 f", 1),
        ("ZADD z GT CH 1 b 4 c", 1),
        ("ZADD z LT INCR 1 b", None),
        ("ZADD z INCR 0.25 b", b"2.25"),
        ("ZINCRBY z inf d", b"inf"),
        ("ZINCRBY z -inf d", Error("ERR resulting score is not a number (NaN)")),
        ("ZADD z 1 g nan h", Error("ERR value is not a valid float")),
        ("ZADD z NX XX 1 a", Error("ERR XX and NX options at the same time are not compatible")),
        ("ZADD z 1 a 2", SYNTAX),
        ("ZRANGE z 0 -1 WITHSCORES", "a 0 b 2.25 c 4 e 5 d inf"),
        ("ZADD missing XX 1 a", 0),
        ("EXISTS missing", 0),
    )


def test_lookups(board):
    check(
        board,
        ("ZMSCORE z d x", [b"3.5", None]),
        ("ZRANK z c", 2),
        ("ZREVRANK z d WITHSCORE", [0, b"3.5"]),
        ("ZRANK z x", None),
        ("ZREM z a x a", 1),
        ("ZCARD z", 3),
        ("ZSCAN z 0 MATCH d", [b"0", [b"d", b"3.5"]]),
        ("ZREM z b c d", 3),
        ("EXISTS z", 0),
    )


def test_ranges(board):
    check(
        board,
        ("ZRANGE z -3 1", "b"),
        ("ZREVRANGE z 0 1", "d c"),
        ("ZRANGEBYSCORE z (1 3.5 LIMIT 1 -1", "c d"),
        ("ZRANGEBYSCORE z -inf +inf LIMIT -1 2", ""),
        ("ZRANGE z (3.5 -inf BYSCORE REV LIMIT 1 5 WITHSCORES", "b 2 a 1"),
        ("ZCOUNT z 2 2", 2),
        ("ZCOUNT z (2 2", 0),
        ("ZCOUNT z ( 1e400", 4),
        ("ZCOUNT z nan 1", Error("ERR min or max is not a float")),
        ("ZRANGESTORE copy z 2 +inf BYSCORE", 3),
        ("ZREMRANGEBYSCORE copy 2 (3", 2),
        ("ZREMRANGEBYRANK z 1 -2", 2),
        ("ZRANGESTORE z z -1 -1", 1),
        ("ZRANGE z 0 -1", "d"),
        ("ZRANGESTORE copy missing 0 -1", 0),
        ("EXISTS copy", 0),
    )


def test_ranges_of_members(board):
    check(
        board,
        ("ZADD lex 0 b 0 ab 0 a 0 c", 4),
        ("ZRANGEBYLEX lex (a [b", "ab b"),
        ("ZREVRANGEBYLEX lex + - LIMIT 1 2", "b ab"),
        ("ZLEXCOUNT lex + -", 0),
        ("ZLEXCOUNT lex a b", Error("ERR min or max not valid string range item")),
        ("ZREMRANGEBYLEX lex - (b", 2),
        ("ZRANGE lex - + BYLEX", "b c"),
    )


def test_pops(board):
    check(
        board,
        ("ZPOPMIN z 0", ""),
        ("ZPOPMIN z -1", Error("ERR value is out of range, must be positive")),
        ("ZPOPMIN z", "a 1"),
        ("ZMPOP 2 missing z MAX COUNT 2", [b"z", [[b"d", b"3.5"], [b"c", b"2"]]]),
        ("ZPOPMAX z 9", "b 2"),
        ("ZMPOP 1 z MIN", None),
        ("EXISTS z", 0),
    )


def test_algebra(board):
    check(
        board,
        ("SADD s b d 7", 3),
        ("ZADD y inf a 5 b", 2),
        ("ZUNION 2 z s WEIGHTS 2 10 WITHSCORES", "a 2 c 4 7 10 b 14 d 17"),
        ("ZUNION 2 y y WEIGHTS 1 -1 WITHSCORES", "a 0 b 0"),
        ("ZUNION 3 z s y AGGREGATE COUNT WITHSCORES", "7 1 c 1 a 2 d 2 b 3"),
        ("ZINTER 2 z y AGGREGATE MAX WITHSCORES", "b 5 a inf"),
        ("ZDIFF 3 z s missing WITHSCORES", "a 1 c 2"),
        ("ZDIFF 9 z y" + " missing" * 7, "c d"),
        ("ZINTERCARD 2 z s", 2),
        ("ZINTERCARD 2 z s LIMIT 1", 1),
        ("ZUNION 3 z s", SYNTAX),
        ("ZINTER 0 z", Error("ERR at least 1 input key is needed for 'zinter' command")),
        ("ZINTERSTORE s 2 z s AGGREGATE MIN", 2),
        ("ZRANGE s 0 -1 WITHSCORES", "b 1 d 1"),
        ("ZDIFFSTORE z 2 z z", 0),
        ("EXISTS z", 0),
    )


def test_random_members(board):
    everyone = {b"a", b"b", b"c", b"d"}
    assert board("ZRANDMEMBER", "z") in everyone
    assert len(set(board("ZRANDMEMBER", "z", 3)) & everyone) == 3
    flat = board("ZRANDMEMBER", "z", -500, "WITHSCORES")
    pairs = set(zip(flat[::2], flat[1::2], strict=True))
    assert len(flat) == 1000
    assert pairs == {(b"a", b"1"), (b"b", b"2"), (b"c", b"2"), (b"d", b"3.5")}
    check(board, ("ZRANDMEMBER missing", None), ("ZRANDMEMBER missing -3", ""))


def test_resp3_nests_pairs_and_types_scores(server):
    check(
        server.connect(3),
        ("ZADD z 1 a 2.5 b 3 c", 3),
        ("ZSCORE z b", 2.5),
        ("ZRANGE z 0 1 WITHSCORES", [[b"a", 1.0], [b"b", 2.5]]),
        ("ZPOPMIN z", [b"a", 1.0]),
        ("ZPOPMAX z 1", [[b"c", 3.0]]),
    )


def test_other_types_are_refused(client):
    client("SET", "k", "v")
    lines = ["ZADD k 1 a", "ZRANK k a", "ZRANGE k 0 1", "ZPOPMIN k 0", "ZUNION 1 k", "ZSCAN k 0"]
    check(client, *((line, WRONG_TYPE) for line in lines))


def test_encoding_changes_past_either_limit(client):
    client.pipeline(("ZADD", "many", i, i) for i in range(128))
    client("ZADD", "long", 1, "x" * 64)
    for key, member in ("many", "one more"), ("long", "x" * 65):
        assert client("OBJECT", "ENCODING", key) == b"listpack"
        client("ZADD", key, 0, member)
        assert client("OBJECT", "ENCODING", key) == b"skiplist"
    client("ZINTERSTORE", "small", 2, "many", "many")
    client("ZREMRANGEBYRANK", "small", 5, -1)
    client("ZUNIONSTORE", "small", 1, "small")
    assert client("OBJECT", "ENCODING", "small") == b"listpack"


def test_a_large_set_keeps_its_order(client):
    rng, scores = random.Random(1), {}
    for _ in range(8):
        steps = [(rng.randrange(50), b"m%d" % rng.randrange(4000)) for _ in range(1000)]
        client.pipeline(("ZINCRBY", "z", *step) for step in steps)
        for increment, member in steps:
            scores[member] = scores.get(member, 0) + increment
    order = sorted(scores, key=lambda member: (scores[member], member))
    assert client("COPY", "z", "copy") == 1
    assert client("ZREVRANGE", "copy", 0, -1) == order[::-1]
    ranks = range(0, len(order), 7)
    assert client.pipeline(("ZRANK", "z", order[rank]) for rank in ranks) == list(ranks)

    cursor, seen = 0, {}
    while cursor != b"0":
        cursor, flat = client("ZSCAN", "z", cursor, "COUNT", 200)
        seen |= zip(flat[::2], map(int, flat[1::2]), strict=True)
    assert seen == scores


def test_scan_spells_scores_of_a_large_set_in_full(client):
    client("ZADD", "z", 0.1, "a")
    assert client("ZSCAN", "z", 0) == [b"0", [b"a", b"0.1"]]
    client("ZADD", "z", 1, "x" * 65)
    assert client("ZSCAN", "z", 0, "MATCH", "a") == [b"0", [b"a", b"0.10000000000000001"]]


def test_scanning_without_scores(client):
    client("ZADD", "names", 1, "a", 2, "b")
    assert client("ZSCAN", "names", 0, "NOSCORES", "MATCH", "b") == [b"0", [b"b"]]
