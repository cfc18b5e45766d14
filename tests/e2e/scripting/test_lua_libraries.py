"""cjson, cmsgpack, struct, bit and math, as scripts see them."""

import json
import struct

import pytest

from support.process import skip_without_slab, status
from support.server import WORKERS, in_parallel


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
        (b"\x91" * 5000, "stack overflow"),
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


def test_cmsgpack_names_itself(lua):
    assert lua("{cmsgpack._NAME, cmsgpack._VERSION}") == [b"cmsgpack", b"lua-cmsgpack 0.4.0"]


def test_cjson_settings_last_until_a_flush(server, lua):
    def results():  # From every worker.
        script = "return cjson.encode(1.234)"
        return {server.connect()("EVAL", script, 0) for _ in range(WORKERS)}

    assert lua("cjson.encode_number_precision(2) and cjson.encode(1.234)") == b"1.2"
    assert results() == {b"1.2"}
    assert lua("cjson.new().encode(1.234)") == b"1.234"
    client = server.connect()
    code = "redis.register_function('f', function() return cjson.encode(1.234) end)"
    client("FUNCTION", "LOAD", "#!lua name=apart\n" + code)
    assert client("FCALL", "f", 0) == b"1.234"
    client("SCRIPT", "FLUSH")
    assert results() == {b"1.234"}


def test_scripts_that_run_together_each_have_their_own_settings(server):
    script = "cjson.encode_number_precision(ARGV[1]) for i = 1, 1e4 do end return cjson.encode(1/3)"

    def results(digits):
        return lambda: set(server.connect().pipeline([("EVAL", script, 0, digits)] * 100))

    assert in_parallel(results(1), results(3)) == [{b"0.3"}, {b"0.333"}]


def test_cjson_can_keep_empty_arrays(lua):
    text = b'[[],{},{"a":[]}]'
    assert lua("cjson.encode(cjson.decode(ARGV[1]))", text) == b'[{},{},{"a":{}}]'
    assert lua("cjson.decode_array_with_array_mt(true)") == 1
    assert lua("cjson.encode(cjson.decode(ARGV[1]))", text) == text
    assert lua("cjson.encode(setmetatable({}, {__is_cjson_array = true}))") == b"[]"
    assert "readonly" in lua("rawset(getmetatable(cjson.decode('[]')), 'x', 1)").text


def test_cjson_reads_and_writes_each_kind_of_value(lua):
    for text, again in {
        r' [ "\u00e9\ud83d\ude00\u0000/\t" ]': '["é😀\\u0000\\/\\t"]',
        "[-0,12,1e15,0.1,123456789012345678]": "[-0,12,1e+15,0.1,1.2345678901235e+17]",
        '{"a":[true,false,null,0x10]}': '{"a":[true,false,null,16]}',
    }.items():
        assert lua("cjson.encode(cjson.decode(ARGV[1]))", text) == again.encode()
    assert lua("cjson.encode{{[3] = 1}, {[0] = 1}}") == b'[[null,null,1],{"0":1}]'


def test_cjson_names_what_is_wrong(lua):
    for text, error in {
        "[1,]": "Expected value but found T_ARR_END at character 4",
        '{"a" 1}': "Expected colon but found T_NUMBER at character 6",
        '"a': "Expected value but found unexpected end of string at character 3",
        r'"\ud83d"': "Expected value but found invalid unicode escape code at character 2",
        "[" * 1001: "Found too many nested data structures (1001) at character 1001",
    }.items():
        assert error in lua("cjson.decode(ARGV[1])", text).text
    for value, error in {
        "{[20] = 1}": "table: excessively sparse array",
        "{[true] = 1}": "boolean: table key must be a number or string",
        "0/0": "number: must not be NaN or Inf",
        "type": "function: type not supported",
    }.items():
        assert "Cannot serialise " + error in lua(f"cjson.encode({value})").text


def test_nesting_may_go_past_the_default_limit(lua):
    text = b"[" * 3000 + b"1" + b"]" * 3000
    lua("cjson.decode_max_depth(3000), cjson.encode_max_depth(3000)")
    assert lua("cjson.encode(cjson.decode(ARGV[1]))", text) == text


def test_cjson_keeps_its_buffer_setting_and_grows_its_buffer(lua):
    assert (
        lua("tostring(cjson.encode_keep_buffer(false) or cjson.encode_keep_buffer())") == b"false"
    )
    assert lua("tostring(cjson.encode_keep_buffer(true))") == b"true"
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


def test_later_scripts_carry_on_a_seeded_sequence(server, lua):
    assert lua("math.randomseed(5) or math.random(1e6)") == 524840
    drawn = [server.connect()("EVAL", "return math.random(1e6)", 0) for _ in range(2)]
    assert drawn == [272855, 788600]
