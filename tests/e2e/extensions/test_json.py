"""What the recordings of Redis's JSON leave out."""

import json
import random
import struct

import pytest
import redis

from support import logs, rdb
from support.resp import Error, encode

TOO_COSTLY = Error("ERR the path matches too much, or is too costly to evaluate")
TOO_DEEP = Error("ERR recursion limit exceeded")


def text(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


def put(client, value, key="k"):
    assert client("JSON.SET", key, "$", text(value)) == "OK"


def get(client, *paths):
    return json.loads(client("JSON.GET", "k", *paths))


def nested(depth):
    return "[" * depth + "]" * depth


def test_a_write_that_fails_at_a_later_match_changes_nothing(client):
    document = {"n": [1, 2**63 - 2, 3], "l": [[1, 2], []], "r": [1.0, 1e308]}
    put(client, document)
    for command, error in {
        "NUMINCRBY k $.n[*] 2": "ERR numeric overflow",
        "NUMINCRBY k $.n[1,1] 1": "ERR numeric overflow",
        "NUMMULTBY k $.r[*] 10": "ERR result is not a number",
        "ARRINSERT k $.l[*] 1 0": "ERR index out of bounds",
        "ARRAPPEND k $.l[*] 1 [": "EOF while parsing a value at line 1 column 1",
        f"ARRAPPEND k $..* {nested(125)}": TOO_DEEP.text,
    }.items():
        assert client(*f"JSON.{command}".split()) == Error(error)
    assert get(client) == document


def test_a_document_nests_127_deep_however_it_is_made(client):
    put(client, {"a": {}})
    assert client("JSON.SET", "k", "$.a", nested(127)) == TOO_DEEP
    assert client("JSON.SET", "k", "$.a.b", nested(126)) == TOO_DEEP
    assert client("JSON.MERGE", "k", "$.a", f'{{"b":{nested(126)}}}') == TOO_DEEP
    assert client("JSON.SET", "k", "$.a.b", nested(125)) == "OK"
    innermost = "$.a.b" + "[0]" * 124
    assert client("JSON.ARRAPPEND", "k", innermost, "[]") == TOO_DEEP
    assert client("JSON.ARRAPPEND", "k", innermost, *range(200)) == [200]
    assert client("RESTORE", "copy", 0, client("DUMP", "k")) == "OK"
    assert client("JSON.GET", "copy", innermost + "[-1]") == b"[199]"


def test_repeated_and_nested_matches(client):
    put(client, [[1, [2, 3]], 4])
    assert client("JSON.NUMINCRBY", "k", "$[1,1,-1]", 1) == b"[5,6,7]"
    assert client("JSON.ARRINSERT", "k", "$..*", 0, 0) == [3, None, None, 3, None, None]
    assert get(client) == [[0, 1, [0, 2, 3]], 7]
    assert client("JSON.ARRPOP", "k", "$[0,0]", 0) == [b"0", b"1"]
    assert client("JSON.DEL", "k", "$[1,1]") == 1
    assert get(client) == [[[0, 2, 3]]]


def test_large_containers_keep_order_through_mass_deletion(client):
    members = {f"m{i}": {"n": i, "l": [i] * (i % 3)} for i in range(2000)}
    put(client, {"members": members, "rows": list(members.values())})
    assert client("JSON.DEL", "k", "$..[?(@.n < 1500 && @.n != 7 || @ == 1999)]") == 2 * 1501
    kept = {name: value for name, value in members.items() if not 7 != value["n"] < 1500}
    kept["m1999"] = {"l": []}
    assert client("JSON.GET", "k") == text({"members": kept, "rows": list(kept.values())})
    assert get(client, "$.members.m1600.n", "$.rows[1:200:100].n") == {
        "$.members.m1600.n": [1600],
        "$.rows[1:200:100].n": [1500, 1600],
    }


def test_repeated_names_in_a_wide_object(client):
    pairs = [(f"m{i % 150}", "x" * (i * 7 % 2500)) for i in range(400)]
    client("JSON.SET", "k", "$", "{" + ",".join(f'"{a}":"{b}"' for a, b in pairs) + "}")
    assert client("JSON.GET", "k") == text(dict(pairs))


def test_mset_is_sequential_and_all_or_nothing(client):
    wide = {f"m{i}": i for i in range(500)}
    put(client, wide)
    failing = ["new", "$", "{}", "k", "$.l", "[]", "k", "$.m1", "0", "k", "$.l[0]", "1"]
    assert client("JSON.MSET", *failing) == Error("ERR array index out of range")
    assert (get(client), get(client, ".m499"), client("EXISTS", "new")) == (wide, 499, 0)
    failing = ["k", "$.*", "[]", "k", "$", text([wide]), "k", "$[0].n", "0", "k", "$", "{"]
    assert isinstance(client("JSON.MSET", *failing), Error)
    assert (client("JSON.GET", "k"), get(client, ".m7")) == (text(wide), 7)
    assert client("JSON.MSET", "new", "$", "{}", "new", "$.a", "1") == "OK"
    assert client("JSON.GET", "new") == b'{"a":1}'


def test_costly_paths_are_refused(client):
    client("JSON.SET", "k", "$", "[" * 100 + text("x" * 2000).decode() + "]" * 100)
    for command in "GET", "RESP", "DEL":
        assert client(f"JSON.{command}", "k", "$" + "[0,0]" * 40 + "[0]" * 60) == TOO_COSTLY
    assert client("JSON.GET", "k", "INDENT", " " * 100_000) == TOO_COSTLY
    put(client, [0] * 1000)
    assert "more than 512 MB" in client("JSON.SET", "k", "$[*]", text("x" * 600_000)).text
    assert get(client) == [0] * 1000


def test_the_deepest_path_fits_the_stack(client):
    client("JSON.SET", "k", "$", nested(127))
    down = "$" + "[*]" * 125
    path = down
    for _ in range(8):
        path = f"{down}[?{'(' * 16}{down}[*] == {path}{')' * 16}]"
    assert client("JSON.GET", "k", path.replace(f"== {down})", f"== {down}[*])")) == b"[[]]"
    for too_deep in "$" + "[?@" * 9 + "]" * 9, "$[?" + "(" * 129 + "@" + ")" * 129 + "]":
        assert client("JSON.GET", "k", too_deep).text.endswith("nested too deeply")


def test_patterns_that_would_backtrack_for_ever(client):
    put(client, ["a" * 60 + "!", "a" * 500, "É1\n", "abab"])
    for pattern, count in {"(a+)+$": 1, "a+c": 0, r"(?i)^é\d": 1, "1$": 0, ".+b$": 1}.items():
        assert len(client("JSON.TYPE", "k", f"$[?(@ =~ '{pattern}')]")) == count, pattern


def test_errors_hold_none_of_the_input(client):
    put(client, {})
    assert client("JSON.GET", "k", "$.a\r\n+OK") == Error(
        "Error occurred at position 3, expected '.' or '['"
    )
    assert client("JSON.SET", "k", b"$['\xff']", 1) == Error("Couldn't parse as UTF-8 string")


def test_events(start):
    server = start(notify_keyspace_events="Kd")
    client, listener = server.connect(), server.connect()
    listener("SUBSCRIBE", "__keyspace@0__:k")
    writes = """SET k $ {"n":1,"l":[1],"s":"","b":true}; MSET k $.n 2; MERGE k $ {};
        NUMINCRBY k n 1; NUMMULTBY k n 1; NUMPOWBY k n 1; TOGGLE k b; STRAPPEND k s "x";
        ARRAPPEND k l 1; ARRINSERT k l 0 1; ARRPOP k l; ARRTRIM k l 0 0; CLEAR k l; DEL k l"""
    for name, *arguments in map(str.split, writes.split(";")):
        client(f"JSON.{name}", *arguments)
        client.pipeline([("JSON.DEL", "k", "$.none"), ("JSON.TOGGLE", "k", "$.n")])
        assert listener.read()[2] == f"json.{name.lower()}".encode()


def test_deleting_a_whole_document_raises_only_json_del(start):
    server = start(notify_keyspace_events="KA")
    client, listener = server.connect(), server.connect()
    listener("SUBSCRIBE", "__keyspace@0__:k")
    for path in "$", "$.only":
        put(client, {"only": 1})
        assert (client("JSON.DEL", "k", path), client("EXISTS", "k")) == (1, 0)
    put(client, 1)
    assert [listener.read()[2] for _ in range(5)] == [b"json.set", b"json.del"] * 2 + [b"json.set"]


def test_the_log_replays_what_was_done(start):
    server = start(appendonly="yes", appendfsync="always")
    client = server.connect()
    client("JSON.MSET", "k", "$", '{"l":[1]}', "k", "$.a.b", "1", "k", "$.s", '"x"')
    client("JSON.SET", "k", "$.v", "[0.1,1]", "FPHA", "BF16")
    client("JSON.NUMINCRBY", "k", "$.l[*]", "[")
    client("JSON.DEL", "k", "$[?(@ =~ 'x')]")
    logged = logs.listed_files(server)[-1].read_bytes()
    assert logged.count(b"JSON.SET") == 3 and b"MSET" not in logged and b"NUMINCRBY" not in logged
    assert get(logs.crash_and_restart(server)) == {"l": [1], "v": [0.10009765625, 1.0]}


def test_an_mset_that_redis_accepted_is_replayed(start):
    server = start(appendonly="yes", appendfsync="always")
    put(server.connect(), {"l": [1]})
    server.kill()
    with logs.listed_files(server)[-1].open("ab") as log:
        log.write(encode("JSON.MSET", "k", "$.l", "[]", "k", "$.l[0]", "2", "k", "$.n", "3"))
    assert get(server.start().connect()) == {"l": [], "n": 3}


def restore(client, version, fields):
    module_id = b"\x81" + struct.pack(">Q", 0x45E25238DF912C00 + version)
    return client("RESTORE", "k", 0, rdb.payload(7, module_id + fields + b"\0"), "REPLACE")


def numbers(*values):
    return b"".join(b"\2" + rdb.length(value) for value in values)


def string(data):
    return b"\5" + rdb.string(data)


def test_the_oldest_layout_is_read(client):
    elements = numbers(1, 8, 2**64 - 5, 16) + string(b"1") + numbers(2) + string("é".encode())
    real = numbers(4) + b"\4" + struct.pack("<d", 2.5)
    tree = numbers(32, 1, 128) + string(b"a") + numbers(64, 5) + elements + real
    assert restore(client, 0, tree) == "OK"
    assert get(client) == {"a": [None, -5, True, "é", 2.5]}


@pytest.mark.parametrize("version", [0, 3, 4])
def test_bad_payloads_are_refused(client, version):
    put(client, 1)
    texts = [b"", b"[1", b'"\xff"', nested(128).encode()]
    cbors = [b"", b"\x01\x01", b"\x61\xff", b"\xa1\x01\x01", b"\xf9\x7c\x00", b"\xd8\x45\x41\x00"]
    cbors += [b"\x81" * 128 + b"\x00", b"\x9a\x3f\xff\xff\xff\x79\x10\x00" + b"x" * 4096]
    trees = [numbers(3), numbers(32, 1, 1), numbers(64, 2**40), numbers(64, 1) * 128 + numbers(1)]
    for fields in {0: trees, 3: map(string, texts), 4: map(string, cbors)}[version]:
        assert isinstance(restore(client, version, fields), Error)
    assert get(client) == 1


def test_a_dump_is_text_and_keeps_narrow_floats_narrow(client):
    rng = random.Random(1)
    client("JSON.SET", "k", "$", text([rng.uniform(-1, 1) for _ in range(2000)]), "FPHA", "FP16")
    payload = client("DUMP", "k")
    assert payload[:10] == b"\7\x81" + struct.pack(">Q", 0x45E25238DF912C03)
    client("RESTORE", "copy", 0, payload)
    assert client("JSON.GET", "copy") == client("JSON.GET", "k")
    assert 6000 < client("JSON.DEBUG", "MEMORY", "copy") < 9000


def test_a_document_that_is_too_long_to_gather_is_dumped(client):
    document = ['"\n' * 50_000] * 25
    put(client, document)
    assert client("RESTORE", "copy", 0, client("DUMP", "k")) == "OK"
    assert client("JSON.GET", "copy") == text(document)


def test_redis_py(server):
    with redis.Redis(port=server.port, decode_responses=True) as connection:
        documents = connection.json()
        assert documents.set("k", "$", {"name": "Ann", "tags": ["a"], "visits": 1, "new": True})
        assert documents.arrappend("k", ".tags", "b", "c") == 3
        assert documents.arrindex("k", "$.tags", "b") == [1]
        assert documents.arrpop("k", ".tags") == "c"
        assert documents.numincrby("k", "$.visits", 2) == [3]
        assert documents.toggle("k", ".new") is False
        assert documents.strappend("k", "e", ".name") == 4
        assert documents.objkeys("k") == ["name", "tags", "visits", "new"]
        assert documents.mget(["k", "none"], ".name") == ["Anne", None]
        assert documents.debug("MEMORY", "k") > 30
        assert (documents.clear("k", "$.tags"), documents.delete("k")) == (1, 1)
