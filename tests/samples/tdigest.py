"""T-digests, for the tests that every type goes through."""

TYPE = "TDIS-TYPE"
LARGE = 20_000
WRITES = """TDIGEST.ADD key n; TDIGEST.ADD key n few n n; TDIGEST.MERGE key 1 other;
    TDIGEST.MERGE key 2 other other COMPRESSION 20 OVERRIDE; TDIGEST.RESET key"""


def fill(key, size):
    values = [i * 7919 % 10007 / 4 for i in range(size)]
    return [("TDIGEST.CREATE", key, "COMPRESSION", size), ("TDIGEST.ADD", key, *values)]


def read(client, key):
    """Not TDIGEST.INFO, by which every centroid that was loaded counts as merged."""
    quantiles = client("TDIGEST.QUANTILE", key, 0, 0.01, 0.3, 0.5, 0.99, 1)
    return list(map(str, quantiles)), client("DUMP", key)
