"""Count-min sketches, for the tests that every type goes through."""

TYPE = "CMSk-TYPE"
LARGE = 5000
WRITES = (
    "CMS.INCRBY key name n; CMS.INCRBY key name few name n; CMS.MERGE key 2 key key WEIGHTS 2 -1"
)


def fill(key, size):
    counts = [word for i in range(size) for word in (f"e{i}", i)]
    return [("CMS.INITBYDIM", key, 4 * size, 4), ("CMS.INCRBY", key, *counts)]


def read(client, key):
    names = [f"e{i}" for i in range(60)]
    return client("CMS.INFO", key), client("CMS.QUERY", key, *names), client("DUMP", key)
