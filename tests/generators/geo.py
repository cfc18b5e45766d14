from generators.grammar import Family, Pattern, keys_named, unordered

SITES = [(13.4, 38.1), (179.9, -16.5), (-0.01, 0.01), (20, 70)]


def point(rng):
    longitude, latitude = rng.choice(SITES)
    spread = rng.choice([0.001, 0.3, 2])
    longitude += rng.uniform(-spread, spread)
    return [(longitude + 180) % 360 - 180, latitude + rng.uniform(-spread, spread)]


def member(rng):
    return f"place{rng.randrange(rng.choice([8, 300]))}"


def size(rng):
    return rng.choice([0, 1, 50, 120.5, 400, 900])


UNIT = "<M | KM | KM | FT | MI>"
SEARCH = f"<FROMMEMBER member | FROMLONLAT point> <BYRADIUS size | BYBOX size size> {UNIT}"
NEAR = "GEORADIUS key point | GEORADIUSBYMEMBER key member"
NEAR_RO = "GEORADIUS_RO key point | GEORADIUSBYMEMBER_RO key member"
DETAILS = "[WITHCOORD] [WITHDIST] [WITHHASH]"
ORDER = "<ASC | DESC | COUNT count | COUNT count DESC>"

FAMILY = Family(
    words={
        "key": keys_named("geo", 3),
        "result": lambda rng: f"nearby{rng.randrange(2)}",
        "point": point,
        "member": member,
        "size": size,
        "places": lambda rng: [word for _ in range(150) for word in (*point(rng), member(rng))],
    },
    patterns=[
        Pattern("GEOADD key [NX | XX] [CH] <point member ...>", weight=3),
        Pattern("GEOADD key places", weight=0.05, sturdy=True),
        Pattern("DEL key", weight=0.1),
        "<GEOPOS | GEOHASH> key [member ...]",
        f"GEODIST key member member [{UNIT}]",
        Pattern(f"GEOSEARCH key {SEARCH} {DETAILS} [{ORDER}]", unordered),
        Pattern(f"<{NEAR} | {NEAR_RO}> size {UNIT} {DETAILS} [{ORDER}]", unordered),
        Pattern(f"GEOSEARCH key {SEARCH} {ORDER} {DETAILS}", sturdy=True),
        f"GEOSEARCHSTORE result key {SEARCH} [{ORDER}] [STOREDIST]",
        Pattern(f"<{NEAR}> size {UNIT} [{ORDER}] <STORE | STOREDIST> result", sturdy=True),
        Pattern(f"GEOSEARCH key {SEARCH} COUNT count ANY", sturdy=True),
        "ZRANGE result 0 -1 WITHSCORES",
    ],
    dumps={"zset": "ZRANGE key 0 -1 WITHSCORES"},
    settings={"zset-max-listpack-entries": 6},
)
