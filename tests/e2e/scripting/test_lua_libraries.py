"""cjson, cmsgpack, struct, bit and math, as scripts see them."""

import json
import struct

import pytest

from support.process import skip_without_slab, status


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


def test_cjson_keeps_its_buffer_setting_and_grows_its_buffer(lua):
    assert (
        lua("tostring(cjson.encode_keep_buffer(false) or cjson.encode_keep_buffer())") == b"false"
    )
    assert lua("tostring(cjson.encode_keep_buffer())") == b"true"
    for size in [0, 170, 171, 1023, 1024, 100_000, 5]:
        value = ["\1" * size, *range(size), {"k": "x" * size}]
        text = json.dumps(value, separators=(",", ":")).encode()
        assert lua("cjson.encode(cjson.decode(ARGV[1]))", text) == text
        assert lua("cjson.new().encode(cjson.new().decode(ARGV[1]))", text) == text


# The limit leaves room for the text, but not for the call's result as well.
@pytest.mark.parametrize(
    "call",
    [
        "cjson.decode, text",
        "cjson.new().decode, text",
        "unkept(cjson).encode, sparse",
        "unkept(cjson.new()).encode, sparse",
        "cmsgpack.pack, text",
        "struct.pack, 's', text",
    ],
)
def test_a_memory_error_in_a_library_leaks_nothing(start, call):
    server = start(lua_memory_limit="3mb", threads=1)
    client = server.connect()
    skip_without_slab(client)
    script = f"""
        local text, sparse = ARGV[1], {{[300000] = 1}}
        local function unkept(json)
            json.encode_keep_buffer(false) json.encode_sparse_array(false, 0) return json
        end
        return select(2, pcall({call}))"""
    text = b'"%s"' % (b"x" * 2_000_000)
    before = status(server, "VmRSS")
    for _ in range(60):
        assert client("EVAL", script, 0, text) == b"not enough memory"
    assert status(server, "VmRSS") - before < 50_000_000


def test_a_kept_instance_of_cjson_stays_within_the_limit(start):
    client = start(lua_memory_limit="2mb", threads=1).connect()
    library = """#!lua name=holes
        local json
        redis.register_function('encode', function(keys, words)
            if not json then json = cjson.new() json.encode_sparse_array(false, 0) end
            return json.encode{[tonumber(words[1])] = 1}
        end)"""
    client("FUNCTION", "LOAD", library)
    assert client("FCALL", "encode", 0, 2) == b"[null,1]"
    assert "not enough memory" in client("FCALL", "encode", 0, 2**30).text


def test_bit_and_random(lua):
    assert lua("{bit.bxor(5, 3), bit.tohex(65535, -2^31)}") == [6, b"0000FFFF"]
    assert lua("math.randomseed(10) or tostring(math.random())") == b"0.87885112309775"
