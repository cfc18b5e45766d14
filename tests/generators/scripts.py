from generators.grammar import Family, Pattern, keys_named

ATOMS = ["nil", "true", "false", "'a'", "''", "ARGV[1]", "KEYS", "1.5", "-7", "2^40", "-129", "0.1"]
ATOMS += ["{ok='fine'}", "{err='MY fault'}", "{double=2.5}", "{big_number='12'}", "{map={a=1}}"]
ATOMS += ["{set={a=1}}", "{verbatim_string={format='txt', string='v'}}", "('x'):rep(300)"]
CALLS = ["'get', KEYS[1]", "'set', KEYS[1], ARGV[1]", "'incrby', KEYS[1], 2^40", "'del', KEYS[1]"]
CALLS += ["'rpush', KEYS[1], 0.1, 7", "'lrange', KEYS[1], 0, 5", "'zadd', KEYS[1], 1.5, ARGV[1]"]
CALLS += ["'zrange', KEYS[1], 0, 5, 'withscores'", "'get'", "'nothing'", "'multi'", "{}", ""]
FIELDS = [*"bBhHlLTiIfdxs<> ", "i3", "I7", "c2", "Bc0", "!4", "!"]


def expression(rng, depth=3):
    if depth == 0 or rng.random() < 0.6:
        return rng.choice(ATOMS)
    return "{" + ", ".join(expression(rng, depth - 1) for _ in range(rng.randrange(4))) + "}"


JSON_PIECES = [*"{}[],: -+.e1", "01", "0x1F", "inf", "nan", "null", "true", "t", '"k"', '"', "\\"]
JSON_PIECES += ["\\u", "\\u00e9", "\\ud83d", "\\ude00", "\\n", "\0", "123456789012345678"]
JSON_SETTINGS = ["decode_array_with_array_mt", "decode_invalid_numbers", "encode_invalid_numbers"]
JSON_SETTINGS += ["encode_sparse_array", "encode_number_precision", "decode_max_depth"]


def json_text(rng):
    text = rng.choice(['{"a":[],"b":{"c":[1.5,-7,null,"x/y"]}}', '[[],{},true,"\\ud83d\\ude00"]'])
    at = rng.randrange(len(text))
    return text[:at] + "".join(rng.choices(JSON_PIECES, k=rng.randrange(3))) + text[at:]


def json_script(rng):
    """A setting stays in force for the scripts that follow."""
    value = rng.choice(["true", "false", "'on'", "'null'", "nil", "2", "14"])
    calls = ["encode(cjson.decode(ARGV[1]))"] * 4 + [f"{rng.choice(JSON_SETTINGS)}({value})"]
    calls += [f"encode({{1/3, 1e14, -120, {rng.choice(['1/0', '[20]=1', '[6]=1', '[{}]=1'])}}})"]
    return f"return {{cjson.{rng.choice(calls)}}}"


def body(rng):
    layout = "".join(rng.choices(FIELDS, k=rng.randrange(5)))
    numbers = ", ".join(str(rng.randrange(-70000, 70000)) for _ in range(4))
    result = rng.choice(
        [
            expression(rng),
            f"redis.{rng.choice(['call', 'pcall'])}({rng.choice(CALLS)})",
            f"cmsgpack.pack({expression(rng)}, {numbers})",
            f"{{cmsgpack.unpack(cmsgpack.pack({expression(rng)}))}}",
            f"cjson.encode({expression(rng)})",
            f"struct.pack('{layout}', {numbers})",
            f"{{struct.unpack('{layout}', ARGV[1] or '')}}",
        ]
    )
    return f"redis.setresp({rng.choice([2, 3])}) return {result}"


def library(rng):
    callback = f"function(KEYS, ARGV) {body(rng)} end"
    flags = rng.choice(["", "'no-writes'", "'allow-oom'"])
    named = f"function_name='f{rng.randrange(3)}', callback={callback}, flags={{{flags}}}"
    return f"#!lua name=lib{rng.randrange(3)}\nredis.register_function{{{named}}}"


SHEBANGS = ["", "", "", "#!lua\n", "#!lua flags=no-writes\n"]

FAMILY = Family(
    words={
        "key": keys_named("script"),
        "script": lambda rng: rng.choice(SHEBANGS) + body(rng),
        "json-script": json_script,
        "json": json_text,
        "library": library,
        "library-name": lambda rng: f"lib{rng.randrange(3)}",
        "function": lambda rng: f"f{rng.randrange(3)}",
    },
    patterns=[
        Pattern("<EVAL | EVAL | EVAL_RO> script 1 key value", weight=6),
        Pattern("<FCALL | FCALL_RO> function 1 key value", weight=2),
        Pattern("EVAL json-script 0 json", weight=3, sturdy=True),
        "SCRIPT LOAD script",
        "FUNCTION LOAD [REPLACE] library",
        "FUNCTION DELETE library-name",
        Pattern("FUNCTION LIST LIBRARYNAME library-name [WITHCODE]", sturdy=True),
    ],
)
