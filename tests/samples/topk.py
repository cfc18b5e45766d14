"""Top-K sketches, for the tests that every type goes through. Their chance is repeatable."""

TYPE = "TopK-TYPE"
LARGE = 8000
WRITES = "TOPK.ADD key name; TOPK.ADD key name n name; TOPK.INCRBY key name n name few"


def fill(key, size):
    counts = [word for i in range(size) for word in (f"e{i}", 1 + i % 7)]
    return [("TOPK.RESERVE", key, size // 2, size, 3, 0.9), ("TOPK.INCRBY", key, *counts)]


def read(client, key):
    return client("TOPK.LIST", key, "WITHCOUNT"), client("DUMP", key)
