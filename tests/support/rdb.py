"""Builds DUMP payloads by hand, in forms that no current server writes, and reads values back."""

import struct


def crc64(data):
    crc = 0
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x95AC9329AC4BC9B5 if crc & 1 else 0)
    return crc


def payload(code, body, version=9):
    data = bytes([code]) + body + struct.pack("<H", version)
    return data + struct.pack("<Q", crc64(data))


def length(number):
    return bytes([number]) if number < 64 else b"\x81" + struct.pack(">Q", number)


def string(data):
    return length(len(data)) + data


def strings(*items):
    return b"".join(map(string, items))


def ziplist_element(item):
    if isinstance(item, bytes):
        size = len(item)
        if size < 64:
            return bytes([size]) + item
        return (
            struct.pack(">H", 0x4000 | size) if size < 1 << 14 else struct.pack(">BI", 0x80, size)
        ) + item
    if 0 <= item <= 12:
        return bytes([0xF1 + item])
    widths = {0xFE: 1, 0xC0: 2, 0xF0: 3, 0xD0: 4, 0xE0: 8}
    mark = next(mark for mark, width in widths.items() if item.bit_length() < 8 * width)
    return bytes([mark]) + item.to_bytes(widths[mark], "little", signed=True)


def short_or_long(size):
    return bytes([size]) if size < 254 else struct.pack("<BI", 254, size)


def ziplist(*items):
    body = last = b""
    for item in items:
        last = short_or_long(len(last)) + ziplist_element(item)
        body += last
    header = struct.pack("<IIH", len(body) + 11, len(body) + 10 - len(last), len(items))
    return string(header + body + b"\xff")


def zipmap(*pairs):
    body = b"".join(
        short_or_long(len(name)) + name + short_or_long(len(value)) + b"\x02" + value + b"??"
        for name, value in pairs
    )
    return string(bytes([len(pairs)]) + body + b"\xff")


def listpack(*items):
    """Of short strings and integers."""
    body = b"".join(
        bytes([0x80 | len(item), *item, len(item) + 1])
        if isinstance(item, bytes)
        else struct.pack("<BqB", 0xF4, item, 9)
        for item in items
    )
    return string(struct.pack("<IH", len(body) + 7, len(items)) + body + b"\xff")


def intset(*items):
    return string(struct.pack(f"<II{len(items)}h", 2, len(items), *items))


def raw_id(ms, sequence):
    return struct.pack(">QQ", ms, sequence)


def oldest_stream(sequences=(1, 2), count=2, last=2, pending=(1,), owned=(1,)):
    """Entries 5-N, and a group g with a consumer c."""
    entries = [word for sequence in sequences for word in (2, 0, sequence, b"v", 4)]
    node = string(raw_id(5, 0)) + listpack(len(sequences), 0, 1, b"f", 0, *entries)
    time = struct.pack("<Q", 1000)
    group = string(b"g") + bytes([5, 1, len(pending)])
    group += b"".join(raw_id(5, sequence) + time + length(3) for sequence in pending)
    group += length(1) + string(b"c") + time + length(len(owned))
    group += b"".join(raw_id(5, sequence) for sequence in owned)
    return payload(15, length(1) + node + bytes([count, 5, last, 1]) + group)


def stream_contents(client, key):
    shared = (
        b"length",
        b"last-generated-id",
        b"max-deleted-entry-id",
        b"entries-added",
        b"entries",
    )
    info = client("XINFO", "STREAM", key, "FULL", "COUNT", 0)
    names = (b"name", b"last-delivered-id", b"entries-read", b"pending", b"consumers")
    groups = [[group[name] for name in names] for group in info[b"groups"]]
    return [info[name] for name in shared], groups


def contents(client, key):
    """All of a key's value that does not depend on the server. The client speaks RESP3."""
    kind = client("TYPE", key)
    if kind == "hash":
        fields = client("HGETALL", key)
        return fields, client("HPEXPIRETIME", key, "FIELDS", len(fields), *sorted(fields))
    return {
        "none": lambda: None,
        "string": lambda: client("GET", key),
        "list": lambda: client("LRANGE", key, 0, -1),
        "set": lambda: set(client("SMEMBERS", key)),
        "zset": lambda: client("ZRANGE", key, 0, -1, "WITHSCORES"),
        "stream": lambda: stream_contents(client, key),
    }[kind]()


FAR = 4_000_000_000_000
INTEGERS = [
    sign * 2**bits + step
    for bits in (0, 7, 12, 15, 23, 31, 62)
    for sign in (1, -1)
    for step in (-1, 0)
]
# Around each size at which a length, or a listpack's backward size, takes another byte.
TEXTS = [b"x" * size for size in (0, 63, 64, 125, 126, 4095, 4096, 16377, 16378, 16379, 16384)]
WORDS = [*INTEGERS, *TEXTS, "007", "-0", "+1", 2**63, -(2**63), bytes(range(256))]


def pairs(firsts, seconds):
    return [word for pair in zip(firsts, seconds, strict=False) for word in pair]


def fill(client):
    """Makes keys of every type and encoding, and returns their names."""
    scores = ["-inf", -1.5, 0, 1e-300, 0.1, 3, 2**53, "inf"]
    commands = [
        *(["SET", f"string{number}", word] for number, word in enumerate(WORDS)),
        ["RPUSH", "short-list", *INTEGERS, "a"],
        ["RPUSH", "long-list", *WORDS, *range(3000)],
        *(["SADD", f"intset{bits}", 0, -(2**bits), 2**bits - 1] for bits in (15, 31, 63)),
        ["SADD", "small-set", "a", 1, ""],
        ["SADD", "large-set", *WORDS, *range(600)],
        ["ZADD", "small-zset", *pairs(scores, INTEGERS)],
        ["ZADD", "large-zset", *pairs(scores * 40, [*WORDS, *range(300)])],
        *(["HSET", key, *pairs("abc", INTEGERS)] for key in ("small-hash", "timed-small")),
        *(
            ["HSET", key, *pairs(WORDS, WORDS[::-1]), "a", 1, "c", 2]
            for key in ("large-hash", "timed-large")
        ),
        *(
            ["HPEXPIREAT", key, FAR + delay, "FIELDS", 1, name]
            for key in ("timed-small", "timed-large")
            for name, delay in (("a", 70000), ("c", 0))
        ),
        ["XGROUP", "CREATE", "empty-stream", "g", "$", "MKSTREAM"],
        *(["XADD", "stream", f"{n // 3 + 1}-{n % 3}", "f", n, n // 7, "v"] for n in range(250)),
        *(["XADD", "stream", "100-*", "f", word] for word in WORDS),
        ["XADD", "stream", f"{2**64 - 1}-{2**64 - 2}", *pairs(WORDS, WORDS)],
        *(["XGROUP", "CREATE", "stream", group, 0] for group in "gh"),
        *(
            ["XREADGROUP", "GROUP", "g", name, "COUNT", 5, "STREAMS", "stream", ">"]
            for name in "ab"
        ),
        ["XGROUP", "CREATECONSUMER", "stream", "g", "idle"],
        ["XDEL", "stream", "1-0", "2-1", "40-0"],
    ]
    assert not [reply for reply in client.pipeline(commands) if hasattr(reply, "text")]
    return sorted(client("KEYS", "*"))
