from generators.grammar import Family, Pattern, keys_named, value

key = keys_named("list")


def element(rng):
    """Mostly a few that repeat, for searches to find, with sizes around the one-byte limit."""
    if rng.random() < 0.3:
        return value(rng)
    return rng.choices(["a", "b", 7, "", "x" * 254, "x" * 255, "y" * 9000], [9] * 3 + [1] * 4)[0]


def counted_keys(rng):
    count = rng.randrange(1, 4)
    return [count, *(key(rng) for _ in range(count))]


FAMILY = Family(
    words={
        "key": key,
        "element": element,
        "many": lambda rng: [element(rng) for _ in range(rng.randrange(1, 80))],
        "counted-keys": counted_keys,
        "signed": lambda rng: rng.randrange(-4, 5),
    },
    patterns=[
        Pattern("<LPUSH | RPUSH | LPUSHX | RPUSHX> key <element ...>", weight=3),
        "<LPUSH | RPUSH> key many",
        Pattern("<LPOP | RPOP> key [count]", weight=2),
        "LMPOP counted-keys <LEFT | RIGHT> [COUNT count]",
        "LMOVE key key <LEFT | RIGHT> <LEFT | RIGHT>",
        "RPOPLPUSH key key",
        "LLEN key",
        "LINDEX key <index | index | integer>",
        "LRANGE key <index | integer> <index | integer>",
        "LPOS key element [RANK <signed | integer> | COUNT count | MAXLEN count ...]",
        # No huge index: Redis cuts it to 32 bits and overwrites that element, where we refuse.
        Pattern("LSET key index element", weight=2),
        Pattern("LINSERT key <BEFORE | AFTER> element element", weight=2),
        "LREM key <signed | signed | integer> element",
        Pattern("LTRIM key <index | integer> <index | integer>", weight=0.3),
    ],
    dumps={"list": "LRANGE key 0 -1"},
    settings={"list-max-listpack-size": 5, "list-compress-depth": 1},
)
