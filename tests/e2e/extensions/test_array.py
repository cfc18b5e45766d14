import json
import random
import re
import struct

import pytest

from samples import array as sample
from support import rdb
from support.logs import crash_and_restart, listed_files
from support.resp import Error, Typed, encode
from support.writes import instance, templates

HIGHEST = 2**64 - 2
INVALID_INDEX = Error("ERR invalid array index")
TOO_COSTLY = Error("ERR regular expression is too costly")


def test_elements_keep_their_indexes_and_their_text(client):
    texts = [b"7", b"-0", b"007", b"1.50", b"-0.0", b"1e3", b"", b"\0", b"9" * 19, b"x" * 9000]
    assert client("ARSET", "k", 5, *texts) == len(texts)
    assert client("ARGETRANGE", "k", 4, 15) == [None, *texts, None]
    assert client("ARMSET", "k", 5, "new", 2**40, "far") == 1
    assert client("ARMGET", "k", 2**40, 0, 5) == [b"far", None, b"new"]
    assert client("ARSCAN", "k", HIGHEST, 0, "LIMIT", 2) == [[2**40, b"far"], [14, texts[-1]]]
    assert (client("ARCOUNT", "k"), client("ARLEN", "k")) == (11, 2**40 + 1)
    assert (client("TYPE", "k"), client("OBJECT", "ENCODING", "k")) == ("array", b"sliced-array")
    assert (client("ARDEL", "k", 2**40, 2**40, 1), client("ARLEN", "k")) == (1, 15)
    assert (client("ARDELRANGE", "k", HIGHEST, 0), client("EXISTS", "k")) == (10, 0)


@pytest.mark.parametrize("protocol", [2, 3])
def test_the_end_of_the_indexes(server, protocol):
    client = server.connect(protocol)
    client.pipeline([("ARSET", "k", 0, "v"), ("ARSEEK", "k", HIGHEST)])
    assert client("ARINSERT", "k", "a", "b") == Error("ERR insert index overflow")
    client.send("ARINSERT", "k", "a")
    assert client.read_typed() == (
        Typed("(", HIGHEST) if protocol == 3 else Typed("$", b"%d" % HIGHEST)
    )
    assert client("ARNEXT", "k") is None
    assert client("ARSET", "k", HIGHEST, "a", "b") == Error("ERR array index overflow")
    assert client("ARGET", "k", HIGHEST + 1) == client("ARGET", "k", -1) == INVALID_INDEX
    assert client("AROP", "k", 0, HIGHEST, "USED") == 2
    assert client("ARGETRANGE", "k", 0, 10**6) == Error(
        "ERR range exceeds maximum of 1000000 items"
    )


def test_a_bad_word_anywhere_changes_nothing(client):
    client("ARSET", "k", 0, "a", "b")
    for command in "ARMSET k 0 z x z", "ARDEL k 0 x", "ARDELRANGE k 0 1 2 x", "ARMGET k 0 x":
        assert client(*command.split()) == INVALID_INDEX
    assert client("ARGETRANGE", "k", 0, 1) == [b"a", b"b"]


def test_aggregates_skip_what_is_not_a_number(client):
    client("ARSET", "k", 0, 0.1, 0.2, "text", -7, "0x10", "nan")
    replies = [client("AROP", "k", 0, 9, name) for name in ("MIN", "MAX", "AND", "OR", "USED")]
    assert replies == [b"-7", b"16", 0, -7, 6]
    assert (client("AROP", "k", 0, 2, "SUM"), client("AROP", "k", 2, 2, "SUM")) == (b"0.3", None)
    client("ARSET", "many", 0, *range(1000))
    assert client("AROP", "many", 998, 1, "SUM") == b"%d" % sum(range(999))
    assert client("AROP", "many", 0, 999, "MATCH", 77) == 1


def test_extremes_and_sums_of_decimals_among_strings(client):
    client("ARSET", "k", 0, "-0.0", "x", 20.5, "1e1", 20.100000381469727, "x", -3.25, "inf")
    assert [client("AROP", "k", 0, 1, name) for name in ("SUM", "MIN", "MAX")] == [b"-0"] * 3
    assert [client("AROP", "k", 7, 7, name) for name in ("SUM", "MIN", "MAX")] == [b"inf"] * 3
    replies = [client("AROP", "k", 6, 0, name) for name in ("SUM", "MIN", "MAX")]
    assert replies == [b"47.350000381469727", b"-3.25", b"20.5"]


def test_info_describes_the_leaves(server):
    client = server.connect(3)
    client("ARINSERT", "k", *range(300))
    client("ARMSET", "k", 10**6, "a", 10**6 + 2, "b")
    assert list(client("ARINFO", "k", "FULL").values()) == [
        *(302, 10**6 + 3, 300),
        *(3, 3, 0, 256),
        *(2, 1, 150, 1, 2),
    ]


def grep(client, *words):
    return client("ARGREP", "k", "-", "+", *words)


def test_grep(client):
    client("ARSET", "k", 0, "Error: disk", 404, "warn: DISK", "x" * 16383 + "Needle" + "x" * 20000)
    assert grep(client, "MATCH", "disk", "EXACT", 404) == [0, 1]
    assert grep(client, "GLOB", "*disk", "RE", r"^\w{4}:", "AND", "NOCASE") == [2]
    assert grep(client, "RE", "0|k", "WITHVALUES", "LIMIT", 1) == [[0, b"Error: disk"]]
    assert grep(client, "MATCH", "nEEDLE", "NOCASE") == [3]


def test_grep_for_nothing_in_nothing(client):
    client("ARSET", "k", 0, "")
    for kind in "EXACT", "MATCH", "GLOB":
        assert grep(client, kind, "", "NOCASE") == [0]


def test_patterns_that_would_backtrack_are_answered(client):
    client("ARSET", "k", 0, "a" * 50_000 + "!")
    for pattern in "(a+)+$", "(a|aa)*$a", "^(.*)*(.*)*a$", "(a{5}){5}$":
        assert grep(client, "RE", pattern) == []


def test_patterns_at_the_limits(client):
    client("ARSET", "k", 0, "a" * 2048)
    for pattern in "a" * 2048, "(" * 1023 + "a" + ")" * 1023, "(a" * 680 + ")" * 680:
        assert grep(client, "RE", pattern) == [0]
    for pattern in "a{255}{255}{255}{255}", "(a?){255}{30}", "(){255}{255}{255}", "a" + "?" * 2047:
        assert grep(client, "RE", pattern) == TOO_COSTLY
    assert grep(client, *["RE", "[b-d]?a{0,255}b?$a"] * 250) == TOO_COSTLY
    assert "Missing ')'" in grep(client, "RE", "(" * 2048).text
    assert "too long" in grep(client, "RE", "a" * 2049).text
    assert "too many" in grep(client, *["EXACT", "a"] * 251).text
    assert "backreferences" in grep(client, "RE", r"(a)\1").text
    assert "approximate" in grep(client, "RE", "a{1,2~1}").text
    assert isinstance(grep(client, "GLOB", "*" + "a" * 2000), Error)


def test_more_clues_than_the_filters_hold_are_still_found(client):
    client("ARSET", "k", 0, "b" * 64, "c" * 64)
    pattern = "|".join(["a{64}"] * 99 + ["b{64}"])
    assert grep(client, *["RE", pattern] * 6, "AND") == [0]


def test_bad_payloads_are_refused(client):
    beyond, short_x = b"\x81" + b"\xff" * 8, b"\3" + rdb.string(b"x")
    for body in [
        b"\0\0",
        b"\1\2\0" + short_x,
        b"\1\1" + beyond + b"\0" + short_x,
        b"\1\0" + beyond + short_x,
        b"\1\0\0\4" + rdb.string(b"x"),
        b"\1\0\0\3" + rdb.string(b"too long"),
        b"\1\0\0\1\0\0",
        beyond + b"\0\0" + short_x,
    ]:
        assert isinstance(client("RESTORE", "k", 0, rdb.payload(28, body, 14)), Error), body
    assert client("DBSIZE") == 0
    unordered = b"\3\1\4" + b"\7" + short_x + b"\1\2" + struct.pack("<d", 2) + b"\7\0\1y"
    assert client("RESTORE", "k", 0, rdb.payload(28, unordered, 14)) == "OK"
    assert sample.read(client, "k") == ([[1, b"2.0"], [7, b"y"]], 5)


def test_writes_raise_events_and_are_logged_as_sent(start):
    server = start(appendonly="yes", appendfsync="always", notify_keyspace_events="Eag")
    client, listener = server.connect(), server.connect()
    listener("PSUBSCRIBE", "*")
    writes = ["ARSET k 0 a", "ARMSET k 1 b", "ARSEEK k 2", "ARINSERT k c", "ARDEL k 0"]
    writes += ["ARDELRANGE k 0 9", "ARRING k 2 x y z"]
    idle = ["ARSEEK k 1", "ARDEL k 1", "ARDELRANGE k 0 1"]
    client.pipeline(command.split() for command in idle + writes)
    events = [listener.read()[2].split(b":")[1].decode() for _ in range(8)]
    assert events == [
        "arset",
        "armset",
        "arseek",
        "arinsert",
        "ardel",
        "ardelrange",
        "del",
        "arring",
    ]
    logged = b"".join(encode(*command.split()) for command in ["SELECT 0", *writes])
    assert re.sub(rb"#.*\n", b"", listed_files(server)[-1].read_bytes()) == logged  # No checksums.
    crash_and_restart(server)
    assert server.connect()("ARLASTITEMS", "k", 5) == [b"y", b"z"]


def test_a_script_that_is_undone_leaves_a_large_array_as_it_was(start_checked):
    server = start_checked(slowlog_log_slower_than=-1)
    client, holder, runner = (server.connect_alone() for _ in range(3))
    client.pipeline(sample.fill("k", 3000))
    before, rng = client("DUMP", "k"), random.Random(1)
    writes = [*templates(sample.WRITES), ["ARDELRANGE", "key", "0", str(HIGHEST)]]
    scripts = [[write] * 3 for write in writes] + [rng.choices(writes, k=9) for _ in range(4)]
    for number, script in enumerate(scripts):
        # RANDOMKEY needs the token, which `holder` has. The second run finds `again`.
        source = f"""if redis.call('DEL', 'again') == 1 then return {number} end
            for _, words in ipairs(cjson.decode(ARGV[1])) do redis.call(unpack(words)) end
            redis.call('RANDOMKEY')"""
        digest = client("SCRIPT", "LOAD", source)
        commands = json.dumps([instance(rng, write, "k", "k") for write in script])
        with server.paused_at("locked", "scan") as token:
            holder.send("SCAN", 0)
            token.reached()
            with server.paused_at("undone", "script") as undone:
                runner.send("EVALSHA", digest, 0, commands)
                undone.reached()
            client("SET", "again", 1)
        holder.read()
        assert runner.read() == number
        assert client("DUMP", "k") == before, commands
    assert client.info("stats")["script_undos"] == len(scripts)
