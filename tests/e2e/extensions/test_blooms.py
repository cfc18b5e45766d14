import json
import math
import shutil
import struct
from pathlib import Path

import pytest
import redis

from support.logs import crash_and_restart
from support.replication import follow, info, settle
from support.resp import Error, Typed, encode

FULL = Error("ERR non scaling filter is full")


def test_defaults(client):
    assert [client("BF.ADD", "k", item) for item in "aba"] == [1, 1, 0]
    assert client("BF.MEXISTS", "k", "a", "z") == [1, 0]
    assert (client("BF.EXISTS", "missing", "a"), client("BF.CARD", "missing")) == (0, 0)
    assert client("TYPE", "k") == "MBbloom--"
    facts = client("BF.INFO", "k")
    assert facts[:3] == ["Capacity", 100, "Size"] and 144 < facts[3] < 400
    assert facts[4:] == ["Number of filters", 1, "Number of items inserted", 2, "Expansion rate", 2]
    assert client("BF.INFO", "k", "items") == [2]


def test_resp3_has_booleans_and_maps(server):
    client = server.connect(3)
    client.send("BF.MADD", "k", "a", "a")
    assert client.read_typed() == Typed("*", (Typed("#", "t"), Typed("#", "f")))
    assert client("BF.EXISTS", "k", "a") is True
    assert client("BF.INFO", "k", "CAPACITY") == {"Capacity": 100}


def test_settings_shape_new_filters(client):
    settings = ["bf-initial-size", 2, "bf-expansion-factor", 0, "bf-error-rate", "0.0001"]
    assert client("CONFIG", "SET", *settings) == "OK"
    assert isinstance(client("CONFIG", "SET", "bf-error-rate", 1), Error)
    assert client("CONFIG", "GET", "bf-error-rate") == [b"bf-error-rate", b"0.0001"]
    assert client("BF.MADD", "k", *"abca") == [1, 1, FULL]
    assert client("BF.ADD", "k", "c") == FULL
    assert client("BF.INFO", "k", "EXPANSION") == [None]


def test_refusals_create_nothing(client):
    for command, error in {
        "RESERVE k x 1": "ERR bad error rate",
        "RESERVE k 1 1": "ERR error rate must be in the range (0.000000, 1.000000)",
        "RESERVE k 0.1 x": "ERR bad capacity",
        "RESERVE k 0.1 1073741825": "ERR capacity must be in the range [1, 1073741824]",
        "RESERVE k 1e-300 1073741824": "ERR could not create filter",
        "RESERVE k 0.1 1 EXPANSION -1": "ERR expansion must be in the range [0, 32768]",
        "RESERVE k 0.1 1 EXPANSION 2 NONSCALING": "Nonscaling filters cannot expand",
        "INSERT k NOCREATE ITEMS a": "ERR not found",
        "INSERT k CAPACITY 0 ITEMS a": "Bad capacity",
        "INSERT k NONSCALING ITEMS": "ERR wrong number of arguments for 'bf.insert' command",
        "INFO k": "ERR not found",
        "LOADCHUNK k 1 junk": "ERR received bad data",
        "LOADCHUNK k 5 junk": "ERR not found",
    }.items():
        assert client(*f"BF.{command}".split()) == Error(error)
    assert client("DBSIZE") == 0


def test_other_types_are_left_alone(client):
    client("SET", "k", "v")
    for command in ["ADD k a", "MADD k a", "RESERVE k 0.1 1", "CARD k", "SCANDUMP k 0"]:
        assert client(*f"BF.{command}".split()).text.startswith("WRONGTYPE")
    assert client("BF.EXISTS", "k", "a") == 0


def test_chunks_must_fit(client):
    client("BF.RESERVE", "k", 0.01, 100)
    assert client("BF.RESERVE", "k", 0.01, 100) == Error("ERR item exists")
    for cursor in (-(2**63), 0, 2, 146, 2**63 - 1):
        assert isinstance(client("BF.LOADCHUNK", "k", cursor, b"\xff\xff"), Error)
    assert client("BF.SCANDUMP", "k", 1) == [145, bytes(144)]
    assert client("BF.SCANDUMP", "k", -(2**63)) == client("BF.SCANDUMP", "k", 145) == [0, b""]


@pytest.mark.parametrize(("capacity", "layers"), [(10, 5), (10**6, 1)])
def test_redis_py_fills_and_moves_a_filter(server, capacity, layers):
    with redis.Redis("127.0.0.1", server.port) as connection:
        filters = connection.bf()
        assert filters.create("k", 0.00001, capacity, expansion=3)
        assert filters.insert("k", list(range(1000)), noCreate=True).count(1) > 990
        cursor, chunk = filters.execute_command("BF.SCANDUMP", "k", 0)
        while cursor:
            filters.loadchunk("moved", cursor, chunk)
            cursor, chunk = filters.execute_command("BF.SCANDUMP", "k", cursor)
        assert filters.mexists("moved", *range(1000), "other") == [1] * 1000 + [0]
        moved = filters.info("moved")
        assert (moved.filterNum, moved.expansionRate) == (layers, 3)
        assert moved.insertedNum == filters.info("k").insertedNum


def chunks_of(client, key):
    chunks = [client("BF.SCANDUMP", key, 0)]
    while chunks[-1][0]:
        chunks.append(client("BF.SCANDUMP", key, chunks[-1][0]))
    return [chunk for _, chunk in chunks[:-1]]


def all_chunks(client):
    return {key: chunks_of(client, key) for key in client("KEYS", "*")}


def test_a_description_does_not_replace_a_filter(client):
    client.pipeline([("BF.ADD", "k", "a"), ("BF.RESERVE", "empty", 0.1, 5)])
    description = chunks_of(client, "empty")[0]
    assert client("BF.LOADCHUNK", "k", 1, description) == Error("ERR received bad data")
    assert client("BF.EXISTS", "k", "a") == 1


def test_a_new_log_replays_to_the_same_filters(start):
    server = start(appendonly="yes")
    client = server.connect()
    client("BF.RESERVE", "grown", 0.125, 3, "EXPANSION", 2)
    client("BF.RESERVE", "full", 0.5, 9, "NONSCALING")
    client.pipeline(("BF.MADD", key, *range(50)) for key in ("grown", "full", "plain"))
    before = all_chunks(client)
    assert all_chunks(crash_and_restart(server)) == before


# Format 1 did not cap rates, gave powers of two a hash fewer, and let a description replace a
# filter. Its code wrote these files, in which each key is named for its case.


@pytest.fixture
def old_folder(tmp_path):
    return shutil.copytree(Path(__file__).parent / "format_1_blooms", tmp_path / "old")


def describe(client):
    def facts(key):
        found = "".join(map(str, client("BF.MEXISTS", key, *range(200))))
        bits = b"".join(chunks_of(client, key)[1:])
        return {"items": client("BF.CARD", key), "bits": bits.hex(), "found": f"{int(found, 2):x}"}

    return {key.decode(): facts(key) for key in client("KEYS", "*")}


@pytest.mark.parametrize("appendonly", ["no", "yes"])
def test_filters_of_format_1_open_bit_for_bit(start, old_folder, appendonly):
    if appendonly == "yes":
        (old_folder / "dump.rdb").unlink()
    server = start(folder=old_folder, appendonly=appendonly)
    assert describe(server.connect()) == json.loads((old_folder / "expected.json").read_text())
    assert info(server)["unexpected_error_replies"] == 0


def test_a_log_from_redis_is_not_taken_for_one_of_format_1(start, tmp_path):
    commands = [("BF.RESERVE", "k", "0.5", 50, "EXPANSION", 2), ("BF.MADD", "k", *range(99))]
    (tmp_path / "appendonly.aof").write_bytes(b"".join(encode(*words) for words in commands))
    fresh = start().connect()
    fresh.pipeline(commands)
    assert describe(start(folder=tmp_path, appendonly="yes").connect()) == describe(fresh)


def test_filters_of_format_1_go_on_alike_everywhere_and_suit_redis(start, old_folder):
    server = start(folder=old_folder, appendonly="yes")
    settle(server, replica := follow(start(), server))
    client = server.connect()
    client.pipeline(("BF.MADD", key, *range(200, 300)) for key in client("KEYS", "*"))
    settle(server, replica)
    grown = all_chunks(client)
    assert all_chunks(replica.connect()) == grown == all_chunks(crash_and_restart(server))
    for description, *_ in grown.values():
        for layer in struct.iter_unpack("<QQQddIQB", description[20:]):
            size, bits, _, _, bits_per_item, hashes, *_ = layer
            assert (bits, hashes) == (8 * size, math.ceil(0.693147180559945 * bits_per_item))
