"""Automatic failover in a cluster: who takes over, and that the old master is fenced."""

import contextlib
import itertools
import select
import time

import pytest

from support.cluster import Cluster, Router, finished, slot_of
from support.links import DEAF, ETCD, PEERS, REFUSED, Network
from support.races import Pause, checked_settings
from support.replication import settle
from support.resp import Error
from support.server import frozen, wait_until

TIMEOUT_MS = 600
LOSSLESS = {"cluster_lossless": "yes"}
PATIENT = {"cluster_node_timeout": 60_000}  # Only a refused connection then starts a failover.


def facts(node):
    with node.server.connect() as client:
        return client.info("replication")


def is_master(node):
    return facts(node)["role"] == "master"


def all_eligible(*replicas):
    wait_until(lambda: all(facts(replica).get("failover_eligible") for replica in replicas))


def ask(node, *words):
    """On a connection of its own. None if that is closed instead."""
    with node.server.connect() as client, contextlib.suppress(OSError, EOFError):
        return client(*words)
    return None


def write_everywhere(master, replicas, key="k"):
    assert master.client.pipeline([["SET", key, 1], ["WAIT", replicas, 0]]) == ["OK", replicas]


def outlast_the_timeout():
    time.sleep(2 * TIMEOUT_MS / 1000)


@pytest.fixture
def network(etcd):
    with Network(etcd) as links:
        yield links


@pytest.fixture
def shard(request, start, etcd):
    """Makes a master with every slot, and its eligible replicas."""

    def make(replicas=1, **settings):
        has_links = "network" in request.fixturenames
        starter = request.getfixturevalue("network").starter(start) if has_links else start
        usual = {"cluster_etcd": etcd.url, "cluster_node_timeout": TIMEOUT_MS}
        cluster = Cluster(starter, **(usual | settings)).form(1, replicas)
        all_eligible(*cluster.replicas)
        return cluster.nodes

    return make


# Taking over


def test_a_dead_master_is_replaced_long_before_the_timeout_and_rejoins(shard):
    master, *replicas = shard(2, cluster_node_timeout=10**7)
    write_everywhere(master, 2)
    master.server.kill()
    (heir,) = wait_until(lambda: [replica for replica in replicas if is_master(replica)])
    assert heir("INCR", "k") == 2
    master.restart()
    all_eligible(*({master, *replicas} - {heir}))
    assert master("GET", "k") == Error(f"MOVED {slot_of('k')} {heir.address}")
    assert (facts(heir)["failovers_total"], facts(heir)["failovers_won"]) == (1, 1)


def test_the_replica_with_more_data_goes_first(shard):
    master, *replicas = shard(2, **PATIENT)
    behind, ahead = sorted(replicas, key=lambda node: node.id)  # A tie would go the other way.
    behind("CONFIG", "SET", "masterauth", "wrong")
    behind("CLIENT", "KILL", "TYPE", "master")
    write_everywhere(master, 1)
    master.server.kill()
    wait_until(lambda: is_master(ahead) or is_master(behind))
    assert ahead("GET", "k") == b"1"


def test_a_replica_that_is_not_to_take_over_waits_to_be_told(shard):
    master, replica = shard(cluster_replica_no_failover="yes", **LOSSLESS)
    assert "nofailover" in master.lines()[replica.id][2]
    master("SET", "k", 1)
    master.server.kill()
    outlast_the_timeout()
    assert not is_master(replica)
    assert replica("CLUSTER", "FAILOVER", "FORCE") == "OK"
    assert replica("INCR", "k") == 2


def test_a_dropped_replica_takes_over_only_if_the_loss_is_accepted(shard):
    master, replica = shard(cluster_node_timeout=TIMEOUT_MS * 2, **LOSSLESS)
    with frozen(replica.server.process):
        assert master("SET", "k", 1) == "OK"
        assert facts(master)["failover_eligible_replicas"] == 0
        master.server.kill()
    assert "may lack acknowledged writes" in replica("CLUSTER", "FAILOVER", "FORCE").text
    assert not is_master(replica)
    assert replica("CLUSTER", "FAILOVER", "TAKEOVER") == "OK"
    assert replica("SET", "k", 2) == "OK"


def test_a_dropped_replica_is_a_last_resort_only_if_any_age_will_do(shard):
    master, replica = shard()
    write_everywhere(master, 1)
    with frozen(replica.server.process):
        wait_until(lambda: facts(master)["failover_eligible_replicas"] == 0)
        master.server.kill()
    wait_until(lambda: "TAKEOVER makes it take over all the same" in replica.server.log())
    assert not is_master(replica)
    replica("CONFIG", "SET", "cluster-replica-validity-factor", 0)
    wait_until(lambda: ask(replica, "GET", "k") == b"1")


def test_a_replica_that_has_restarted_empty_does_not_take_over(shard):
    master, replica = shard(appendonly="yes")
    replica.server.settings["appendonly"] = "no"
    write_everywhere(master, 1)
    with frozen(master.server.process):
        replica.restart()
        time.sleep(1.25)  # It supposes that it has just given a promise.
        outlast_the_timeout()
        assert not is_master(replica)
    wait_until(lambda: ask(master, "GET", "k") == b"1")


def test_a_spare_replica_moves_to_a_master_that_has_lost_its_own(new_cluster):
    cluster = new_cluster(cluster_node_timeout=TIMEOUT_MS * 2).form(2, replicas=3)
    rich, orphan = cluster.masters
    spare, lost, other_spare = cluster.replicas
    all_eligible(*cluster.replicas)
    lost.server.kill()
    wait_until(lambda: len(rich("CLUSTER", "REPLICAS", orphan.id)) == 2)
    assert {rich.layout()[node.id][0] for node in (spare, other_spare)} == {rich.id, orphan.id}


# Fencing


@pytest.mark.parametrize("command", [["INCR", "k"], ["GET", "k"]])
def test_a_master_that_wakes_from_a_freeze_answers_nothing(shard, points, command):
    """One command has run before the freeze, and another arrives during it."""
    master, replica = shard(**checked_settings(points))
    write_everywhere(master, 1)
    early, late = master.server.connect(), master.server.connect()
    with Pause(points / f"ran.{command[0].lower()}") as pause:
        early.send(*command)
        pause.reached()
        with frozen(master.server.process):
            pause.resume()
            late.send(*command)
            wait_until(lambda: ask(replica, "SET", "k", 5) == "OK")
    assert early.is_closed()
    with contextlib.suppress(OSError, EOFError):
        assert isinstance(late.read(), Error)
    all_eligible(master)


def test_a_frozen_master_asks_etcd_even_if_no_replica_was_eligible(shard):
    master, replica = shard()
    with frozen(replica.server.process):
        wait_until(lambda: facts(master)["failover_eligible_replicas"] == 0)
        freeze = contextlib.ExitStack()
        freeze.enter_context(frozen(master.server.process))
    with freeze:
        master.client.send("SET", "k", 1)
        assert replica("CLUSTER", "FAILOVER", "FORCE") == "OK"
        assert replica("SET", "k", 2) == "OK"
    with contextlib.suppress(OSError, EOFError):
        assert isinstance(master.client.read(), Error)


def test_a_master_that_is_cut_off_stops_before_its_replica_starts(shard, network):
    master, replica = shard()
    with network.cut(master, PEERS, ETCD):
        wait_until(lambda: ask(replica, "SET", "k", 1) == "OK")
        assert ask(master, "SET", "k", 2) != "OK"
        wait_until(lambda: str(ask(master, "GET", "k")).count("CLUSTERDOWN"))
        assert ask(master, "PING") == "PONG"
        assert b"cluster_state:fail" in ask(master, "CLUSTER", "INFO")
    all_eligible(master)


def test_a_fenced_master_does_not_say_that_a_wait_was_in_vain(shard, network):
    master, _ = shard(cluster_node_timeout=1000)
    master.client.send("BLPOP", "list", 1.2)
    wait_until(lambda: ask(master, "INFO").count(b"blocked_clients:1"))
    with network.cut(master, PEERS, ETCD):
        assert master.client.is_closed()


def test_force_fences_a_master_that_is_well_but_has_lost_etcd(shard, network):
    master, replica = shard()
    with network.cut(master, ETCD):
        assert replica("CLUSTER", "FAILOVER", "FORCE") == "OK"
        assert ask(master, "SET", "k", 1) != "OK"
        assert replica("SET", "k", 2) == "OK"


def test_a_bid_in_doubt_keeps_the_master_fenced_even_across_a_restart(shard, network, points):
    master, replica = shard(**checked_settings(points))
    network.cut(master, ETCD)
    with Pause(points / "bid.edited") as pause:
        replica.client.send("CLUSTER", "FAILOVER", "FORCE")
        pause.reached()
        network.cut(replica, ETCD, how=DEAF)
    network.cut(replica, ETCD, how=REFUSED)
    replica.restart()
    outlast_the_timeout()
    assert ask(master, "SET", "k", 1) != "OK"


def test_a_master_that_cannot_drop_a_dead_replica_is_replaced_by_one_that_can(shard, network):
    master, dead, heir = shard(2)
    with network.cut(master, ETCD, how=REFUSED):
        dead.server.kill()
        wait_until(lambda: ask(heir, "SET", "k", 1) == "OK")


# Without etcd


def test_clients_do_not_notice_that_etcd_has_stopped(shard, etcd):
    master, replica = shard(**PATIENT, **LOSSLESS)
    etcd.stop()
    wait_until(lambda: master.info()["cluster_etcd_status"] == "down")
    end = time.monotonic() + 1.5  # Longer than any promise.
    for count in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(1)):
        assert master("INCR", "k") == count


def test_a_shard_that_loses_etcd_and_a_replica_is_down_until_either_returns(shard, etcd):
    master, replica = shard()
    etcd.stop()
    for bring_back in replica.restart, etcd.start:
        replica.server.kill()
        wait_until(lambda: str(ask(master, "INCR", "k")).count("CLUSTERDOWN"))
        bring_back()
        wait_until(lambda: isinstance(ask(master, "INCR", "k"), int))


# What is a failure


def test_hung_workers_are_a_failure(shard):
    master, replica = shard(enable_debug_command="yes")
    master.client.send("DEBUG", "SLEEP", 2.5)
    wait_until(lambda: is_master(replica))
    all_eligible(master)


@pytest.mark.parametrize("threads", [1, 4])
def test_a_long_script_is_no_failure(shard, threads):
    master, replica = shard(threads=threads, cluster_node_timeout=1000, **LOSSLESS)
    script = """local function now() local t = redis.call('TIME') return t[1] + t[2] / 1e6 end
                local stop = now() + 1.8
                while now() < stop do end
                return redis.call('INCR', KEYS[1])"""
    master.client.send("EVALSHA", master("SCRIPT", "LOAD", script), 1, "k")
    time.sleep(0.1)
    assert ask(master, "KEYS", "nothing") == []  # Its worker waits for the script.
    assert master.client.read() == 1
    assert facts(replica)["failovers_total"] == 0


def test_a_slow_disk_is_no_failure(shard, points):
    master, replica = shard(
        cluster_node_timeout=1000, appendfsync="always", **checked_settings(points)
    )
    master("CONFIG", "SET", "appendonly", "yes")
    wait_until(lambda: not master.client.info("persistence")["aof_rewrite_in_progress"])
    with Pause(points / "log.sync") as pause:
        master.client.send("SET", "k", 1)
        pause.reached()
        time.sleep(1.8)
    assert master.client.read() == "OK"
    assert facts(replica)["failovers_total"] == 0


# Coming back


@pytest.mark.parametrize("has_old_snapshot", [False, True])
def test_a_master_that_restarts_with_less_yields(shard, has_old_snapshot):
    master, replica = shard(**PATIENT)
    if has_old_snapshot:
        master.client.pipeline([["SET", "old", 1], ["SAVE"]])
    write_everywhere(master, 1)
    master.restart()
    with Router(master.port) as client:
        wait_until(lambda: client("GET", "k") == b"1")
    assert is_master(replica)


def test_an_empty_master_waits_for_a_replica_that_has_only_its_files(shard):
    """It also starts an empty log, which counts for nothing at its next start."""
    master, replica = shard(save="3600 1")
    write_everywhere(master, 1)
    replica.server.stop()
    wait_until(lambda: facts(master)["failover_eligible_replicas"] == 0)
    master.server.settings["appendonly"] = "yes"
    for _ in range(2):
        master.restart()
        assert master("GET", "k").text.startswith("CLUSTERDOWN")
    replica.restart()
    wait_until(lambda: ask(replica, "GET", "k") == b"1")
    all_eligible(master)


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_master_that_saved_no_keys_does_not_yield_to_older_ones(shard, ending):
    master, replica = shard(save="3600 1", **LOSSLESS)
    master("RPUSH", "jobs", "once")
    replica.server.stop()
    assert master.client.pipeline([["LPOP", "jobs"], ["SAVE"]]) == [b"once", "OK"]
    getattr(master.server, ending)()
    replica.restart()
    master.restart()
    wait_until(lambda: ask(master, "LLEN", "jobs") == 0)


def test_a_lossless_master_that_exited_cleanly_waits_for_nobody(shard):
    master, replica = shard(save="3600 1", **LOSSLESS)
    master("SET", "k", 1)
    replica.server.kill()
    master.server.stop()
    master.restart()
    wait_until(lambda: ask(master, "INCR", "k") == 2)
    master.restart()
    assert master("GET", "k").text.startswith("CLUSTERDOWN")


def test_an_empty_master_wipes_no_replica_unless_told_to_go_on(shard, start, etcd):
    master, replica = shard(cluster_replica_no_failover="yes")
    write_everywhere(master, 1)
    master.restart()
    wait_until(lambda: "has data that it lacks" in master.server.log())
    other = Cluster(start, cluster_etcd=etcd.url).lone_node()
    assert other.meet(master) == "OK"
    task = other("CLUSTER", "MIGRATION", "IMPORT", slot_of("k"), slot_of("k"))
    assert b"restarted" in finished(other, task)["last_error"]
    assert "hold keys" in master("CLUSTER", "SETSLOT", slot_of("k"), "NODE", other.id).text
    assert replica("DBSIZE") == 1
    assert master("CLUSTER", "FAILOVER", "TAKEOVER") == "OK"
    wait_until(lambda: replica("DBSIZE") == 0)


def test_a_master_that_was_shut_down_with_everything_resumes(shard):
    master, replica = shard(cluster_replica_no_failover="yes", save="3600 1", **PATIENT)
    write_everywhere(master, 1)
    master.server.stop()
    master.restart()
    assert master("INCR", "k") == 2
    wait_until(lambda: master.client.info("stats")["sync_partial_ok"] == 1)


def test_a_master_that_was_shut_down_resumes_although_a_replica_would_take_over(shard):
    """Its log has no offset, so the replica seems to be ahead."""
    master, replica = shard(appendonly="yes", shutdown_timeout=0, **PATIENT)
    write_everywhere(master, 1)
    with frozen(replica.server.process):  # Or it would see the port refuse connections.
        master.server.stop()
        master.restart()
    assert master("INCR", "k") == 2
    settle(master.server, replica.server)
    assert replica("DBSIZE") == 1
    assert is_master(master)


# Lossless


@contextlib.contextmanager
def stalled(replica):
    """It gives promises, and applies nothing."""
    replica("CLIENT", "PAUSE", 600_000, "WRITE")
    yield
    replica("CLIENT", "UNPAUSE")


def has_reply(client):
    return bool(select.select([client.socket], [], [], 0.05)[0])


def test_replies_that_tell_of_a_write_wait_until_the_replicas_have_it(shard):
    master, slow, quick = shard(2, min_replicas_to_write=2, **PATIENT, **LOSSLESS)
    writer, reader, popper = (master.server.connect() for _ in range(3))
    quick("READONLY")
    assert master("SET", "other", 1) == "OK"
    popper.send("BLPOP", "{k}list", 0)
    wait_until(lambda: master.client.info("clients")["blocked_clients"])
    with stalled(slow):
        offset = facts(quick)["slave_repl_offset"]
        writer.send_all([["MULTI"], ["SET", "k", 1], ["RPUSH", "{k}list", "job"], ["EXEC"]])
        wait_until(lambda: facts(quick)["slave_repl_offset"] > offset + 50)
        reader.send("GET", "k")
        quick.client.send("GET", "k")
        assert master("GET", "other") == b"1"
        assert not any(map(has_reply, [reader, popper, quick.client]))
    assert [writer.read() for _ in range(4)][-1] == ["OK", 1]
    assert (reader.read(), quick.client.read()) == (b"1", b"1")
    assert popper.read() == [b"{k}list", b"job"]


def test_a_replica_that_does_not_keep_up_is_dropped_and_listed_again(shard):
    master, replica = shard(**PATIENT, **LOSSLESS)
    with stalled(replica):
        assert master("SET", "k", 1) == "OK"
        assert facts(master)["failover_eligible_replicas"] == 0
    all_eligible(replica)


def test_the_list_does_not_empty_below_the_minimum(shard):
    master, replica = shard(min_replicas_to_write=1, **LOSSLESS)
    with stalled(replica):
        master.client.send("INCR", "k")
        assert master.client.is_closed()
        assert facts(master)["failover_eligible_replicas"] == 1
    wait_until(lambda: ask(master, "GET", "k") == b"1")


def test_a_deposed_master_shows_nobody_its_last_writes(shard, network):
    master, replica = shard(**LOSSLESS)
    with network.cut(replica, PEERS):
        with network.cut(master, ETCD):
            assert ask(master, "SET", "k", "lost") != "OK"
            wait_until(lambda: is_master(replica))
        wait_until(lambda: not is_master(master))
        with master.server.connect() as reader, contextlib.suppress(OSError, EOFError):
            assert reader.pipeline([["READONLY"], ["GET", "k"]])[1] != b"lost"


def test_held_replies_stay_held_while_the_role_changes(shard, network, points):
    master, replica = shard(**PATIENT, **LOSSLESS, **checked_settings(points))
    network.cut(replica, PEERS)
    from_etcd = network.cut(master, ETCD)
    master.client.send("SET", "k", "lost")
    wait_until(lambda: b"cmdstat_set:" in ask(master, "INFO", "commandstats"))
    assert replica("CLUSTER", "FAILOVER", "FORCE") == "OK"
    with Pause(points / f"following.{master.id}") as pause:
        from_etcd.mend()
        pause.reached()
        assert "Now a replica" in master.server.log()
        time.sleep(0.3)  # The guard sets the fence several times.
    assert master.client.is_closed()


def test_a_pipeline_that_never_pauses_gets_its_replies_in_order(shard):
    master, _ = shard(**PATIENT, **LOSSLESS)
    value = b"v" * 100_000  # It is sent from where it lies.
    master("SET", "{k}large", value)
    rounds = [[["INCR", "k"]] * 199 + [["GET", "{k}large"]]] * 100
    replies = master.client.pipeline(itertools.chain(*rounds))
    assert [reply for reply in replies if reply != value] == list(range(1, 19_901))
