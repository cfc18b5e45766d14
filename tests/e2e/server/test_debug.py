"""DEBUG. tests/peers/test_drop_in.py compares its digests and samples with Redis's."""

import pytest

from support.dataset import contents, fill
from support.faults import SaverGate
from support.logs import crash_and_restart
from support.replication import follow, settle, syncs
from support.resp import Error
from support.server import wait_until


@pytest.fixture
def server(start):
    return start(enable_debug_command="local", appendonly="yes")


def test_it_is_off_unless_enabled(start):
    client = start().connect()
    assert client("DEBUG", "DIGEST").text.startswith("ERR DEBUG command not allowed")
    assert client("MODULE", "UNLOAD", "x").text.startswith("ERR MODULE command not allowed")


@pytest.mark.parametrize("words", [["JMAP"], ["OBJECT"], ["SLEEP", 0, 0]])
def test_what_it_cannot_do_is_refused(client, words):
    assert client("DEBUG", *words).text.endswith("Try DEBUG HELP.")


def test_object(client):
    client("SET", "k", "hello")
    assert " encoding:embstr serializedlength:6 lru:" in client("DEBUG", "OBJECT", "k")
    assert client("DEBUG", "OBJECT", "none") == Error("ERR no such key")


@pytest.mark.parametrize("way", ["RELOAD", "LOADAOF"])
def test_data_goes_through_its_files_and_replicas_do_not_notice(start, server, client, way):
    replica = follow(start(), server)
    settle(server, replica)
    fill(client)
    expected, digest = contents(server), client("DEBUG", "DIGEST")
    assert client.pipeline([("DEBUG", way), ("DEBUG", "DIGEST")] * 2) == ["OK", digest] * 2
    assert contents(server) == expected
    client("INCR", "after")
    settle(server, replica)
    assert (contents(replica), syncs(server)) == (contents(server), (1, 0))
    crash_and_restart(server)
    assert contents(server) == contents(replica)


def test_no_snapshot_is_cut_in_the_middle_of_loadaof(start, tmp_path):
    gate = SaverGate(tmp_path)
    master = start(enable_debug_command="yes", appendonly="yes", environment=gate.environment)
    client = master.connect()
    client("EVAL", "for i = 1, 50000 do redis.call('SET', i, i) end", 0)
    gate.close()
    client("BGSAVE")
    replica = follow(start(), master)
    wait_until(lambda: client.info()["connected_slaves"])
    client.send("DEBUG", "LOADAOF")
    gate.open()
    assert client.read() == "OK"
    settle(master, replica)
    assert replica.connect()("DBSIZE") == 50000


def test_loadaof_drops_what_was_not_logged(client):
    client.pipeline([("SET", "key:1", "mine"), ("DEBUG", "POPULATE", 3, "key", 9)])
    assert client("MGET", "key:1", "key:2") == [b"mine", b"value:2\0\0"]
    assert client.pipeline([("DEBUG", "LOADAOF"), ("KEYS", "*")]) == ["OK", [b"key:1"]]


def test_an_older_snapshot_reaches_the_log_and_replicas(start, server, client):
    replica = follow(start(), server)
    client.pipeline([("SET", "a", 1), ("SAVE",), ("MSET", "a", 2, "b", 2)])
    settle(server, replica)
    assert "exists already" in client("DEBUG", "RELOAD", "NOSAVE", "NOFLUSH").text
    assert client("DEBUG", "RELOAD", "NOSAVE", "NOFLUSH", "MERGE") == "OK"
    assert client("MGET", "a", "b") == [b"1", b"2"]
    assert client("DEBUG", "RELOAD", "NOSAVE") == "OK"
    settle(server, replica)
    assert replica.connect()("MGET", "a", "b") == [b"1", None]
    assert client("WAITAOF", 1, 0, 0)[0] == 1
    assert crash_and_restart(server)("MGET", "a", "b") == [b"1", None]


def test_expiry_can_be_stopped(client):
    client.pipeline([("DEBUG", "SET-ACTIVE-EXPIRE", 0), ("SET", "k", 1, "PX", 1)])
    client("SET", "other", 1, "PX", 1)
    assert client("DEBUG", "SLEEP", 0.3) == "OK"
    assert client.pipeline([("DBSIZE",), ("GET", "other")]) == [2, None]
    client("DEBUG", "SET-ALLOW-ACCESS-EXPIRED", 1)
    assert client("GET", "k") == b"1"
    client.pipeline([("DEBUG", "SET-ALLOW-ACCESS-EXPIRED", 0), ("DEBUG", "SET-ACTIVE-EXPIRE", 1)])
    wait_until(lambda: client("DBSIZE") == 0)


def test_sleep_holds_even_ping(server, client):
    other = server.connect()
    other.socket.settimeout(0.2)
    client.send("DEBUG", "SLEEP", 600)
    with pytest.raises(TimeoutError):
        wait_until(lambda: other("PING") != "PONG")
    server.kill()


def test_a_new_id_forces_a_full_sync(start, server, client):
    replica = follow(start(), server)
    settle(server, replica)
    client.pipeline([("DEBUG", "CHANGE-REPL-ID"), ("CLIENT", "KILL", "TYPE", "replica")])
    settle(server, replica)
    assert syncs(server) == (2, 0)
    client.pipeline([("DEBUG", "REPLICATE", "SET", "only there", 1), ("DEBUG", "LOG", "a\nb")])
    settle(server, replica)
    assert (client("DBSIZE"), replica.connect()("DBSIZE")) == (0, 1)
    assert "DEBUG LOG: a\\" in server.log()


@pytest.mark.parametrize(
    "setup",
    ["DEBUG SET-ALLOW-ACCESS-EXPIRED 1", "CONFIG SET import-mode yes, CLIENT IMPORT-SOURCE ON"],
)
def test_a_client_that_sees_expired_keys_is_not_taken_for_a_master(start, setup):
    client = start(enable_debug_command="yes").connect()
    assert set(client.pipeline(command.split() for command in setup.split(", "))) == {"OK"}
    ids = [client("XADD", "s", "IDMP", "producer", iid, "*", "a", 1) for iid in (1, 2, 1)]
    assert [entry[0] for entry in client("XRANGE", "s", "-", "+")] == ids[:2]
    assert ids[2] == ids[0]
