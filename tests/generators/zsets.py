from generators.grammar import Family, Pattern, keys_named, number, shape


def member(rng):
    if rng.random() < 0.02:
        return rng.choice([b"", b"\0\xff", b"m" * 64, b"m" * 65, b"m" * 300])
    return rng.choice([f"m{rng.randrange(12)}", f"m{rng.randrange(400)}", rng.randrange(12)])


def score(rng):
    close = 1 + rng.randrange(9) * 2.0**-50
    return rng.choice([rng.randrange(-3, 9), rng.randrange(300), close, number(rng)])


def score_bound(rng):
    odd = rng.choice(["-inf", "+inf", "-inf", "+inf", "", " 2", "1e400", "1e-400"])
    return rng.choice(["", "", "("]) + str(rng.choice([score(rng), score(rng), odd]))


def lex_bound(rng):
    if rng.random() < 0.05:
        return rng.choice(["", "m", "-m", "+\0"])
    name = rng.choice([f"m{rng.randrange(400)}", f"m{rng.randrange(12)}", "m", "5", ""])
    return rng.choice(["-", "+", f"[{name}", f"[{name}", f"({name}"])


def many(make_score):
    def pairs(rng):
        count = rng.choice([5, 40, 128, 129, 300])
        return [word for _ in range(count) for word in (make_score(rng), f"m{rng.randrange(400)}")]

    return pairs


key = keys_named("zset")


def counted_keys(rng):
    keys = [
        key(rng) if rng.random() < 0.85 else "plain" for _ in range(rng.choice([1, 2, 2, 3, 7]))
    ]
    return [len(keys), *keys]


def weighted_keys(rng):
    count, *keys = counted_keys(rng)
    weights = [rng.choice([1, 2, -1, 0, 0.1, "inf"]) for _ in keys]
    return [count, *keys, *rng.choice([[], ["WEIGHTS", *weights]])]


LIMIT = "[LIMIT <count | index> <count | index>]"
AGGREGATE = "[AGGREGATE <SUM | MIN | MAX | COUNT>]"

FAMILY = Family(
    words={
        "key": key,
        # Ranges of members are defined only where all scores are equal, so no damage may send
        # one to another key.
        "lex-key": lambda rng: f"lexical{rng.randrange(2)}",
        "plain-key": lambda rng: "plain",
        "keys": counted_keys,
        "weighted-keys": weighted_keys,
        "member": member,
        "score": score,
        "bound": score_bound,
        "lex": lex_bound,
        "pairs": many(score),
        "lex-pairs": many(lambda rng: 0),
    },
    patterns=[
        Pattern("ZADD key <score member ...>", weight=4),
        Pattern(
            "ZADD key [NX | XX] [GT | LT] [CH] <INCR score member | score member ...>", weight=3
        ),
        Pattern("ZADD key [XX | GT] pairs", weight=0.3),
        Pattern("ZADD lex-key <0 member | 0 member | 0 member | lex-pairs>", sturdy=True),
        Pattern("ZINCRBY key score member", weight=2),
        "<ZREM | ZMSCORE> key <member ...>",
        "ZSCORE key member",
        "ZCARD key",
        Pattern("DEL <key | lex-key | plain-key>", weight=0.3),
        "<ZRANK | ZREVRANK> <key | lex-key> member [WITHSCORE]",
        "ZCOUNT key bound bound",
        Pattern("ZLEXCOUNT lex-key lex lex", sturdy=True),
        "ZRANGE key <index | integer> <index | integer> [REV] [WITHSCORES]",
        f"ZRANGE key bound bound BYSCORE [REV] {LIMIT} [WITHSCORES]",
        Pattern(f"ZRANGE lex-key lex lex BYLEX [REV] {LIMIT} [WITHSCORES]", sturdy=True),
        f"<ZRANGE | ZREVRANGE> key index index [REV | BYSCORE | WITHSCORES ...] {LIMIT}",
        f"<ZRANGEBYSCORE | ZREVRANGEBYSCORE> key bound bound [WITHSCORES] {LIMIT}",
        Pattern(f"<ZRANGEBYLEX | ZREVRANGEBYLEX> lex-key lex lex {LIMIT}", sturdy=True),
        f"ZRANGESTORE key key <index index | bound bound BYSCORE {LIMIT}> [REV]",
        Pattern(f"ZRANGESTORE key lex-key lex lex BYLEX [REV] {LIMIT}", weight=0.3, sturdy=True),
        Pattern("ZREMRANGEBYRANK key index index", weight=0.5),
        Pattern("ZREMRANGEBYSCORE key bound bound", weight=0.5),
        Pattern("ZREMRANGEBYLEX lex-key lex lex", weight=0.3, sturdy=True),
        "<ZPOPMIN | ZPOPMAX> key [count]",
        "ZMPOP keys <MIN | MAX> [COUNT count]",
        Pattern("ZRANDMEMBER key [<count | index> [WITHSCORES]]", shape),
        Pattern("<SADD | SADD | SREM> plain-key <member ...>", weight=0.5, sturdy=True),
        f"<ZUNION | ZINTER> weighted-keys {AGGREGATE} [WITHSCORES]",
        f"<ZUNIONSTORE | ZINTERSTORE> key weighted-keys {AGGREGATE}",
        "<ZDIFF keys [WITHSCORES] | ZDIFFSTORE key keys>",
        "ZINTERCARD keys [LIMIT count]",
    ],
    dumps={"zset": "ZRANGE key 0 -1 WITHSCORES"},
    settings={"zset-max-listpack-entries": 6, "zset-max-listpack-value": 8},
)
