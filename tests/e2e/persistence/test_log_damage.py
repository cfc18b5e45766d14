"""Torn and damaged logs, at start and in cinnabar-check."""

import pytest

from support.logs import (
    check,
    crash_and_restart,
    folder_of,
    listed_files,
    manifest_of,
    refusal_of,
    rewrite,
)
from support.resp import encode


@pytest.fixture
def stopped(start):
    """A stopped server with `base` in its base, and three writes in its increment."""
    server = start(appendonly="yes")
    client = server.connect()
    client("SET", "base", "value")
    rewrite(client)
    for key in ("first", "second", "third"):
        client("SET", key, "value")
    server.stop()
    return server


def keys(server):
    return sorted(key.decode() for key in server.start().connect()("KEYS", "*"))


def append(path, tail):
    path.write_bytes(path.read_bytes() + tail)


def replace(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new, 1))


@pytest.mark.parametrize(
    "tail", [b"*3\r\n$3\r\nSE", encode("MULTI") + encode("DEL", "base"), b"#SU", bytes(5000)]
)
def test_a_torn_tail_is_cut_off_and_kept(stopped, tail):
    log = listed_files(stopped)[-1]
    whole = log.read_bytes()
    append(log, tail)
    stopped.settings["aof_load_truncated"] = "no"
    assert f"offset {len(whole)}" in refusal_of(stopped)
    stopped.settings["aof_load_truncated"] = "yes"
    assert keys(stopped) == ["base", "first", "second", "third"]
    assert log.read_bytes() == whole
    assert log.with_name(log.name + ".torn-1").read_bytes() == tail
    assert f"Those {len(tail)} bytes were moved" in stopped.log()
    stopped.connect()("SET", "later", 1)
    assert crash_and_restart(stopped)("DBSIZE") == 5


def test_commands_without_checksums_may_follow_ours(stopped):
    append(listed_files(stopped)[-1], b"#TS:5\r\n" + encode("DEL", "first"))
    stopped.start().connect()("DEL", "second")
    stopped.stop()
    assert keys(stopped) == ["base", "third"]


@pytest.mark.parametrize(
    "old, new",
    [(b"second", b"sEcond"), (b"$6\r\nsecond", b"$600\r\nsecond"), (b"d\r\n$", b"d\r\n%")],
)
def test_damage_stops_the_start_until_it_is_repaired(stopped, old, new):
    log = listed_files(stopped)[-1]
    offset = log.read_bytes().index(encode("SET", "second", "value"))
    replace(log, old, new)
    damaged = log.read_bytes()
    refusal = refusal_of(stopped)
    assert log.name in refusal and f"offset {offset}" in refusal
    status, report = check(stopped.folder)
    assert status == 1 and f"damaged log: at offset {offset}" in report
    assert log.read_bytes() == damaged

    assert check(*refusal.split("run: cinnabar-check ")[1].split())[0] == 0
    assert log.with_name(log.name + ".original-1").read_bytes() == damaged
    assert check(folder_of(stopped))[0] == 0
    assert keys(stopped) == ["base", "first"]


def test_nothing_is_replayed_across_a_gap(stopped):
    log = listed_files(stopped)[-1]
    append(log, encode("PING"))  # Unsealed, so the next start begins another file.
    stopped.start().connect()("SET", "later", 1)
    stopped.stop()
    log.write_bytes(log.read_bytes()[:-3])
    assert "an unfinished write" in refusal_of(stopped)
    assert check(manifest_of(stopped), "--fix")[0] == 0
    assert keys(stopped) == ["base", "first", "second", "third"]


@pytest.mark.parametrize(
    "words, reason",
    [
        (["GRAPH.QUERY", "k", "x"], '"GRAPH.QUERY", which this server cannot replay'),
        (["SUBSCRIBE", "channel"], "cannot replay"),
        (["GET"], "cannot replay"),
        (["SELECT", 99], "DB index is out of range"),
        (["SET", "k", "v", "NOVEL"], "syntax error"),
    ],
)
def test_a_command_that_cannot_be_replayed_stops_the_start(stopped, words, reason):
    append(listed_files(stopped)[-1], encode(*words))
    assert reason in refusal_of(stopped)


def test_a_bad_base_or_manifest_or_a_missing_file_stops_the_start(stopped):
    base, log = listed_files(stopped)
    for path, old, new in [(base, b"value", b"vAlue"), (manifest_of(stopped), b"e i", b"e h")]:
        replace(path, old, new)
        assert path.name in refusal_of(stopped)
        assert check(stopped.folder, "--fix")[0] == 1
        replace(path, new, old)
    log.unlink()
    assert f"{log.name}: No such file" in refusal_of(stopped)


def test_the_checker_summarises_and_leaves_a_live_log_alone(stopped, tmp_path):
    base, log = listed_files(stopped)
    assert check(base) == (
        0,
        f"{base}: good snapshot, with 0 function libraries and 1 keys, 1 string\n",
    )
    assert "good log, with 4 commands" in check(log)[1]
    stopped.start()
    append(log, b"*1")
    status, report = check(log, "--fix")
    assert status == 1 and "a server is writing to it" in report
    assert check(stopped.log_path, "--fix")[0] == check(tmp_path / "missing")[0] == 1
    assert check()[0] == check("--bogus")[0] == 2
