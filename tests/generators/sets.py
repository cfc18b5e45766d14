from generators.grammar import Family, Pattern, keys_named, shape, unordered, value

set_key = keys_named("set")


def integer(rng):
    edges = [2**15, -(2**15) - 1, 2**31, -(2**31) - 1, 2**63 - 1, -(2**63)]
    return rng.choice(edges) if rng.random() < 0.03 else rng.randrange(-5, 25)


def member(rng):
    return rng.choices([integer(rng), f"m{rng.randrange(12)}", value(rng)], [10, 10, 1])[0]


def crowd(rng):
    """Enough members to come near, or to pass, a default limit."""
    first, prefix = rng.randrange(-50, 50), rng.choice(["", "", "m"])
    return [f"{prefix}{first + i}" for i in range(rng.choice([40, 127, 129, 500, 513]))]


def counted_keys(rng):
    count = rng.choice([1, 2, 2, 3, 20])
    return [count, *(set_key(rng) for _ in range(count))]


def scanned(reply):
    """For a scan that ends in one call."""
    return (reply.value[0], unordered(reply.value[1])) if reply.kind == "*" else reply


FAMILY = Family(
    words={
        "key": set_key,
        "small": integer,
        "member": member,
        "crowd": crowd,
        "counted-keys": counted_keys,
        "draws": lambda rng: rng.choice([0, 1, 3, 50, 1000, -1, -3, -300, -(2**63), "x"]),
    },
    patterns=[
        Pattern("SADD key <member ...>", weight=4),
        Pattern("SADD key <small ...>", weight=4),
        Pattern("SADD key crowd", weight=0.5),
        Pattern("SREM key <member ...>", weight=2),
        Pattern("SREM key crowd", weight=0.3),
        "SMOVE key key member",
        "SCARD key",
        "SISMEMBER key member",
        "SMISMEMBER key <member ...>",
        Pattern("SMEMBERS key", unordered),
        Pattern("SPOP key [count]", shape, weight=0.5, diverges=True),
        Pattern("SPOP key 100000", unordered, weight=0.3, sturdy=True),
        Pattern("SRANDMEMBER key [draws]", shape),
        Pattern("SRANDMEMBER key 100000", unordered, sturdy=True),
        Pattern(
            "SSCAN key <0 | X> [MATCH glob] COUNT <100000 | 0> [NOVALUES]", scanned, sturdy=True
        ),
        Pattern("<SINTER | SUNION | SDIFF> <key ...>", unordered, weight=3),
        Pattern("<SINTERSTORE | SUNIONSTORE | SDIFFSTORE> key <key ...>", weight=2),
        "SINTERCARD counted-keys [LIMIT count ...]",
    ],
    dumps={"set": Pattern("SMEMBERS key", unordered)},
    settings={
        "set_max_intset_entries": 8,
        "set_max_listpack_entries": 6,
        "set_max_listpack_value": 10,
    },
)
