from generators.grammar import Family, Pattern, keys_named

TTL = "EX seconds | PX long-ms | EXAT unix-seconds | PXAT unix-ms"
COMPARISON = "IFEQ short | IFNE short | IFDEQ digest | IFDNE digest"

FAMILY = Family(
    words={
        "key": keys_named("string"),
        "offset": lambda rng: rng.choice([0, 1, 5, 70, 5000, 2**29, 2**63 - 1]),
        "long-ms": lambda rng: rng.randrange(10**8, 10**9),
        "text": lambda rng: "".join(rng.choices("abcd", k=rng.choice([9, 64, 65, 200]))),
        "short": lambda rng: rng.choice(["v", "vvv", "", 1]),
        # That of "v", in both cases, and of something else.
        "digest": lambda rng: rng.choice(["f7042be43fb80714", "F7042BE43FB80714", "0" * 16]),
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
        # Never damaged: Redis answers twice to GET with a malformed digest.
        Pattern(f"SET key short [XX] <{COMPARISON}> GET [{TTL} | KEEPTTL]", sturdy=True),
        Pattern(f"SET key short <{COMPARISON}> [NX | XX | IFEQ short] [{TTL}]", timed=True),
        f"DELEX key [{COMPARISON}]",
        "DIGEST key",
        "SET key text",
        Pattern("LCS key key [LEN] [IDX] [MINMATCHLEN index] [WITHMATCHLEN]", weight=0.5),
        Pattern(
            "MSETEX <1 key value | 2 key value key value> [NX | XX] [EX seconds | KEEPTTL] [NX]",
            timed=True,
        ),
        *(
            Pattern(
                f"INCREX key {step} [SATURATE] [LBOUND {kind}] [UBOUND {kind}] "
                f"[{TTL} | PERSIST] [ENX]",
                weight=2,
                timed=True,
            )
            for step, kind in [("[BYINT integer]", "integer"), ("BYFLOAT number", "number")]
        ),
    ],
    dumps={"string": "GET key"},
)
