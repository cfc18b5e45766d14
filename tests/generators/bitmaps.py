from generators.grammar import Family, Pattern, keys_named

FIELD = "GET type place | SET type place operand | INCRBY type place integer"
RANGE = "<index | integer> <index | integer> [BYTE | BIT]"


def bits(rng):
    """Long runs for searches to skip, in sizes on both sides of a vector and of a tile."""
    sizes = [0, 1, 7, 33, 130, 4100]
    filler = rng.choice([b"\0", b"\xff"])
    return filler * rng.choice(sizes) + rng.randbytes(rng.choice(sizes))


FAMILY = Family(
    words={
        "key": keys_named("bitmap"),
        "bits": bits,
        "bit": lambda rng: rng.randrange(2),
        "offset": lambda rng: rng.choice([rng.randrange(70), rng.randrange(40000), 2**32]),
        "place": lambda rng: rng.choice([rng.randrange(200), f"#{rng.randrange(9)}"]),
        "type": lambda rng: rng.choice("iu") + str(rng.choice([rng.randint(1, 64), 8, 63, 64])),
        "operand": lambda rng: rng.randint(-1, 1) * rng.getrandbits(rng.randint(1, 62)),
    },
    patterns=[
        "SET key bits",
        "<DEL | PERSIST | GET> key",
        Pattern("EXPIRE key seconds", sturdy=True),
        "SETBIT key offset bit",
        "GETBIT key offset",
        Pattern(f"BITCOUNT key [{RANGE}]", weight=2),
        Pattern(f"BITPOS key bit [index | {RANGE}]", weight=2),
        Pattern(
            "BITOP <AND | OR | XOR | NOT | DIFF | DIFF1 | ANDOR | ONE> key <key ...>", weight=3
        ),
        Pattern(f"BITFIELD key <[OVERFLOW <WRAP | SAT | FAIL>] <{FIELD}> ...>", weight=4),
        f"BITFIELD_RO key [GET type place ...] [{FIELD}]",
    ],
)
