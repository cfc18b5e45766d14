from itertools import pairwise

from generators.grammar import Family, Pattern, number, unordered


def named(prefix):
    return lambda rng: f"{prefix}{rng.randrange(2)}"


def element(rng):
    return rng.choice([rng.randrange(12), rng.randrange(200), rng.randrange(12) + 0.5])


def is_unsorted(command):
    """Damage can leave BY with a constant, and a set's members then come in no set order."""
    words = [str(word) for word in command]
    weights = (after for word, after in pairwise(words) if word == "BY")
    return any("-set" in word for word in words[1:2]) and any("*" not in w for w in weights)


GET = "[GET pattern ...]"
LIMIT = "[LIMIT index index]"
ENDING = "[ASC | DESC] [STORE result]"

FAMILY = Family(
    words={
        "key": lambda rng: f"sort-{rng.choice(['list', 'set', 'zset'])}{rng.randrange(2)}",
        "list": named("sort-list"),
        "set": named("sort-set"),
        "zset": named("sort-zset"),
        "result": named("sorted"),
        "element": element,
        "word": lambda rng: rng.choice(["", "a", "B", "ab", number(rng)]),
        "weight-key": lambda rng: f"weight:{element(rng)}",
        "record": lambda rng: f"record:{element(rng)}",
        "field": lambda rng: rng.choice("fg"),
        "weights": lambda rng: rng.choice(["weight:*", "record:*->f", "record:*", "weight:*->f"]),
        "pattern": lambda rng: rng.choice(["#", "weight:*", "record:*->g", "record:*->", "x"]),
        "constant": lambda rng: rng.choice(["nosort", "#"]),
    },
    patterns=[
        # Damage could add an element with a NUL, which is where Redis stops comparing.
        Pattern("RPUSH list <element ...>", sturdy=True),
        Pattern("SADD set <element ...>", sturdy=True),
        Pattern("ZADD zset <index element ...>", sturdy=True),
        Pattern("<RPUSH list | SADD set> word", weight=0.05, sturdy=True),
        Pattern("SET weight-key <index | number>", sturdy=True),
        Pattern("HSET record field index", sturdy=True),
        Pattern("DEL key", weight=0.2),
        Pattern(
            f"<SORT | SORT_RO> key [BY weights] {LIMIT} {GET} {ENDING}",
            weight=2,
            unless=is_unsorted,
        ),
        Pattern(f"SORT key ALPHA {LIMIT} {GET} {ENDING}", sturdy=True),
        # Redis keeps equal weights in order only for a list, and LIMIT may disturb that.
        Pattern(f"SORT list BY weights ALPHA {GET} {ENDING}", sturdy=True),
        Pattern(f"SORT <list | zset> BY constant {LIMIT} {GET} {ENDING}", sturdy=True),
        Pattern(f"SORT set BY constant {LIMIT} {GET} [DESC] STORE result", sturdy=True),
        "LRANGE result 0 -1",
    ],
    dumps={
        "list": "LRANGE key 0 -1",
        "set": Pattern("SMEMBERS key", unordered),
        "zset": "ZRANGE key 0 -1 WITHSCORES",
        "hash": "HLEN key",
        "string": "GET key",
    },
)
