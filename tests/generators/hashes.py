from generators.grammar import Family, Pattern, keys_named, shape, unordered, unordered_pairs


def field_name(rng):
    return rng.choice([f"m{rng.randrange(12)}"] * 20 + ["", 7, "n" * 64, "n" * 65, "n" * 127])


def short_value(rng):
    return rng.choice([rng.randrange(-5, 1000), rng.randbytes(rng.randrange(12))])


def many_pairs(rng):
    return [word for i in range(rng.choice([20, 510])) for word in (f"m{i}", i)]


def scanned(size):
    return lambda reply: unordered(reply.value[1], size) if reply.kind == "*" else reply


def words_for(prefix):
    return {"key": keys_named(prefix), "field": field_name, "short": short_value}


FAMILY = Family(
    words=words_for("hash") | {"many-pairs": many_pairs},
    patterns=[
        Pattern("<HSET | HMSET> key <field short ...>", weight=3),
        "<HSET | HSETNX> key field <value | integer | number>",
        Pattern("HSET key many-pairs", weight=0.05),
        Pattern("HDEL key <field ...>", weight=3),
        Pattern("DEL key", weight=0.3),
        "<HGET | HSTRLEN | HEXISTS> key field",
        "HMGET key <field ...>",
        "HLEN key",
        "HINCRBY key field integer",
        "HINCRBYFLOAT key field number",
        Pattern("<HKEYS | HVALS> key", unordered),
        Pattern("HGETALL key", unordered_pairs),
        Pattern("HRANDFIELD key [index [WITHVALUES]]", shape),
        Pattern("HRANDFIELD key 100000 WITHVALUES", unordered_pairs, sturdy=True),
        Pattern("HSCAN key 0 COUNT 100000 [MATCH glob]", scanned(2), sturdy=True),
        Pattern("HSCAN key 0 NOVALUES COUNT 100000 [MATCH glob]", scanned(1), sturdy=True),
        Pattern("HSCAN key <X | -1 | 0 COUNT 0 | 0 MATCH | 0 TYPE X>", sturdy=True),
    ],
    dumps={"hash": Pattern("HGETALL key", unordered_pairs)},
    settings={"hash_max_listpack_entries": 6, "hash_max_listpack_value": 16},
)
