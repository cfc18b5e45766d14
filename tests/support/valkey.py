"""Generated commands that Valkey accepts and Redis does not, and writes that no family has."""

from generators import families
from generators.geo import ORDER, SEARCH, SITES
from generators.grammar import Family, Pattern, unordered
from generators.hash_expiry import ABSOLUTE

FAMILIES = families()


def polygon(rng):
    """Its edges may cross. It avoids the date line, near which Valkey misses places."""
    site = rng.choice([site for site in SITES if site[0] < 170])
    spread, count = rng.choice([0.001, 0.3, 2]), rng.randrange(3, 9)
    return [count, *(axis + rng.uniform(-spread, spread) for _ in range(count) for axis in site)]


def extending(name, patterns, **words):
    return Family(patterns, FAMILIES[name].words | words)


def sturdy(text, *view):
    return Pattern(text, *view, sturdy=True)


def members(reply):
    return unordered(reply.value[1]) if reply.kind == "*" else reply


ADDITIONS = [
    extending(
        "geo",
        [
            Pattern("GEOADD key places", weight=0.1, sturdy=True),
            sturdy("GEOSEARCH key BYPOLYGON polygon [WITHDIST] [WITHHASH]", unordered),
            sturdy(f"GEOSEARCH key BYPOLYGON polygon {ORDER} [WITHDIST]"),
            sturdy(f"GEOSEARCHSTORE result key BYPOLYGON polygon [{ORDER}]"),
            sturdy("GEOSEARCH key BYPOLYGON <2 | 4 | X> point point point"),
            sturdy("GEOSEARCH key [FROMLONLAT point] BYPOLYGON polygon BYRADIUS 1 M"),
            sturdy("ZSCAN key 0 COUNT 1000 [MATCH *1*] NOSCORES", members),
        ],
        polygon=polygon,
    ),
    extending(
        "hash_expiry",
        [
            sturdy("HSETEX key [NX | XX] [FNX | FXX] [EXAT far | KEEPTTL] FIELDS pairs"),
            sturdy("HEXPIREAT key far XX <GT | LT> FIELDS fields"),
            sturdy("HEXPIRETIME key FIELDS fields"),
            Pattern("DEL key", weight=0.3, sturdy=True),
        ],
        far=lambda rng: 4 * 10**9 + rng.randrange(9),
    ),
    extending(
        "strings",
        [sturdy("SET key <A | B> [IFEQ <A | B>] [GET]"), sturdy("DELIFEQ key <A | B>")],
    ),
    extending(
        "hyperloglogs",
        [sturdy("PFADD key [value ...]"), sturdy("PFDEBUG DECODE key")],
    ),
]

# These only have to replay. Their replies may differ, or depend on the time.
ODD_WRITES = [
    extending(
        "geo",
        [
            sturdy(f"GEOSEARCHSTORE result key {SEARCH} COUNT count ANY"),
            sturdy("GEOSEARCHSTORE result key BYPOLYGON polygon COUNT count ANY"),
        ],
        polygon=polygon,
    ),
    extending(
        "hash_expiry",
        [
            sturdy(f"HSETEX key [FXX ...] <<{ABSOLUTE}> ... | KEEPTTL ...> FIELDS pairs"),
            sturdy(f"HGETEX key <<{ABSOLUTE}> ... | PERSIST ...> FIELDS fields"),
            sturdy("<HPERSIST | HGETDEL> key NOT-FIELDS fields"),
        ],
    ),
]
