"""cinnabar-check on real servers' files, and under the names of their own checkers."""

import shutil
import subprocess

import pytest

from support.dataset import plain_commands
from support.logs import check, rewrite
from support.resp import encode
from support.server import BUILD, ROOT, peer_program


def server_program(peer, folder):
    if peer == "redis-6.2":
        script = [ROOT / "scripts/conda-program", "redis62", "redis-server=6.2"]
        return subprocess.check_output(script, text=True).strip() + "/redis-server"
    if peer == "redis-7.0":  # Debian's checker is the server under another name.
        (folder / "redis-server").symlink_to(shutil.which("redis-check-rdb"))
        return folder / "redis-server"
    return peer_program(peer)


@pytest.mark.parametrize("preamble", ["yes", "no"])
@pytest.mark.parametrize("peer", ["redis-6.2", "redis-7.0", "redis", "valkey"])
def test_valid_files_of_every_kind_are_good(start, tmp_path, peer, preamble):
    is_old = peer == "redis-6.2"
    server = start(
        binary=server_program(peer, tmp_path),
        appendonly="yes",
        aof_use_rdb_preamble=preamble,
        aof_timestamp_enabled=None if is_old else "yes",
        rdbchecksum="no",
        databases=100,
    )
    client = server.connect()
    commands = [words for words in plain_commands() if not (is_old and words[0] == "FUNCTION")]
    commands += [("SELECT", 70), ("SET", "far", 1), ("SELECT", 0)]
    assert not [reply for reply in client.pipeline(commands) if hasattr(reply, "text")]
    assert rewrite(client) == "ok"
    client.pipeline([*commands, ("EVAL", "redis.call('INCR', 'n') redis.call('INCR', 'n')", 0)])
    assert client("SAVE") == "OK"
    server.stop()
    assert (server.folder / "dump.rdb").read_bytes().endswith(bytes(8))
    status, report = check(server.folder)
    assert status == 0, report
    assert "dump.rdb: to load it, set databases to 71" in report and "good log" in report


def test_renamed_commands_are_listed_and_newer_types_are_not(start, tmp_path):
    config = tmp_path / "redis.conf"
    config.write_text("rename-command INCR BUMP\n")
    theirs = start("redis", config=config, appendonly="yes")
    client = theirs.connect()
    client("BUMP", "count")
    status, report = check(theirs.folder)
    assert status == 3 and '"BUMP", for 1 call' in report and "rename-command" in report
    shutil.copytree(theirs.folder, tmp_path / "copy")
    ours = start(folder=tmp_path / "copy", config=config, appendonly="yes")
    assert ours.connect()("GET", "count") == b"1"

    client("ARSET", "sparse", 2**40, "x", 7, 1.5, "long" * 30, "")
    client("ARRING", "ring", 2, "a", "b", "c")
    client("VADD", "vectors", "VALUES", 2, 1, 0.5, "element")
    client("SAVE")
    status, report = check(theirs.folder / "dump.rdb")
    assert status == 0 and "2 array" in report and "1 vectorset" in report


FIRST, SECOND = (b"#TS:%d\r\n" % time + encode("SET", "k", time) for time in (100, 200))
EMPTY_SNAPSHOT = b"REDIS0009\xff" + bytes(8)


@pytest.mark.parametrize(
    "tool, arguments, contents, answer",
    [
        ("rdb", "FILE", EMPTY_SNAPSHOT, ""),
        ("rdb", "FILE", EMPTY_SNAPSHOT + b"more", ""),
        ("rdb", "FILE", b"REDIS0009\7\1k\x81ReJSON-3\2\1\0\xff" + bytes(8), ""),
        ("rdb", "FILE", EMPTY_SNAPSHOT[:-1] + b"?", ""),
        ("rdb", "FILE", FIRST, ""),
        ("rdb", "--fix FILE", EMPTY_SNAPSHOT, ""),
        ("rdb", "missing", b"", ""),
        ("rdb", "", b"", ""),
        ("rdb", "--version", b"", ""),
        ("aof", "FILE", b"", ""),
        ("aof", "FILE", EMPTY_SNAPSHOT + FIRST + encode("NOVEL"), ""),
        ("aof", "FILE", FIRST + SECOND[:-3], ""),
        ("aof", "--fix FILE", FIRST + b"*3\r\n", "y\n"),
        ("aof", "--fix FILE", FIRST + b"*3\r\n", ""),
        ("aof", "--fix FILE", FIRST + encode("MULTI") + encode("DEL", "k"), "Y\n"),
        ("aof", "--fix FILE", FIRST, ""),
        *(
            ("aof", f"--truncate-to-timestamp {time} FILE", FIRST + SECOND, "")
            for time in (99, 100, 199, 200, "soon")
        ),
        ("aof", "", b"", ""),
        ("aof", "-v", b"", ""),
    ],
)
def test_a_link_does_what_rediss_checker_does(tmp_path, tool, arguments, contents, answer):
    def outcome(program):
        (tmp_path / "FILE").write_bytes(contents)
        command = [program, *arguments.split()]
        done = subprocess.run(command, input=answer, cwd=tmp_path, capture_output=True, text=True)
        says_ok = tool == "rdb" and "RDB looks OK" in done.stdout
        return done.returncode, says_ok, (tmp_path / "FILE").read_bytes()

    link = tmp_path / f"redis-check-{tool}"
    link.symlink_to(BUILD / "cinnabar-check")
    assert outcome(link) == outcome(peer_program("redis", f"check-{tool}"))
