"""Bloom filters, for the tests that every type goes through."""

TYPE = "MBbloom--"
LARGE = 20_000
WRITES = "BF.ADD key name; BF.MADD key name n; BF.INSERT key CAPACITY few ITEMS name name name"


def fill(key, size):
    names = [f"e{i}" for i in range(size)]
    return [("BF.RESERVE", key, 1e-20, size // 2), ("BF.MADD", key, *names)]


def read(client, key):
    chunks = [client("BF.SCANDUMP", key, 0)]
    while chunks[-1][0]:
        chunks.append(client("BF.SCANDUMP", key, chunks[-1][0]))
    return chunks
