"""The append-only log: what a restart finds, rewrites, and switching it on and off."""

import os
import random
import time

import pytest

from generators import families
from generators.grammar import generate
from support.dataset import contents, fill
from support.logs import (
    await_rewrite,
    crash_and_restart,
    folder_of,
    has_strays,
    listed_files,
    manifest_of,
    refusal_of,
    rewrite,
)
from support.resp import Error, encode
from support.server import Server, wait_until

FAMILIES = families()
SEED = int(os.environ.get("SEED", "1"))
STEPS = int(os.environ.get("STEPS", "1800"))


@pytest.fixture
def server(start):
    return start(appendonly="yes")


def survives_a_crash(server):
    before = contents(server)
    crash_and_restart(server)
    return contents(server) == before


@pytest.mark.parametrize("policy", ["always", "everysec", "no"])
def test_every_type_survives_a_crash_before_and_after_a_rewrite(start, policy):
    server = start(appendonly="yes", appendfsync=policy)
    fill(server.connect())
    assert survives_a_crash(server)
    client = server.connect()
    assert rewrite(client) == "ok"
    client("APPEND", "text", "more")
    assert [path.name for path in listed_files(server)] == [
        "appendonly.aof.2.base.rdb",
        "appendonly.aof.2.incr.aof",
    ]
    assert not has_strays(server)
    assert client.info()["aof_current_size"] == sum(p.stat().st_size for p in listed_files(server))
    assert survives_a_crash(server)


@pytest.mark.parametrize("name", [*FAMILIES, "all"])
def test_replaying_generated_commands_gives_the_same_data(start, name):
    chosen = list(FAMILIES.values()) if name == "all" else [FAMILIES[name]]
    settings = {key: value for family in chosen for key, value in family.settings.items()}
    server = start(appendonly="yes", **settings)
    rng = random.Random(f"{SEED} {name}")
    for _ in range(STEPS // 600):  # Often, because later commands hide a wrong effect.
        client = server.connect()
        commands = [words for words, _ in generate(chosen, rng, 600)]
        for first in range(0, len(commands), 100):
            client.pipeline(commands[first : first + 100])
        before = contents(server)
        crash_and_restart(server)
        assert contents(server) == before
    assert "In the append-only log" not in server.log()


def test_deadlines_do_not_pass_during_replay(server, client):
    client.pipeline([("SET", "kept", 1, "PX", 300), ("SET", "gone", 1, "PX", 300)])
    deadline = time.time() + 0.3
    rewrite(client)
    is_kept, count = client.pipeline([("PERSIST", "kept"), ("INCR", "gone")])
    server.kill()
    wait_until(lambda: time.time() > deadline)
    client = server.start().connect()
    assert client("GET", "kept") == (b"1" if is_kept else None)
    assert client("GET", "gone") == (None if count == 2 else b"1")  # 1 if it had expired before.


def test_a_served_blocked_client_is_logged_as_a_plain_move(server, client):
    waiter = server.connect()
    waiter.send("BLMOVE", "from", "to", "LEFT", "LEFT", 0)
    wait_until(lambda: client.info()["blocked_clients"])
    client.send("RPUSH", "from", "a", "b")
    assert waiter.read() == b"a"
    client = crash_and_restart(server)
    assert [client("LRANGE", key, 0, -1) for key in ("from", "to")] == [[b"b"], [b"a"]]


def test_a_restored_key_keeps_its_deadline_across_a_restart(server, client):
    client("SET", "original", "v")
    assert client("RESTORE", "k", 10**7, client("DUMP", "original"), "REPLACE") == "OK"
    deadline = client("PEXPIRETIME", "k")
    assert crash_and_restart(server)("PEXPIRETIME", "k") == deadline


def test_a_script_chooses_which_writes_are_logged(server, client):
    targets = ["REPL_NONE", "REPL_AOF", "REPL_REPLICA", "REPL_ALL"]
    script = "for _, to in ipairs(ARGV) do redis.set_repl(redis[to]) redis.call('set', to, 1) end"
    client("EVAL", script, 0, *targets)
    assert crash_and_restart(server)("MGET", *targets) == [None, b"1", None, b"1"]


def test_one_sync_serves_a_whole_pipeline(start):
    client = start(appendonly="yes", appendfsync="always").connect()
    for number in range(5):
        client("SET", "k", number)
    assert client.info()["aof_fsyncs"] == 5
    client.pipeline([("INCR", "k")] * 1000)
    assert 5 < client.info()["aof_fsyncs"] < 500


def test_everysec_syncs_by_itself(client):
    client("SET", "k", "v")
    assert wait_until(lambda: client.info()["aof_fsyncs"]) == 1


def test_growth_starts_a_rewrite(start):
    server = start(appendonly="yes", auto_aof_rewrite_min_size="10kb")
    client = server.connect()
    client.pipeline([("INCR", "k")] * 1000)
    wait_until(lambda: client.info()["aof_rewrites"])
    wait_until(lambda: client.info()["aof_current_size"] <= 10240)
    assert crash_and_restart(server)("GET", "k") == b"1000"


def test_a_second_rewrite_is_refused_and_a_transaction_is_not_split(server, client):
    commands = [["MULTI"], ["INCR", "k"], ["BGREWRITEAOF"], ["BGREWRITEAOF"], ["INCR", "k"]]
    assert client.pipeline([*commands, ["EXEC"]])[-1][1:3] == [
        "Background append only file rewriting scheduled",
        Error("ERR Background append only file rewriting already in progress"),
    ]
    await_rewrite(client)
    assert crash_and_restart(server)("GET", "k") == b"2"


def test_switching_on_and_off(start):
    server = start()
    client = server.connect()
    for value in ["yes", "no", "yes", "no", "yes"]:
        client("INCR", "k")
        assert client("CONFIG", "SET", "appendonly", value) == "OK"
    assert await_rewrite(client) == "ok"
    client("INCR", "k")
    client("CONFIG", "SET", "appendonly", "no")
    client("INCR", "k")
    assert client.info()["aof_enabled"] == 0 and not has_strays(server)
    server.settings["appendonly"] = "yes"
    assert crash_and_restart(server)("GET", "k") == b"6"


def test_a_rewrite_with_the_log_off_leaves_a_base(start):
    server = start()
    client = server.connect()
    client("SET", "k", 1)
    assert rewrite(client) == "ok" and len(listed_files(server)) == 1
    server.settings["appendonly"] = "yes"
    assert crash_and_restart(server)("INCR", "k") == 2
    assert crash_and_restart(server)("GET", "k") == b"2"


def test_a_snapshot_seeds_a_new_log_and_then_loses_to_it(start):
    server = start()
    server.connect().pipeline([("SET", "k", 1), ("SAVE",)])
    server.settings["appendonly"] = "yes"
    assert crash_and_restart(server)("INCR", "k") == 2
    assert crash_and_restart(server)("GET", "k") == b"2"
    (server.folder / "dump.rdb").unlink()
    assert crash_and_restart(server)("GET", "k") == b"2"


@pytest.mark.parametrize("has_preamble", [False, True])
@pytest.mark.parametrize("was_interrupted", [False, True])
def test_a_single_file_log_is_upgraded(start, has_preamble, was_interrupted):
    server = start()
    server.connect().pipeline([("SET", "k", 1), ("SAVE",)])
    server.stop()
    base = (server.folder / "dump.rdb").read_bytes() if has_preamble else encode("SET", "k", 1)
    script = encode("EVAL", "redis.call('incr', KEYS[1])", 1, "k")
    (server.folder / "appendonly.aof").write_bytes(base + script + b"*2\r\n$4\r\nIN")
    if was_interrupted:
        folder_of(server).mkdir()
        manifest_of(server).write_text("file appendonly.aof seq 1 type b\n")
    server.settings["appendonly"] = "yes"
    assert server.start().connect()("INCR", "k") == 3
    assert not (server.folder / "appendonly.aof").exists()
    assert rewrite(crash_and_restart(server)) == "ok"
    assert not (folder_of(server) / "appendonly.aof").exists()
    assert crash_and_restart(server)("GET", "k") == b"3"


def test_only_this_logs_strays_are_removed(server):
    strays = ["temp-appendonly.aof.2.base.rdb", "appendonly.aof.2.incr.aof"]
    others = ["appendonly.aof.1.incr.aof.bak", "other.aof.1.incr.aof", "notes"]
    for name in strays + others:
        (folder_of(server) / name).write_text("x")
    crash_and_restart(server)
    assert [name for name in strays + others if (folder_of(server) / name).exists()] == others


def test_files_without_a_manifest_are_kept(server, client):
    client("SET", "k", "precious")
    manifest_of(server).unlink()
    assert crash_and_restart(server)("DBSIZE") == 0
    assert b"precious" in (folder_of(server) / "appendonly.aof.1.incr.aof.unlisted-1").read_bytes()


def test_two_servers_cannot_share_a_log(server):
    assert "another server is using it" in refusal_of(Server(server.folder, appendonly="yes"))


def test_names_and_timestamps(start):
    names = {"appendfilename": "my 'log'", "appenddirname": "a b"}
    server = start(appendonly="yes", aof_timestamp_enabled="yes", **names)
    server.connect()("SET", "k", "v")
    assert (server.folder / "a b/my 'log'.1.incr.aof").read_bytes().startswith(b"#TS:")
    client = crash_and_restart(server)
    assert client("GET", "k") == b"v"


def test_a_disabled_command_still_replays(server, client, tmp_path):
    client("SET", "k", "v")
    server.config = tmp_path / "server.conf"
    server.config.write_text('rename-command SET ""\n')
    assert crash_and_restart(server)("GET", "k") == b"v"


def test_replay_is_not_bound_by_the_size_limit_in_force(start):
    server = start(appendonly="yes", proto_max_bulk_len="1mb")
    client = server.connect()
    client("CONFIG", "SET", "proto-max-bulk-len", "64mb")
    client("BF.RESERVE", "filter", "1e-9", 100, "EXPANSION", 4000)
    client("BF.MADD", "filter", *range(300))
    client("SETRANGE", "text", 2_000_000, "x")
    client("APPEND", "text", "y")
    client("SETBIT", "bits", 16_000_000, 1)
    server.stop()
    client = server.start().connect()
    assert client("BF.MEXISTS", "filter", *range(300)) == [1] * 300
    assert [client("STRLEN", "text"), client("STRLEN", "bits")] == [2_000_002, 2_000_001]


def test_a_logged_library_loads_however_slow_the_machine_is_now(start, tmp_path):
    slow = "#!lua name=slow\nfor i = 1, %d do end redis.register_function('f', function() end)"
    client, turns = start().connect(), 10_000_000
    while not isinstance(reply := client("FUNCTION", "LOAD", "REPLACE", slow % turns), Error):
        turns *= 2
    assert "timeout" in reply.text
    (tmp_path / "appendonly.aof").write_bytes(encode("FUNCTION", "LOAD", slow % turns))
    server = start(folder=tmp_path, appendonly="yes")
    assert server.connect()("SAVE") == "OK"
    server.stop()
    assert len(start(folder=tmp_path).connect()("FUNCTION", "LIST")) == 1
