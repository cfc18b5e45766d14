"""Fills a server with every kind of value, and reads all of a server's data back to compare."""

from samples import SAMPLES

FAR = 4_000_000_000_000


def plain_commands():
    """Each type in each encoding, as every Redis since 7.0 can hold it."""
    long_text = b"compress me " * 900
    yield "MSET", "", "", "text", "value", "number", -12345, "binary", bytes(range(256))
    yield "SET", "long", long_text, "PXAT", FAR
    yield "SETBIT", "bitmap", 100_000, 1
    yield "PFADD", "sketch", *range(3000)
    for size in (3, 700):
        names = [f"name{i}" for i in range(size)]
        yield "RPUSH", f"list{size}", *names, *range(size), ""
        yield "SADD", f"integers{size}", *(i * 7919 - 9999 for i in range(size))
        yield "SADD", f"set{size}", *names
        yield "HSET", f"hash{size}", *(word for name in names for word in (name, name * 2))
        yield "ZADD", f"zset{size}", *(word for i in range(size) for word in (i / 7, names[i]))
        yield "PEXPIREAT", f"set{size}", FAR + size
    yield "RPUSH", "wide", long_text, "x"
    yield "ZADD", "edges", "-inf", "low", "inf", "high", 5e-324, "tiny"
    for i in range(1, 251):
        yield "XADD", "stream", f"{i}-{i % 3}", "field", i, *(("other", "x") * (i % 5 == 0))
    yield "XDEL", "stream", "7-1"
    yield "XGROUP", "CREATE", "stream", "group", 0
    yield "XREADGROUP", "GROUP", "group", "reader", "COUNT", 9, "STREAMS", "stream", ">"
    yield "XGROUP", "CREATE", "empty", "group", "$", "MKSTREAM"
    yield (
        "FUNCTION",
        "LOAD",
        "#!lua name=lib\nredis.register_function('one', function() return 1 end)",
    )
    yield from [("SELECT", 11), ("SET", "text", "elsewhere"), ("SELECT", 0)]


def timed_field_commands():
    for size in (3, 700):
        yield "HSET", f"timed{size}", *range(size * 2)
        yield "HPEXPIREAT", f"timed{size}", FAR, "FIELDS", 2, 0, 4


def extension_commands():
    for name, sample in SAMPLES.items():
        yield from sample.fill(name, 40)


def fill(client, timed_fields=True, extensions=True):
    commands = list(plain_commands())
    commands += timed_field_commands() if timed_fields else []
    commands += extension_commands() if extensions else []
    errors = [reply for reply in client.pipeline(commands) if hasattr(reply, "text")]
    assert errors == []


def pairs(flat):
    return dict(zip(flat[::2], flat[1::2], strict=True))


def read_hash(client, key):
    fields = pairs(client("HGETALL", key))
    deadlines = client("HPEXPIRETIME", key, "FIELDS", len(fields), *fields)
    if not isinstance(deadlines, list):  # Redis 7.0 has no such command.
        deadlines = [-1] * len(fields)
    timed = sorted(zip(fields, deadlines, strict=True))
    return {name: (fields[name], time) for name, time in timed}


def read_stream(client, key):
    info = pairs(client("XINFO", "STREAM", key))
    groups = {}
    for group in map(pairs, client("XINFO", "GROUPS", key)):
        pending = client("XPENDING", key, group[b"name"], "-", "+", 10**9)
        owners = [(entry_id, owner, deliveries) for entry_id, owner, _, deliveries in pending]
        groups[group[b"name"]] = group[b"last-delivered-id"], group[b"consumers"], owners
    return client("XRANGE", key, "-", "+"), info[b"last-generated-id"], groups


def read_string(client, key):
    value = client("GET", key)
    return value[:8] + value[16:] if value.startswith(b"HYLL") else value  # Less its cached count.


def read_zset(client, key):
    flat = client("ZRANGE", key, 0, -1, "WITHSCORES")
    return [(member, float(score)) for member, score in pairs(flat).items()]


READERS = {sample.TYPE: sample.read for sample in SAMPLES.values()} | {
    "string": read_string,
    "list": lambda client, key: client("LRANGE", key, 0, -1),
    "set": lambda client, key: sorted(client("SMEMBERS", key)),
    "zset": read_zset,
    "hash": read_hash,
    "stream": read_stream,
}


def contents(server):
    """Everything that should survive a restart or reach a replica, in a form that compares."""
    client = server.connect()
    libraries = client("FUNCTION", "LIST", "WITHCODE")
    data = {"libraries": sorted(pairs(library)[b"library_code"] for library in libraries)}
    for name in client.info("keyspace"):
        client("SELECT", name[2:])
        for key in client("KEYS", "*"):
            kind, deadline = client.pipeline([("TYPE", key), ("PEXPIRETIME", key)])
            data[name, key] = kind, deadline, READERS[kind](client, key)
    client.close()
    return data
