"""Slots that move whole, under load, and with either end stopped or killed at each step."""

import itertools
import random
import time

import pytest

from generators import families
from generators.grammar import generate
from support.cluster import Router, finished, slot_of, task_status
from support.dataset import contents
from support.races import Pause, checked_settings
from support.replication import Link, settle
from support.resp import Error
from support.server import in_parallel, wait_until

SLOT = slot_of("b")
KEYS = [f"{{b}}{i}" for i in range(3000)]
FILLER = "x" * 200
LIBRARY = "#!lua name=l\nredis.register_function('f', function() return 1 end)"


@pytest.fixture
def form(new_cluster, points):
    """Two masters that can be stopped at a step. The first has KEYS, and one key that stays."""

    def make(replicas=0, **settings):
        settings |= checked_settings(points) | {"enable_debug_command": "yes"}
        cluster = new_cluster(threads=2, **settings).form(2, replicas)
        cluster.masters[0].client.pipeline(["SET", key, FILLER] for key in [*KEYS, "c"])
        return cluster

    return make


def begin(target):
    task = target("CLUSTER", "MIGRATION", "IMPORT", SLOT, SLOT)
    assert isinstance(task, bytes), task
    return task


def moved_to(node):
    return Error(f"MOVED {SLOT} {node.address}")


def kept(node):
    """With those that it hides."""
    return int(node.client.info("keyspace").get("db0", "keys=0,").split(",")[0].split("=")[1])


def await_quiet(cluster):
    field = "cluster_slot_migration_active_tasks"
    wait_until(lambda: not any(node.info()[field] for node in cluster.masters))
    cluster.settle()


def test_every_type_in_every_database_arrives_as_it_is_written_to(new_cluster):
    """The same commands go to a lone node, which says what the cluster should end up with."""
    cluster = new_cluster(cluster_databases=2, enable_debug_command="yes", appendonly="yes")
    first = cluster.add_master(0, 16383)
    second = cluster.add_master()
    replica = cluster.add_replica(second, appendonly="no")
    model = cluster.lone_node(cluster_claim_all_slots="yes")
    big = [["SELECT", 1], ["RPUSH", "big", *range(20000)], ["SET", "long", "x" * 1_000_000]]
    big += [["SET", "late", 1, "PXAT", 2**42], ["SELECT", 0], ["FUNCTION", "LOAD", LIBRARY]]
    first.client.pipeline(big), model.client.pipeline(big)
    chosen = [families()[name] for name in ["lists", "zsets", "bitmaps", "hyperloglogs", "geo"]]
    timed = ("EXPIRE", "TTL", "BL", "BR", "BZ", "FLUSH", "SELECT")
    moves = []

    def write():
        rng = random.Random(1)
        with Router(first.port) as client:
            while len(moves) < 5:
                for words, _ in generate(chosen, rng, 100):
                    if not any(part in str(words[0]).upper() for part in timed):
                        client(*words), model(*words)

    def move():
        try:
            for target in [second, first, second, first, second]:
                moves.append(cluster.move(target, 0, 16383)["state"])
        finally:
            moves.extend([b"completed"] * 5)

    in_parallel(write, move)
    assert {*moves} == {b"completed"}
    # Their digests may differ: a sorted set that is packed on arrival stores -0 as 0, as in Redis.
    assert contents(second.server) == contents(model.server)
    digest = second("DEBUG", "DIGEST")
    settle(second.server, replica.server)
    assert replica("DEBUG", "DIGEST") == digest
    assert second("FCALL", "f", 0) == 1
    await_quiet(cluster)
    first.restart(), second.restart()
    assert (first.client.info("keyspace"), second("DEBUG", "DIGEST")) == ({}, digest)


def test_rows_of_strings_arrive_with_their_deadlines(form, points):
    """The target stores these itself, a slot's row at a time, and runs whatever lies between."""
    cluster = form(cluster_databases=2, appendonly="yes")
    source, target = cluster.masters
    replica = cluster.add_replica(target, appendonly="no")
    keys = [f"{{{tag}}}{i}" for i in range(1000) for tag in "bcf"]
    source("SELECT", 1)
    source.client.pipeline(["SET", key, FILLER * 8, "PXAT", 2**42] for key in keys)
    source.client.pipeline(["RPUSH", key + "list", 1] for key in keys[::7])
    with Pause(points / "export.streaming") as pause:
        task = target("CLUSTER", "MIGRATION", "IMPORT", 0, 8191)
        pause.reached()
        options = itertools.cycle([[], [], ["KEEPTTL"], ["PXAT", 2**41], ["EX", 10**6]])
        source.client.pipeline(["SET", key, key, *next(options)] for key in keys[:1000])
        source.client.pipeline(["SET", key + "list", 2] for key in keys[::14])
        expected = contents(source.server)
    assert finished(target, task)["state"] == b"completed"
    assert contents(target.server) == expected
    digest = target("DEBUG", "DIGEST")
    settle(target.server, replica.server)
    assert replica("DEBUG", "DIGEST") == digest
    replica.server.kill()  # Or the target would yield to it.
    target.restart()
    assert target("DEBUG", "DIGEST") == digest


@pytest.mark.parametrize("step", ["copying", "streaming"])
def test_the_source_serves_and_the_target_shows_nothing_meanwhile(form, points, step):
    cluster = form(notify_keyspace_events="EA")
    source, target = cluster.masters
    listener = target.server.connect()
    listener("PSUBSCRIBE", "*")
    with Pause(points / f"export.{step}") as pause:
        task = begin(target)
        pause.reached()
        wait_until(lambda: kept(target))
        assert source.info()["cluster_slot_migration_keys_total"] == len(KEYS)
        assert source.info()["cluster_slot_migration_keys_sent"] > 0
        assert target("GET", KEYS[0]) == moved_to(source)
        shown = [["DBSIZE"], ["KEYS", "*"], ["RANDOMKEY"], ["SCAN", 0]]
        shown += [["CLUSTER", "COUNTKEYSINSLOT", SLOT]]
        assert target.client.pipeline(shown) == [0, [], None, [b"0", []], 0]
        source.client.pipeline(["APPEND", key, "y"] for key in KEYS)
        source.client.pipeline([["DEL", KEYS[0]], ["RENAME", KEYS[1], "b"], ["SET", "c", 2]])
        source("EVAL", "redis.call('INCR', '{b}n') redis.call('INCR', 'c')", 0)
        source.client.pipeline(
            ["SET", "{b}large", "x" * 1_000_000] for _ in range(12)
        )  # It spills.
    assert finished(target, task)["state"] == finished(source, task)["state"] == b"completed"
    appended = (FILLER + "y").encode()
    assert target("MGET", *KEYS, "b", "{b}n") == [None, None, *[appended] * (len(KEYS) - 1), b"1"]
    assert (target("DBSIZE"), source("KEYS", "*")) == (len(KEYS) + 1, [b"c"])
    target("PUBLISH", "first", "")
    assert listener.read()[2] == b"first"


def test_only_the_slots_clients_wait_for_the_handover(form, points):
    source, target = form().masters
    reader, writer = source.server.connect(), source.server.connect()
    with Pause(points / "export.held") as pause:
        task = begin(target)
        pause.reached()
        reader.send("GET", "b"), writer.send("INCR", "b")
        wait_until(lambda: source.client.info()["blocked_clients"] == 2)
        assert source("SET", "c", 1) == "OK"
        assert task_status(source, task)["state"] == b"handoff"
    assert reader.read() == writer.read() == moved_to(target)
    assert target("GET", "b") is None


def test_a_key_that_expires_on_the_way_is_the_sources_to_judge(form, points):
    source, target = form().masters
    source("DEBUG", "SET-ALLOW-ACCESS-EXPIRED", 1)
    source("SET", "b", 1, "PX", 1)
    with Pause(points / "export.streaming") as pause:
        task = begin(target)
        pause.reached()
        target("SET", "a", 1, "PX", 1)
        wait_until(lambda: target.client.info()["expired_keys"])
        assert source("PERSIST", "b") == 1
    finished(target, task)
    assert target("GET", "b") == b"1"


def test_a_source_may_call_while_its_target_is_installing_the_map(form, points):
    source, target = form().masters
    with Pause(points / f"view.{target.id}") as pause:
        source("CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", SLOT, SLOT, "NODE", target.id)
        pause.reached()
        time.sleep(0.2)  # Only so that the call comes first.
    wait_until(lambda: source.info()["cluster_slot_migration_active_tasks"] == 0)
    assert kept(target) == len(KEYS)


STEPS = ["export.copying", "import.applied", "export.streaming", "export.held"]
STEPS += ["import.sealed", "import.committed"]


@pytest.mark.parametrize("victims", [[0], [1], [0, 1]], ids=["source", "target", "both"])
@pytest.mark.parametrize("step", STEPS)
def test_a_crash_at_any_step_loses_and_doubles_nothing(form, points, step, victims):
    cluster = form(appendonly="yes")
    source, target = cluster.masters
    with Pause(points / step) as pause:
        begin(target)
        pause.reached()
        for victim in victims:
            cluster.masters[victim].server.kill()
        for victim in victims:
            cluster.masters[victim].restart()
    await_quiet(cluster)
    with Router(source.port) as client:
        wait_until(lambda: client("EXISTS", *KEYS) == len(KEYS))
        assert client("MGET", *KEYS) == [FILLER.encode()] * len(KEYS)
        assert client.port == target.port or step != "import.committed"
    assert kept(source) + kept(target) == len(KEYS) + 1
    if client.port == source.port:
        assert finished(target, begin(target))["state"] == b"completed"


@pytest.mark.parametrize("step", ["import.sealed", "import.committed"])
def test_a_source_that_restarts_without_etcd_does_not_guess(form, points, etcd, step):
    cluster = form(appendonly="yes")
    source, target = cluster.masters
    with Pause(points / step) as pause:
        begin(target)
        pause.reached()
        source.server.kill(), etcd.stop(), source.restart()
        assert source("GET", KEYS[0]).text.startswith(("CLUSTERDOWN", "MOVED"))
        assert source("GET", "c") == FILLER.encode()
    etcd.start()
    await_quiet(cluster)
    with Router(source.port) as client:
        wait_until(lambda: client("EXISTS", *KEYS) == len(KEYS))
        assert client.port == target.port or step != "import.committed"
    # A node deletes nothing until etcd has confirmed its map.
    wait_until(lambda: kept(source) + kept(target) == len(KEYS) + 1)


@pytest.mark.parametrize("step", ["export.streaming", "import.sealed"])
def test_the_source_goes_on_serving_if_etcd_stops(form, points, etcd, step):
    cluster = form()
    source, target = cluster.masters
    with Pause(points / step) as pause:
        task = begin(target)
        pause.reached()
        etcd.stop()
        wait_until(lambda: target.info()["cluster_etcd_status"] == "down")
    assert source("INCR", "b") == 1
    etcd.start()
    state = finished(target, task)["state"]
    assert state == (b"completed" if step == "export.streaming" else b"failed")
    await_quiet(cluster)
    with Router(source.port) as client:
        assert client("INCR", "b") == 2


def test_a_commit_whose_answer_is_lost_is_not_taken_for_a_refusal(form, points, etcd):
    cluster = form()
    source, target = cluster.masters
    with Link(etcd) as near, Link(etcd) as far:
        for node, link in zip(cluster.masters, (near, far), strict=True):
            node("SAVE")
            node.server.settings["cluster_etcd"] = f"http://127.0.0.1:{link.port}"
            node.restart()
        assert cluster.move(target, 0, 0)["state"] == b"completed"  # It now keeps a connection.
        with Pause(points / "import.sealed") as pause:
            task = begin(target)
            pause.reached()
            near.cut()
            far.is_silent = True
        wait_until(lambda: f"/cinnabar/migrations/{task.decode()}" not in etcd.records())
        far.is_silent = False
        far.cut(), far.mend()
        assert source("INCR", "b").text.startswith("CLUSTERDOWN")
        near.mend()
        wait_until(lambda: source("INCR", "b") == moved_to(target))


def test_an_import_that_ends_while_it_awaits_the_token_lets_it_go(form, points):
    source, target = form().masters
    source("FUNCTION", "LOAD", LIBRARY)  # The target needs the token for that.
    with Pause(points / "import.ready") as ready, Pause(points / "locked.exec") as locked:
        task = begin(target)
        ready.reached()
        words = [["MULTI"], ["CLUSTER", "MIGRATION", "CANCEL", "ALL"], ["DEBUG", "SLEEP", 0.2]]
        target.client.send_all([*words, ["EXEC"]])
        locked.reached()
        ready.resume()
        wait_until(lambda: source.info()["cluster_slot_migration_keys_sent"])
    assert [target.client.read() for _ in range(4)][-1] == [1, "OK"]
    assert finished(target, task)["state"] == b"canceled"
    assert finished(target, begin(target))["state"] == b"completed"


def test_a_target_waits_for_a_replica_whose_link_is_down(form):
    cluster = form(replicas=2, repl_timeout=1, repl_ping_replica_period=1)
    (source, target), replica = cluster.masters, cluster.replicas[1]
    wait_until(lambda: len(target("CLUSTER", "SLOTS")[1]) == 4)
    source("CONFIG", "SET", "repl-timeout", 60)  # So that the target is first to give up.
    replica("CONFIG", "SET", "masterauth", "wrong")
    replica("CLIENT", "KILL", "TYPE", "master")
    assert b"not keeping up" in finished(target, begin(target))["last_error"]
    assert source("EXISTS", *KEYS) == len(KEYS)


def test_all_of_a_nodes_moves_can_be_given_up_at_once(form, points):
    cluster = form(replicas=1)
    target, replica = cluster.masters[1], cluster.replicas[0]
    with Pause(points / "export.copying") as pause:
        begin(target)
        pause.reached()
        replies = [target("CLUSTER", "MIGRATION", "IMPORT", slot, slot) for slot in range(32)]
        assert replies[-1] == Error("ERR a node can be in at most 32 migrations at once")
        assert replica("CLUSTER", "FAILOVER", "FORCE") == "OK"
    assert finished(target, replies[0])["state"] == b"failed"


def test_a_target_that_stalls_at_the_end_is_given_up(form, points):
    source, target = form(cluster_slot_migration_write_pause_timeout=200).masters
    with Pause(points / "import.sealed") as pause:
        task = begin(target)
        pause.reached()
        assert source("INCR", "b") == 1
    assert b"does not answer" in finished(target, task)["last_error"]
    assert (kept(target), target("GET", "b")) == (0, moved_to(source))


@pytest.mark.parametrize("step", ["export.copying", "export.held", "import.sealed"])
@pytest.mark.parametrize("canceller", [0, 1], ids=["source", "target"])
def test_cancelling(form, points, step, canceller):
    cluster = form(replicas=2)
    source, target = cluster.masters
    with Pause(points / step) as pause:
        task = begin(target)
        pause.reached()
        assert cluster.masters[canceller]("CLUSTER", "MIGRATION", "CANCEL", "ID", task) == 1
    assert finished(source, task)["state"] == finished(target, task)["state"] == b"canceled"
    assert source("EXISTS", *KEYS) == len(KEYS)
    settle(target.server, cluster.replicas[1].server)
    assert kept(target) == kept(cluster.replicas[1]) == 0
    assert target("CLUSTER", "MIGRATION", "CANCEL", "ALL") == 0


@pytest.mark.parametrize("flusher", [0, 1], ids=["source", "target"])
def test_a_flush_ends_it(form, points, flusher):
    cluster = form()
    source, target = cluster.masters
    with Pause(points / "export.streaming") as pause:
        task = begin(target)
        pause.reached()
        assert "atomic migration" in source("CLUSTER", "SETSLOT", SLOT, "STABLE").text
        assert "overlapping" in target("CLUSTER", "MIGRATION", "IMPORT", 0, SLOT).text
        cluster.masters[flusher]("FLUSHALL")
    assert b"flushed" in finished(target, task)["last_error"]
    assert (kept(target), kept(source)) == (0, flusher * (len(KEYS) + 1))


def test_a_slot_that_is_half_moved_by_hand_is_left_alone(form):
    source, target = form().masters
    source("CLUSTER", "SETSLOT", SLOT, "MIGRATING", target.id)
    assert b"classic migration" in finished(target, begin(target))["last_error"]
    target("CLUSTER", "SETSLOT", SLOT, "IMPORTING", source.id)
    source("MIGRATE", "127.0.0.1", target.port, KEYS[0], 0, 5000)
    source("CLUSTER", "SETSLOT", SLOT, "STABLE")
    source("CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", SLOT, SLOT, "NODE", target.id)
    wait_until(lambda: source.info()["cluster_slot_migration_active_tasks"] == 0)
    assert (kept(source), kept(target)) == (len(KEYS), 1)


def test_a_target_without_room_refuses(form):
    source, target = form().masters
    target("CONFIG", "SET", "maxmemory", target.client.info()["used_memory"] + 100_000)
    assert b"maxmemory" in finished(target, begin(target))["last_error"]
    assert (kept(target), source("EXISTS", *KEYS)) == (0, len(KEYS))


def test_the_targets_replica_has_it_all_before_the_handover(form, points):
    cluster = form(replicas=2)
    target, replica = cluster.masters[1], cluster.replicas[1]
    with Pause(points / "import.committed") as pause:
        begin(target)
        pause.reached()
        target.server.kill()
    assert replica("CLUSTER", "FAILOVER", "FORCE") == "OK"
    assert replica("EXISTS", *KEYS) == replica("DBSIZE") == len(KEYS)


def test_a_save_and_a_move_take_turns(form, points):
    source, target = form().masters
    with Pause(points / "export.copying") as pause:
        task = begin(target)
        pause.reached()
        source("BGSAVE")
        source.client.pipeline(["APPEND", key, "y"] for key in [*KEYS, "c"])
    finished(target, task)
    wait_until(lambda: not source.client.info()["rdb_bgsave_in_progress"])
    wait_until(lambda: (source.server.folder / "dump.rdb").exists())
    source.restart()
    assert (kept(source), source("STRLEN", "c")) == (1, len(FILLER) + 1)


def test_valkeys_words(new_cluster):
    cluster = new_cluster().form(3)
    source, first, second = cluster.masters
    source("SET", "b", 1)
    words = [
        "SLOTSRANGE",
        0,
        1,
        SLOT,
        SLOT,
        "NODE",
        first.id,
        "SLOTSRANGE",
        5,
        9,
        "NODE",
        second.id,
    ]
    assert source("CLUSTER", "MIGRATESLOTS", *words) == "OK"
    await_quiet(cluster)
    reports = source.server.connect(3)("CLUSTER", "GETSLOTMIGRATIONS")
    assert sorted((r[b"slot_ranges"], r[b"operation"], r[b"state"]) for r in reports) == [
        (b"0-1 %d-%d" % (SLOT, SLOT), b"EXPORT", b"success"),
        (b"5-9", b"EXPORT", b"success"),
    ]
    assert first("GET", "b") == b"1"
    assert source("CLUSTER", "CANCELSLOTMIGRATIONS") == Error("ERR No migrations ongoing")
    assert source("CLUSTER", "MIGRATESLOTS", *words) == Error(
        "ERR Slots are not served by this node."
    )
