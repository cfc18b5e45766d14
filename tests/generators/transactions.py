"""Whole transactions, and blocking commands inside them, where they cannot block."""

from generators.grammar import Family, Pattern, keys_named

STEP = """<SET key value | INCR key | RPUSH key <value ...> | ZADD key count value | DEL key
    | <BLPOP | BRPOP | BZPOPMIN | BZPOPMAX> <key ...> timeout | BRPOPLPUSH key key timeout
    | BLMOVE key key <LEFT | RIGHT> <LEFT | RIGHT | UP> timeout | PUBLISH key value
    | <BLMPOP | BZMPOP> timeout <1 key | 2 key key | 3 key> <LEFT | MAX> [COUNT count]
    | GET key [key] | WATCH key | UNWATCH | MULTI>"""

FAMILY = Family(
    words={
        "key": keys_named("mixed", 4),
        "timeout": lambda rng: rng.choice([0, 0, 0, 1, 0.5, -1, "x", "1e30", "inf"]),
    },
    patterns=[
        Pattern(
            f"MULTI <; {STEP} ...> ; <EXEC | EXEC | EXEC | DISCARD | EXEC X>", weight=6, sturdy=True
        ),
        "<WATCH <key ...> | UNWATCH | EXEC | DISCARD>",
        "<DEL key | APPEND key value>",
    ],
)
