"""CONFIG SET dir, and the settings for the form of a log and the faults that it may have."""

import pytest

from support.dataset import contents, fill
from support.faults import SaverGate
from support.logs import crash_and_restart, refusal_of, rewrite
from support.resp import encode
from support.server import Server, wait_until


def test_data_escapes_a_folder_that_cannot_be_written(start, tmp_path):
    server = start(dir="/proc", enable_protected_configs="local")
    client = server.connect()
    fill(client)
    assert client("SAVE").text.startswith("ERR cannot save")
    assert "No such file" in client("CONFIG", "SET", "dir", tmp_path / "none").text
    assert client.pipeline([("CONFIG", "SET", "dir", tmp_path), ("SAVE",)]) == ["OK", "OK"]
    assert contents(start(folder=tmp_path)) == contents(server)


def test_the_folder_is_protected(client):
    assert "protected" in client("CONFIG", "SET", "dir", "/").text


def test_a_backup_ends_where_it_began_and_leaves_the_log_alone(start, tmp_path):
    gate = SaverGate(tmp_path)
    server = start(appendonly="yes", enable_protected_configs="yes", environment=gate.environment)
    client = server.connect()
    gate.close()
    client.pipeline([("CONFIG", "SET", "dir", tmp_path), ("INCR", "k"), ("BGSAVE",)])
    assert client("CONFIG", "SET", "dir", server.folder) == "OK"
    gate.open()
    wait_until((tmp_path / "dump.rdb").exists)
    assert not (server.folder / "dump.rdb").exists()
    assert crash_and_restart(server)("GET", "k") == b"1"


def test_the_log_moves_at_its_next_rewrite(start, tmp_path):
    gate = SaverGate(tmp_path)
    server = start(appendonly="yes", enable_protected_configs="yes", environment=gate.environment)
    client = server.connect()
    gate.close()
    client.pipeline([("INCR", "k"), ("CONFIG", "SET", "dir", tmp_path), ("BGREWRITEAOF",)])
    assert "being rewritten" in client("CONFIG", "SET", "dir", server.folder).text
    wait_until(lambda: client.info()["current_save_keys_total"])
    assert not list(tmp_path.glob("appendonlydir/*.manifest"))  # It would lack a base.
    gate.open()
    assert client.pipeline([("INCR", "k"), ("WAITAOF", 1, 0, 0)]) == [2, [1, 0]]
    server.kill()
    assert start(folder=tmp_path, appendonly="yes").connect()("GET", "k") == b"2"
    assert server.start().connect()("GET", "k") == b"1"


def test_the_log_stays_claimed_and_written_until_it_has_moved(start):
    server = start(appendonly="yes", enable_protected_configs="yes")
    client = server.connect()
    client.pipeline([("CONFIG", "SET", "dir", "/proc"), ("BGREWRITEAOF",)])
    wait_until(lambda: client.info()["aof_last_bgrewrite_status"] == "err")
    assert client.pipeline([("INCR", "k"), ("WAITAOF", 1, 0, 0)]) == [1, [1, 0]]
    assert "another server is using it" in refusal_of(Server(server.folder, appendonly="yes"))
    assert client("CONFIG", "SET", "dir", server.folder) == "OK"
    rewrite(client)
    assert crash_and_restart(server)("GET", "k") == b"1"


def test_writes_stop_if_a_move_fails_after_its_cut(start, tmp_path):
    gate = SaverGate(tmp_path)
    server = start(appendonly="yes", enable_protected_configs="yes", environment=gate.environment)
    client = server.connect()
    gate.close()
    client.pipeline([("INCR", "k"), ("CONFIG", "SET", "dir", tmp_path), ("BGREWRITEAOF",)])
    wait_until(lambda: client.info()["current_save_keys_total"])
    assert client.pipeline([("INCR", "k"), ("WAITAOF", 1, 0, 20)]) == [2, [0, 0]]
    (obstacle := tmp_path / "appendonlydir/appendonly.aof.1.base.rdb").mkdir()
    gate.open()
    wait_until(lambda: client.info()["aof_last_write_status"] == "err")
    assert client("INCR", "k").text.startswith("MISCONF")
    obstacle.rmdir()
    wait_until(lambda: client("INCR", "k") == 3)
    server.kill()
    assert start(folder=tmp_path, appendonly="yes").connect()("GET", "k") == b"3"


def test_a_base_can_be_plain_commands(start):
    server = start(appendonly="yes", aof_use_rdb_preamble="no")
    client = server.connect()
    fill(client)
    rewrite(client)
    (base,) = server.folder.glob("appendonlydir/*base*")
    assert base.suffix == ".aof" and encode("SET", "text", "value") in base.read_bytes()
    expected = contents(server)
    crash_and_restart(server)
    assert contents(server) == expected
    server.stop()
    base.write_bytes(base.read_bytes()[:-3])
    assert "an unfinished write" in refusal_of(server)


@pytest.mark.parametrize("limit", [5, 6])
def test_a_damaged_end_is_cut_off_within_the_limit(start, limit):
    server = start(appendonly="yes", aof_load_corrupt_tail_max_size=limit)
    server.connect()("SET", "k", "v")
    server.stop()
    (log,) = server.folder.glob("appendonlydir/*.incr.aof")
    log.write_bytes(log.read_bytes() + b"junk\r\n")
    if limit < 6:
        assert "a malformed command" in refusal_of(server)
    else:
        assert server.start().connect()("GET", "k") == b"v"
        assert log.with_suffix(".aof.torn-1").read_bytes() == b"junk\r\n"


def test_a_failing_command_stops_the_start_if_asked(start):
    server = start(appendonly="yes", propagation_error_behavior="panic")
    server.connect()("SET", "k", "secret")
    server.stop()
    (log,) = server.folder.glob("appendonlydir/*.incr.aof")
    log.write_bytes(log.read_bytes() + encode("LPUSH", "k", 1))
    assert "failed: WRONGTYPE" in refusal_of(server)
    server.settings["hide_user_data_from_log"] = "yes"
    assert "WRONGTYPE" not in refusal_of(server)
