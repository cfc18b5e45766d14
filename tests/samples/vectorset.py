import random

TYPE = "vectorset"
LARGE = 2500
WRITES = """VADD key VALUES 4 n n n few name; VADD key VALUES 4 few n n n name SETATTR n;
    VREM key name; VSETATTR key name n"""


def fill(key, size):
    rng = random.Random(size)
    commands = []
    for i in range(size):
        values = [rng.randrange(-99, 99) for _ in range(4)]
        attributes = ("SETATTR", f'{{"n": {i}, "note": "{"x" * 90}"}}') * (i % 2)
        commands.append(("VADD", key, "VALUES", 4, *values, f"e{i}", "EF", 16, *attributes))
    return commands


def read(client, key):
    """The graph too, so a replica gives its master's answers."""
    names = client("VRANGE", key, "-", "+")
    asks = [("VEMB", "RAW"), ("VGETATTR",), ("VLINKS",)]
    return names, client.pipeline(
        [(ask, key, name, *rest) for name in names for ask, *rest in asks]
    )
