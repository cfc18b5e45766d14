from generators.grammar import Family, Pattern, keys_named

TTL = "EX seconds | PX long-ms | EXAT unix-seconds | PXAT unix-ms"

FAMILY = Family(
    words={
        "key": keys_named("string"),
        "offset": lambda rng: rng.choice([0, 1, 5, 70, 5000, 2**29, 2**63 - 1]),
        "long-ms": lambda rng: rng.randrange(10**8, 10**9),
    },
    patterns=[
        Pattern("GET key", weight=3),
        Pattern(
            f"SET key value [NX | XX] [GET] [{TTL} | KEEPTTL] [NX | GET]", weight=4, timed=True
        ),
        "SET key <integer | number>",
        Pattern(f"GETEX key [{TTL} | PERSIST]", timed=True),
        Pattern("<SETEX key seconds | PSETEX key long-ms> value", timed=True),
        "<GETDEL | STRLEN | INCR | DECR> key",
        "<SETNX | GETSET | APPEND> key value",
        "<MSET | MSETNX> <key value ...>",
        "MGET <key ...>",
        "<GETRANGE | SUBSTR> key <index | integer> <index | integer>",
        "SETRANGE key offset value",
        "<INCRBY | DECRBY> key integer",
        "INCRBYFLOAT key number",
    ],
    dumps={"string": "GET key"},
)
