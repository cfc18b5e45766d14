"""cjson, cmsgpack, struct, bit and math, as scripts see them."""

import struct

import pytest


@pytest.fixture
def lua(client):
    return lambda code, *words: client("EVAL", "return " + code, 0, *words)


def test_cmsgpack_takes_the_smallest_form(lua):
    for value, packed in {
        "127, 128, 65536, -32, -33, -129": "7f cc80 ce00010000 e0 d0df d1ff7f",
        "1.5, 0.1, -2^40": "ca3fc00000 cb3fb999999999999a d3ffffff0000000000",
        "{}, {true}, {a=false}, {[2]=1}, type": "90 91c3 81a161c2 810201 c0",
        "('x'):rep(32)": "d920" + "78" * 32,
    }.items():
        data = bytes.fromhex(packed)
        assert lua(f"cmsgpack.pack({value})") == data
        assert lua("cmsgpack.pack(cmsgpack.unpack(ARGV[1]))", data) == data
    assert lua("{cmsgpack.unpack_limit('abcd', 2, 1)}") == [3, 98, 99]


def test_cmsgpack_refuses_bad_input(lua):
    for data, error in [
        (b"\xdd\xff\xff\xff\xff", "Missing bytes"),
        (b"\xdb\xff\xff\xff\xffa", "Missing bytes"),
        (b"\xc1", "Bad data format"),
        (b"\x91" * 5000, "nested too deeply"),
        (b"\x01" * 9000, "too many return values"),
    ]:
        assert error in lua("cmsgpack.unpack(ARGV[1])", data).text


def test_struct(lua):
    data = struct.pack("<dQ", 7, 3) + b"abc"
    assert lua("struct.pack('dLc0', 7, 3, 'abc')") == data
    assert lua("{struct.unpack('dLc0', ARGV[1])}", data) == [7, b"abc", 20]
    assert lua("struct.pack('>!4 b h s', -1, -2, 'z')") == b"\xff\0\xff\xfez\0"
    assert lua("struct.size('!bd')") == 16
    for call in ["'bc0', '\\255a'", "'i', 'abc'", "'b', 'a', 3", "'b', 'a', -1"]:
        assert "data string too short" in lua(f"struct.unpack({call})").text


def test_cjson_settings_last_for_one_script(lua):
    assert lua("cjson.encode_number_precision(2) and cjson.encode({1.234})") == b"[1.2]"
    assert lua("cjson.encode(cjson.decode('[1.234, null]'))") == b"[1.234,null]"


def test_bit_and_random(lua):
    assert lua("{bit.bxor(5, 3), bit.tohex(65535, -2^31)}") == [6, b"0000FFFF"]
    assert lua("math.randomseed(10) or tostring(math.random())") == b"0.87885112309775"
