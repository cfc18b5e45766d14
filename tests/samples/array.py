TYPE = "array"
LARGE = 12_000
HIGHEST = 2**64 - 2

WRITES = """ARSET key n name; ARSET key few name n name; ARMSET key n name n n; ARINSERT key name n;
    ARRING key 50 name name; ARRING key 20 name; ARSEEK key n; ARDEL key n few; ARDELRANGE key n n;
    ARSET key 18446744073709551614 name"""


def fill(key, size):
    """A run of every kind of value, and a few elements far beyond it."""
    values = [(i, i / 8, f"e{i}", f"line {i} " * 12)[i % 4] for i in range(size)]
    return [
        *(("ARINSERT", key, *values[at : at + 500]) for at in range(0, size, 500)),
        ("ARMSET", key, 2**32, "", 2**63, "far"),
    ]


def read(client, key):
    return client("ARSCAN", key, 0, HIGHEST), client("ARNEXT", key)
