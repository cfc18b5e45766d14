from generators.grammar import Family, Pattern, keys_named, shape, sign, unordered


def scanned(reply):
    return unordered(reply.value[1]) if reply.kind == "*" else reply


FAMILY = Family(
    words={
        "key": lambda rng: keys_named(rng.choice(["string", "list", "set", "zset", "hash"]))(rng),
        "db": lambda rng: rng.choice([0, 0, 1, 1, 15, 16, -1, 2**31]),
        "long-ms": lambda rng: rng.randrange(1, 99) * 10**8,
        "type": lambda rng: rng.choice(["string", "list", "set", "ZSET", "hash"]),
    },
    patterns=[
        Pattern("SET key value", weight=2),
        "<DEL | UNLINK | EXISTS | TOUCH> <key ...>",
        "<TYPE | PERSIST> key",
        "<RENAME | RENAMENX> key key",
        "COPY key key [DB db] [REPLACE]",
        "MOVE key db",
        Pattern("<EXPIRE key seconds | PEXPIRE key long-ms> [NX | XX]", timed=True),
        Pattern("<EXPIRE | PEXPIRE> key <0 | -5 | 9223372036854775807> [GT | LT]", timed=True),
        "<EXPIREAT key unix-seconds | PEXPIREAT key unix-ms> [<NX | XX | GT | LT> ...]",
        Pattern("<TTL | PTTL | EXPIRETIME | PEXPIRETIME> key", sign),
        Pattern("KEYS <glob | *>", unordered),
        Pattern("SCAN 0 COUNT 100000 [MATCH glob] [TYPE type]", scanned, sturdy=True),
        Pattern("SCAN <X | -1 | 0 COUNT 0 | 0 COUNT X | 0 MATCH | 0 NOVALUES>", sturdy=True),
        Pattern("<RANDOMKEY | OBJECT <IDLETIME | REFCOUNT | FREQ | ENCODING> key>", shape),
        "<DBSIZE | PING [value] | ECHO value | NOSUCH [value ...]>",
        Pattern("<SELECT db | SWAPDB db db>", weight=0.1),
        Pattern("<FLUSHDB | FLUSHALL> [SYNC | ASYNC]", weight=0.01),
    ],
)
