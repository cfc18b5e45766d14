"""Cuckoo filters, for the tests that every type goes through."""

TYPE = "MBbloomCF"
LARGE = 90_000
WRITES = """CF.ADD key name; CF.ADDNX key name; CF.INSERT key ITEMS name name n;
    CF.INSERTNX key ITEMS name n; CF.DEL key name; CF.COMPACT key"""


def fill(key, size):
    """It has to grow."""
    names = [f"e{i}" for i in range(size)]
    return [
        ("CF.RESERVE", key, max(size // 2, 4), "EXPANSION", 4),
        ("CF.INSERT", key, "ITEMS", *names),
    ]


def read(client, key):
    chunks = [client("CF.SCANDUMP", key, 0)]
    while chunks[-1][0]:
        chunks.append(client("CF.SCANDUMP", key, chunks[-1][0]))
    return client("CF.DEBUG", key), chunks
