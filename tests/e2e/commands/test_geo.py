import pytest

from support.resp import Error

PALERMO, CATANIA = b"Palermo", b"Catania"
PALERMO_AT = [b"13.361389338970184", b"38.1155563954963"]
PALERMO_SCORE = 3479099956230698


@pytest.fixture(params=[128, 0], ids=["packed", "tree"])
def client(start, request):
    client = start(**{"zset-max-listpack-entries": request.param}).connect()
    assert client("GEOADD", "g", 13.361389, 38.115556, PALERMO, 15.087269, 37.502669, CATANIA) == 2
    return client


def test_places(client):
    assert int(client("ZSCORE", "g", PALERMO)) == PALERMO_SCORE
    assert client("GEOPOS", "g", PALERMO, "nowhere") == [PALERMO_AT, None]
    assert client("GEOHASH", "g", PALERMO, "nowhere") == [b"sqc8b49rny0", None]
    assert client("GEODIST", "g", PALERMO, CATANIA) == b"166274.1516"
    assert client("GEODIST", "g", PALERMO, PALERMO, "km") == b"0.0000"
    assert client("GEOADD", "g", "XX", "CH", 1, 2, PALERMO, 1, 2, "new") == 1
    off_map = Error("ERR invalid longitude,latitude pair 1.000000,86.000000")
    assert client("GEOADD", "g", 1, 2, "new", 1, 86, "far") == off_map
    assert client("ZCARD", "g") == 2


def test_searches(client):
    def search(*words):
        return client("GEOSEARCH", "g", "FROMLONLAT", 15, 37, *words)

    assert search("BYRADIUS", 100, "km") == [CATANIA]
    assert search("BYRADIUS", "inf", "m", "ASC") == [CATANIA, PALERMO]
    assert search("BYRADIUS", 200, "km", "COUNT", 1) == [CATANIA]
    assert len(search("BYRADIUS", 200, "km", "COUNT", 1, "ANY")) == 1
    assert search("BYBOX", 400, 200, "km") == [CATANIA]
    details = "WITHCOORD", "WITHHASH", "WITHDIST"
    farthest = search("BYBOX", 400, 400, "km", "DESC", *details)[0]
    assert farthest == [PALERMO, b"190.4424", PALERMO_SCORE, PALERMO_AT]
    assert client("GEORADIUSBYMEMBER_RO", "g", PALERMO, 0, "m") == [PALERMO]
    assert client("GEORADIUS_RO", "g", 15, 37, 1, "m", "STORE", "d") == Error("ERR syntax error")


def test_storing(client):
    assert client("GEORADIUS", "g", 15, 37, 100, "km", "STORE", "unused", "STOREDIST", "d") == 1
    assert client("ZRANGE", "d", 0, -1, "WITHSCORES") == [CATANIA, b"56.4412578701582"]
    assert client("GEOSEARCHSTORE", "g", "g", "FROMMEMBER", PALERMO, "BYRADIUS", 1, "mi") == 1
    assert client("GEOPOS", "g", PALERMO, CATANIA) == [PALERMO_AT, None]
    assert client("GEORADIUSBYMEMBER", "missing", "m", 1, "m", "STORE", "d") == 0
    assert client("KEYS", "*") == [b"g"]


def test_searches_cross_the_date_line_and_the_pole(client):
    client("GEOADD", "g", 180, 0, "on", -179.999, 0, "east", 179.998, 0, "west", -100, 85, "beyond")
    assert client("GEORADIUS", "g", -180, 0, 1, "km", "ASC") == [b"on", b"east", b"west"]
    assert client("GEORADIUS", "g", 80, 85, 1200, "km") == [b"beyond"]


def test_polygons(client):
    west, all_of_it = [3, 12, 37, 15, 37, 13, 39], [4, 12, 37, 16, 37, 16, 39, 12, 39]
    notched = [5, 12, 37, 16, 37, 16, 39, 13.4, 37.5, 12, 39]
    assert client("GEOSEARCH", "g", "BYPOLYGON", *west) == [PALERMO]
    assert client("GEOSEARCH", "g", "BYPOLYGON", *notched) == [CATANIA]
    assert client("GEOSEARCH", "g", "BYPOLYGON", *all_of_it, "DESC") == [CATANIA, PALERMO]
    assert client("GEOSEARCHSTORE", "near", "g", "BYPOLYGON", *all_of_it, "COUNT", 1) == 1
    assert client("ZRANGE", "near", 0, -1) == [PALERMO]
    assert "at least 3 vertices" in client("GEOSEARCH", "g", "BYPOLYGON", 10**9, *west[1:]).text
    assert client("GEOSEARCH", "g", "FROMMEMBER", PALERMO, "BYPOLYGON", *west) == Error(
        "ERR syntax error"
    )
