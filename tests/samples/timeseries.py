TYPE = "TSDB-TYPE"
LARGE = 36_000

WRITES = """TS.ADD key n n; TS.ADD key n few ON_DUPLICATE SUM; TS.MADD key n n other n few;
    TS.INCRBY key n TIMESTAMP 9000000; TS.DECRBY key few TIMESTAMP 9000000; TS.DEL key few n;
    TS.DEL key 8000000 +; TS.ALTER key LABELS kind name; TS.ALTER key DUPLICATE_POLICY MAX"""


def fill(key, size):
    """The values have all of their digits, and so take about eight bytes each."""
    samples = [
        (key, 7 * i + i % 3, (i * 2654435761 % 2**32 - 2**31) / 3e5**0.5) for i in range(size)
    ]
    commands = [("TS.CREATE", key, "DUPLICATE_POLICY", "LAST", "LABELS", "kind", "sample")]
    for start in range(0, size, 1000):
        words = [word for sample in samples[start : start + 1000] for word in sample]
        commands.append(("TS.MADD", *words))
    return commands


def read(client, key):
    fields = client("TS.INFO", key)
    info = dict(zip(fields[::2], fields[1::2], strict=True))
    del info["memoryUsage"], info["chunkCount"]
    indexed = [client("TS.QUERYINDEX", name + b"=" + value) for name, value in info["labels"]]
    name = key if isinstance(key, bytes) else str(key).encode()
    return info, [name in keys for keys in indexed], client("TS.RANGE", key, "-", "+")
