from generators.grammar import Family, Pattern, keys_named

FAMILY = Family(
    words={
        "key": keys_named("sketch"),
        "items": lambda rng: [rng.randrange(10**6) for _ in range(rng.choice([1, 3, 20, 200]))],
    },
    patterns=[
        Pattern("PFADD key [items | value]", weight=6),
        Pattern("PFCOUNT <key ...>", weight=3),
        "PFMERGE key [key ...]",
        Pattern("DEL <key ...>", weight=1.5),
        "GET key",
        Pattern("PFDEBUG <ENCODING | DECODE | TODENSE> key", weight=0.2),
    ],
    settings={"hll-sparse-max-bytes": 300},
)
