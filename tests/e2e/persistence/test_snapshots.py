"""Saving and loading dump.rdb."""

import errno
import itertools
import random
import shutil
import subprocess
import threading

import pytest

from support import dataset
from support.faults import DiskFaults, SaverGate
from support.resp import Error
from support.server import in_parallel, wait_until


def await_save(client):
    wait_until(lambda: client.info("persistence")["rdb_bgsave_in_progress"] == 0)


def restart(server):
    server.kill()
    return server.start()


def data_files(server):
    return sorted(path.name for path in server.folder.iterdir() if path.suffix != ".log")


def refusal(server):
    result = subprocess.run(server.command_line(), capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    return result.stderr


def test_every_type_survives_a_restart(server, client):
    dataset.fill(client)
    before = dataset.contents(server)
    assert client("SAVE") == "OK"
    assert client.info("persistence")["rdb_changes_since_last_save"] == 0
    assert data_files(server) == ["dump.rdb"]
    assert dataset.contents(restart(server)) == before


def test_version_is_the_lowest_that_holds_the_data(server, client):
    def header_after(*commands):
        client.pipeline([*commands, ("SAVE",)])
        return (server.folder / "dump.rdb").read_bytes()[:9]

    assert header_after(("SET", "string", 1), ("ZADD", "zset", 1, "a")) == b"REDIS0009"
    dataset.fill(client, timed_fields=False)
    assert header_after() == b"REDIS0014"
    assert header_after(("DEL", "array")) == b"REDIS0010"
    assert header_after(("XADD", "odd", "1-1", "field", "x" * 16378)) == b"REDIS0011"
    assert header_after(*dataset.timed_field_commands()) == b"REDIS0012"
    client("XGROUP", "CREATE", "odd", "g", 0)
    client("XREADGROUP", "GROUP", "g", "reader", "STREAMS", "odd", ">")
    assert header_after(("XNACK", "odd", "g", "FAIL", "IDS", 1, "1-1")) == b"REDIS0014"


def test_a_huge_hash_that_has_lost_its_deadlines_needs_no_later_version(server, client):
    client("HSET", "hash", *range(20_000))
    client("HEXPIRE", "hash", 10_000, "FIELDS", 1, 0)
    for version in (b"REDIS0012", b"REDIS0009"):
        assert client("SAVE") == "OK"
        assert (server.folder / "dump.rdb").read_bytes().startswith(version)
        client("HPERSIST", "hash", "FIELDS", 1, 0)


def test_default_rules_save_on_sigterm(start):
    server = start(save=None)
    client = server.connect()
    assert client("CONFIG", "GET", "save")[1] == b"3600 1 300 100 60 10000"
    client("SET", "k", "v")
    server.stop()
    assert server.start().connect()("GET", "k") == b"v"


@pytest.mark.parametrize(
    ("rules", "option", "kept"),
    [("", ["SAVE"], 1), ("", [], 0), ("99 1", [], 1), ("99 1", ["NOSAVE"], 0)],
)
def test_shutdown_options(start, rules, option, kept):
    server = start(save=rules)
    server.connect().send_all([("SET", "k", "v"), ("SHUTDOWN", *option)])
    assert server.process.wait(60) == 0
    assert server.start().connect()("DBSIZE") == kept


def test_rules_and_flushall_start_saves(start):
    server = start(save="1 2")
    client = server.connect()
    client("MSET", "a", 1, "b", 2)
    wait_until(lambda: client.info("persistence")["rdb_saves"] == 1)
    client.pipeline([("CONFIG", "SET", "save", "9999 1"), ("FLUSHALL",)])
    wait_until(lambda: client.info("persistence")["rdb_saves"] == 2)
    assert restart(server).connect()("DBSIZE") == 0


def test_keys_that_expire_while_stopped_are_gone(server, client):
    client.pipeline([("SET", "k", "v", "PX", 100), ("SET", "lasting", 1), ("SAVE",)])
    wait_until(lambda: client("EXISTS", "k") == 0)
    assert restart(server).connect()("DBSIZE") == 1


UPHEAVALS = {
    "writes": [("APPEND", "text", "!"), ("LPOP", "list700"), ("DEL", "set3"), ("SET", "new", 1)],
    "expiry": [
        ("PEXPIRE", "text", 1),
        ("PERSIST", "long"),
        ("HPEXPIRE", "hash3", 1, "FIELDS", 1, "name0"),
    ],
    "moves": [
        ("RENAME", "huge", "text"),
        ("MOVE", "long", 3),
        ("COPY", "set3", "hash3", "REPLACE"),
    ],
    "swap": [("SWAPDB", 0, 11), ("SET", "text", 1), ("SELECT", 11), ("DEL", "long", "huge")],
    "flush": [("FLUSHALL",), ("SET", "text", 1), ("FUNCTION", "FLUSH")],
    "huge": [("ZADD", "huge", -1, "new"), ("SETRANGE", "blob", 0, "x"), ("DEL", "huge")],
    "script": [("EVAL", "redis.call('ZPOPMIN', 'huge') redis.call('DEL', 'blob')", 0)],
    "growth": [("MSET", *range(60_000))],
}


@pytest.mark.parametrize("upheaval", UPHEAVALS)
def test_what_follows_the_cut_is_left_out(server, client, upheaval):
    dataset.fill(client)
    client.pipeline([("ZADD", "huge", *range(30_000)), ("SETRANGE", "blob", 10**6, "end")])
    before = dataset.contents(server)
    replies = client.pipeline([("BGSAVE",), *UPHEAVALS[upheaval]])
    assert replies[0] == "Background saving started"
    assert not any(isinstance(reply, Error) for reply in replies)
    await_save(client)
    assert dataset.contents(restart(server)) == before


def test_old_values_spill_to_disk_when_writers_outrun_the_saver(server, client):
    keys = [f"key{i}" for i in range(4000)]
    client("MSET", *(word for key in keys for word in (key, random.randbytes(3000))))
    before = client("MGET", *keys)
    overwrite = "for i = 0, 3999 do redis.call('SET', 'key' .. i, 'new') end"
    client.pipeline([("BGSAVE",), ("EVAL", "redis.call('DBSIZE') " + overwrite, 0)])
    await_save(client)
    assert data_files(server) == ["dump.rdb"]
    assert restart(server).connect()("MGET", *keys) == before


def test_a_huge_string_is_compressed_if_that_helps(server, client):
    text = b"".join(b"line %09d of a long report, much like the last\n" % i for i in range(400_000))
    noise = random.randbytes(3_000_000)
    values = [text, noise, text[:500_000] + noise]
    for key, value in enumerate(values):
        client("SET", key, value)
    assert client("SAVE") == "OK"
    assert (server.folder / "dump.rdb").stat().st_size < len(text) / 3 + 7_000_000
    assert restart(server).connect()("MGET", 0, 1, 2) == values


def test_bgsave_in_a_transaction_waits_for_its_end(server, client):
    steps = [("MULTI",), ("SET", "a", 1), ("BGSAVE",), ("SET", "b", 1), ("EXEC",)]
    assert client.pipeline(steps)[-1] == ["OK", "Background saving scheduled", "OK"]
    await_save(client)
    assert restart(server).connect()("DBSIZE") == 2


def test_snapshots_under_concurrent_upheaval_are_one_instant(start, server, client, tmp_path):
    """Whatever the writers do, the two databases hold balances that sum to 0, and one baton."""
    accounts, done = [f"account{i}" for i in range(2000)], threading.Event()
    batons = [f"baton{i}" for i in range(4)]
    client.pipeline([("MSET", *(w for key in accounts for w in (key, 0))), ("SET", batons[0], 1)])

    def step(rng):
        payer, payee = rng.sample(accounts, 2)
        filler = [f"filler{rng.randrange(50_000)}" for _ in range(20)]
        choices = [
            [("MULTI",), ("DECRBY", payer, 5), ("INCRBY", payee, 5), ("EXEC",)],
            [("RENAME", *rng.sample(batons, 2))],
            [("MOVE", rng.choice([payer, *batons]), 1)],
            [("SET", key, 0, "PX", rng.randrange(1, 50)) for key in filler],
            [("SWAPDB", 0, 1)],
            [("MULTI",), ("FLUSHALL",), ("SET", batons[0], 1), ("EXEC",)],
        ]
        return rng.choices(choices, [100, 30, 10, 30, 3, 0.1])[0]

    def write(seed):
        rng, own = random.Random(seed), server.connect()
        while not done.is_set():
            own.pipeline(command for _ in range(50) for command in step(rng))

    def save():
        try:
            for number in range(8):
                assert client("SAVE") == "OK"
                (tmp_path / str(number)).mkdir()
                shutil.copy(server.folder / "dump.rdb", tmp_path / str(number))
        finally:
            done.set()

    in_parallel(save, *(lambda seed=seed: write(seed) for seed in range(3)))
    reading = [("MGET", *accounts), ("EXISTS", *batons)]
    for number in range(8):
        copy = start(folder=tmp_path / str(number)).connect()
        first, held, _, second, also_held = copy.pipeline([*reading, ("SELECT", 1), *reading])
        assert sum(int(balance or 0) for balance in first + second) == 0
        assert held + also_held == 1


@pytest.mark.parametrize("error", [errno.ENOSPC, errno.EIO])
def test_each_disk_call_of_a_save_fails_in_turn(start, tmp_path, error):
    faults = DiskFaults(tmp_path)
    server = start(environment=faults.environment, save="9999 1")
    client, dump = server.connect(), server.folder / "dump.rdb"
    client("SET", "big", random.randbytes(700_000))
    for call in itertools.count(1):
        assert client.pipeline([("SAVE",), ("INCR", "n")]) == ["OK", call]
        last_good = dump.read_bytes()
        faults.fail_from(call, error)
        reply = client("SAVE")
        if not faults.has_struck():
            break
        assert "cannot save dump.rdb" in reply.text
        assert data_files(server) == ["dump.rdb"]
        renamed = dump.read_bytes() != last_good  # Only if the folder's sync is what failed.
        assert client.info("persistence")["rdb_last_bgsave_status"] == "err"
        assert client("INCR", "n").text.startswith("MISCONF")
        assert client("GET", "n") == b"%d" % call
        assert not renamed or start(folder=server.folder).connect()("GET", "n") == b"%d" % call
        faults.mend()
    faults.mend()
    assert reply == "OK" and call > 6


def test_failed_save_stops_a_shutdown_and_then_recovers_by_itself(start, tmp_path):
    faults = DiskFaults(tmp_path)
    server = start(environment=faults.environment, save="9999 1")
    client = server.connect()
    client("SET", "k", "v")
    faults.fail_from(1)
    assert client("SHUTDOWN") == Error("ERR Errors trying to SHUTDOWN. Check logs.")
    assert isinstance(client("SAVE"), Error)
    faults.mend()
    wait_until(lambda: client("SET", "j", "v") == "OK")
    assert restart(server).connect()("GET", "k") == b"v"


def test_kill_during_a_save_leaves_a_whole_file_and_no_litter(server, client):
    client.pipeline([("MSET", *range(40_000)), ("SAVE",), ("SET", "more", 1), ("BGSAVE",)])
    server.kill()
    (server.folder / "temp-dump.rdb").touch()
    assert server.start().connect()("DBSIZE") in (20_000, 20_001)
    assert data_files(server) == ["dump.rdb"]


def test_a_second_server_in_a_folder_is_warned_and_saves_a_whole_file(start, tmp_path):
    gate = SaverGate(tmp_path)
    first = start(save="9999 1", environment=gate.environment)
    second = start(folder=first.folder, save="9999 1")
    third = start(folder=first.folder, save="9999 1", dbfilename="b.rdb")
    warned = ["Another server in this folder" in one.log() for one in (first, second, third)]
    assert warned == [False, True, False]
    client = first.connect()
    dataset.fill(client)
    gate.close()
    client.send("SAVE")
    wait_until((first.folder / "temp-dump.rdb").exists)
    assert second.connect().pipeline([("SET", "second", 1), ("SAVE",)]) == ["OK", "OK"]
    gate.open()
    assert client.read() == "OK"
    assert dataset.contents(start(folder=first.folder)) == dataset.contents(first)


def test_a_cancelled_save_is_no_failure(start, tmp_path):
    gate = SaverGate(tmp_path)
    server = start(save="9999 1", environment=gate.environment)
    client = server.connect()
    assert "not in progress" in client("BGSAVE", "CANCEL").text
    gate.close()
    client.pipeline([("SET", "k", 1), ("BGSAVE",)])
    assert client("BGSAVE", "CANCEL") == "Background saving cancelled"
    gate.open()
    wait_until(lambda: not client.info()["rdb_bgsave_in_progress"])
    assert client.info()["rdb_last_bgsave_status"] == "ok"
    assert not list(server.folder.glob("*.rdb"))


def test_a_wrong_checksum_loads_only_with_rdbchecksum_off(server, client):
    client.pipeline([("SET", "k", "v"), ("SAVE",)])
    server.kill()
    dump = server.folder / "dump.rdb"
    dump.write_bytes(dump.read_bytes()[:-8] + b"12345678")
    assert "the checksum is wrong" in refusal(server)
    server.settings["rdbchecksum"] = "no"
    assert server.start().connect()("GET", "k") == b"v"


def test_damaged_files_stop_the_start_and_are_left_alone(server, client):
    dataset.fill(client)
    client("SAVE")
    server.kill()
    dump, rng = server.folder / "dump.rdb", random.Random(1)
    good = dump.read_bytes()
    for at in [0, 5, len(good) - 1, *rng.sample(range(9, len(good)), 8)]:
        for bad in (good[:at], good[:at] + bytes([good[at] ^ 0x40]) + good[at + 1 :]):
            dump.write_bytes(bad)
            assert "cannot load dump.rdb: " in refusal(server)
            assert dump.read_bytes() == bad


def test_too_few_databases_stop_the_start(server, client):
    client.pipeline([("SELECT", 9), ("SET", "far\naway", 1), ("SAVE",)])
    server.kill()
    server.settings["databases"] = 4
    assert 'the key "far\\naway" is in a database that this server lacks' in refusal(server)


def test_loaded_keys_are_counted_by_size(server, client):
    dataset.fill(client)
    expected = client.info("keysizes")
    assert expected and client("SAVE") == "OK"
    server.kill()
    assert server.start().connect().info("keysizes") == expected
