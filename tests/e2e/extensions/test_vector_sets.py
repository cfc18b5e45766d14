import json
import random
import struct

import pytest

from support import rdb
from support.resp import Error

MODULE_ID = 0xBDE72DA2BB1EB400


def packed(values):
    return struct.pack(f"<{len(values)}f", *values)


def clustered(rng, count, dimensions):
    centres = [[rng.gauss(0, 1) for _ in range(dimensions)] for _ in range(10)]
    return [packed([x + rng.gauss(0, 1) for x in rng.choice(centres)]) for _ in range(count)]


def test_replies(server):
    client = server.connect(3)
    assert client("VADD", "k", "VALUES", 3, 1, 2, -3, "a", "SETATTR", '{"n": 1}') is True
    assert client("VADD", "k", "VALUES", 3, 4, 0.5, 1, "b", "SETATTR", "") is True
    assert client("VADD", "k", "FP32", packed([4, 0.5, 1]), "b") is False
    assert client("VEMB", "k", "a") == [0.992125928401947, 2.007874011993408, -3]
    assert client("VEMB", "k", "a", "RAW") == [
        "int8",
        b"*U\x81",
        3.7416574954986572,
        0.8017836809158325,
    ]
    found = client("VSIM", "k", "VALUES", 3, 1, 1, 1, "WITHSCORES", "WITHATTRIBS")
    assert list(found.items()) == [(b"b", [0.8830973505973816, None]), (b"a", [0.5, b'{"n": 1}'])]
    assert client("VLINKS", "k", "a", "WITHSCORES")[-1] == {b"b": 0.5629565715789795}
    assert client("VSIM", "k", "ELE", "b", "FILTER", ".n in [1, 2]") == [b"a"]
    assert client("VRANGE", "k", "(a", "+") == [b"b"]
    assert [client("VREM", "k", name) for name in "aab"] == [True, False, True]
    assert client("EXISTS", "k") == 0


@pytest.mark.parametrize("form", ["Q8", "NOQUANT", "BIN"])
def test_searches_find_what_a_scan_does(client, form):
    vectors = clustered(random.Random(1), 1530, 40)
    client.pipeline(
        ("VADD", "k", "FP32", vector, i, form, "EF", 40, "SETATTR", f'{{"n": {i}}}')
        for i, vector in enumerate(vectors[30:])
    )
    client.pipeline(("VREM", "k", i) for i in range(1, 1500, 5))
    for options in [(), ("FILTER", ".n % 20 == 0")]:
        good = 0
        for query in vectors[:30]:
            search = ("VSIM", "k", "FP32", query, "WITHSCORES", *options)
            tenth = float(client(*search, "TRUTH")[-1])
            good += sum(float(score) >= tenth for score in client(*search)[1::2])
        assert good >= 290


@pytest.mark.parametrize("kept", [16, 64])
def test_a_projection_is_kept_and_applies_to_queries(client, kept):
    vectors = clustered(random.Random(2), 20, 64)
    for i, vector in enumerate(vectors):
        client("VADD", "k", "REDUCE", kept, "FP32", vector, i)
    assert client("RESTORE", "copy", 0, client("DUMP", "k")) == "OK"
    assert client("VDIM", "copy") == kept
    name, score = client("VSIM", "copy", "FP32", vectors[7], "COUNT", 1, "WITHSCORES")
    assert name == b"7" and float(score) > 0.99


def test_limits_are_refused_before_anything_is_made(client):
    widest = bytes(4 * 65536)
    assert "invalid vector" in client("VADD", "k", "FP32", widest + bytes(4), "a").text
    assert "proto-max-bulk-len" in client("VADD", "k", "REDUCE", 65536, "FP32", widest, "a").text
    assert client("DBSIZE") == 0
    assert client("VADD", "k", "FP32", widest, "a", "SETATTR", "{}") == 1
    assert "at most" in client("VSIM", "k", "ELE", "a", "FILTER", b" " * (1 << 24) + b"1").text
    assert client("VSIM", "k", "ELE", "a", "FILTER", "1 $\r\n+OK") == Error(
        "ERR syntax error in FILTER expression near: $  +OK"
    )


def test_names_of_every_length_keep_their_attributes(client):
    names = [b"n" * size for size in (0, 1, 254, 255, 256, 70_000)]
    for name in names:
        client("VADD", "k", "VALUES", 1, 1, name)
        for attributes in b"{}", b"":
            client("VSETATTR", "k", name, attributes)
            assert client("VGETATTR", "k", name) == (attributes or None)
    assert client("VRANGE", "k", "-", "+") == names


def test_nesting_has_no_limit(client):
    depth = 100_000
    client("VADD", "k", "VALUES", 1, 1, "a", "SETATTR", f'{{"a": [{"[" * depth}{"]" * depth}, 7]}}')
    expression = "(1 + " * depth + "(7 in .a)" + ")" * depth + f" == {depth + 1}"
    assert client("VSIM", "k", "ELE", "a", "FILTER", expression) == [b"a"]


def test_a_filter_does_not_copy_a_field_each_time_it_names_it(client):
    text = json.dumps("\n" + "x" * 100_000)
    client("VADD", "k", "VALUES", 1, 1, "a", "SETATTR", f'{{"s": {text}, "l": [{text}]}}')
    expression = " and ".join([".s"] * 2000 + [".s in .l"] * 200)
    before = client.info("memory")["used_memory_peak"]
    assert client("VSIM", "k", "ELE", "a", "FILTER", expression) == [b"a"]
    assert client.info("memory")["used_memory_peak"] < before + 10_000_000


def test_vectors_that_are_not_finite_do_no_harm(client):
    for form in "Q8", "NOQUANT", "BIN":
        for i, odd in enumerate([float("nan"), float("inf"), 0, 1e-44, 3e38] * 10):
            assert client("VADD", form, "FP32", packed([odd, odd]), i, form, "M", 4) == 1
        client("VADD", form, "VALUES", 2, 1, -1, "sound", form, "M", 4)
        assert client("VSIM", form, "VALUES", 2, 1, -1, "COUNT", 1) == [b"sound"]
        assert client("RESTORE", form, 0, client("DUMP", form), "REPLACE") == "OK"


def element(name, number, links, level=0, components=b"\x7f\0"):
    numbers = [number, level, len(links), 32, *links, *[0, 16] * level, 0x3F8000003F800000]
    return [name, components, len(numbers), *numbers]


def payload(*elements, header=(2, 2, 16 << 8 | 1, 0)):
    fields = [*header, *(field for each in elements for field in each)]
    tagged = (
        b"\5" + rdb.string(f) if isinstance(f, bytes) else b"\2" + rdb.length(f) for f in fields
    )
    return rdb.payload(7, rdb.length(MODULE_ID) + b"".join(tagged) + b"\0")


def test_a_set_with_the_highest_id_can_grow_and_load_again(client):
    highest = payload(element(b"a", 5, [2**63 - 1]), element(b"b", 2**63 - 1, [5]))
    assert client("RESTORE", "k", 0, highest) == "OK"
    assert client("VADD", "k", "VALUES", 2, 1, 1, "c") == 1
    assert client("RESTORE", "copy", 0, client("DUMP", "k")) == "OK"


def test_bad_payloads_are_refused(client):
    a, b = element(b"a", 5, [9]), element(b"b", 9, [5])
    assert client("RESTORE", "k", 0, payload(a, b)) == "OK"
    for bad in [
        payload(a),
        payload(header=(2, 0, 4097, 0)),
        payload(a, b, header=(3, 2, 4097, 0)),
        payload(a, b, header=(2, 2, 4099, 0)),
        payload(a, b, header=(2, 2**32 - 2, 4097, 0)),
        payload(a, b, header=(2, 2, 4097, 1, 3, bytes(20))),
        payload(a, element(b"a", 9, [5])),
        payload(a, element(b"b", 9, [])),
        payload(a, element(b"b", 9, [5, 6])),
        payload(element(b"a", 5, []), element(b"b", 5, [])),
        payload(element(b"a", 5, [9, 9]), element(b"b", 9, [5, 5])),
        payload(a, element(b"b", 9, [5], level=17)),
        payload(a, element(b"b", 9, [5], components=b"\x80\0")),
    ]:
        assert client("RESTORE", "k", 0, bad, "REPLACE") == Error("ERR Bad data format")
    assert client("VLINKS", "k", "a") == [[b"b"]]
