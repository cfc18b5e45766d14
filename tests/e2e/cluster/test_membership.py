"""Nodes joining, leaving, failing and changing places."""

import pytest

from support.cluster import SLOTS, Router, slot_of
from support.races import Pause, checked_settings
from support.replication import follow, settle
from support.resp import Error
from support.server import free_port, in_parallel, wait_until


def flags(node, other):
    return node.lines()[other.id][2].split(",")


def test_nodes_meet_in_any_order_and_all_at_once(new_cluster):
    cluster = new_cluster()
    first, second, *others = cluster.masters = [cluster.lone_node() for _ in range(6)]
    first("CLUSTER", "ADDSLOTSRANGE", 0, SLOTS - 1)
    assert first.meet(first) == "OK"
    assert in_parallel(lambda: first.meet(second), lambda: second.meet(first)) == ["OK", "OK"]
    jobs = [lambda n=node: n.meet(second) for node in others[1:]]
    assert {*in_parallel(lambda: first.meet(others[0]), *jobs)} == {"OK"}
    cluster.settle()
    assert len({words[6] for words in first.lines().values()}) == 6  # Their epochs.


def test_a_lone_node_is_met_while_it_founds_a_cluster_with_another(new_cluster):
    cluster = new_cluster()
    first, second, third = cluster.masters = [cluster.lone_node() for _ in range(3)]
    first("CLUSTER", "ADDSLOTSRANGE", 0, SLOTS - 1)
    assert in_parallel(lambda: first.meet(second), lambda: third.meet(first)) == ["OK", "OK"]
    cluster.settle()


def test_one_of_many_claims_to_a_slot_wins(new_cluster):
    cluster = new_cluster()
    nodes = [cluster.add_master() for _ in range(4)]

    def claim(node):
        return [node("CLUSTER", "ADDSLOTS", slot) == "OK" for slot in range(30)]

    wins = in_parallel(*(lambda n=node: claim(n) for node in nodes))
    assert [sum(column) for column in zip(*wins, strict=True)] == [1] * 30


def test_meetings_that_are_refused(new_cluster, start):
    cluster = new_cluster().form(2)
    member = cluster.masters[0]
    other = new_cluster(cluster_etcd_prefix="/other").form(2).masters[0]
    assert "another cluster-etcd-prefix" in member.meet(other).text
    assert "belongs to another cluster" in cluster.lone_node().meet(cluster.lone_node()).text
    assert (
        "slot 0 belongs both" in member.meet(cluster.lone_node(cluster_claim_all_slots="yes")).text
    )
    assert "without cluster-etcd" in member.meet(cluster.lone_node(cluster_etcd=None)).text
    assert "support disabled" in member("CLUSTER", "MEET", "127.0.0.1", start().port).text
    assert "cannot connect" in member("CLUSTER", "MEET", "127.0.0.1", free_port()).text
    assert member.info()["cluster_known_nodes"] == 2


def test_a_stranger_is_neither_met_nor_linked(new_cluster):
    cluster = new_cluster().form(2)
    member, lone, guess = cluster.masters[0], cluster.lone_node(), "a" * 40
    assert isinstance(lone.server.connect()("CLUSTER", "PEER", "MEET", guess, guess, ""), Error)
    assert lone.info()["cluster_map_version"] == 0
    for node in member, lone:
        for purpose in ["LINK", "IMPORT", "HANDOVER", "COUNT", "MARK"]:
            for proof in guess, "":
                reply = node("CLUSTER", "PEER", purpose, proof, guess, node.id)
                assert reply == Error("ERR it is not that node of that cluster")


def test_links_are_not_clients(new_cluster):
    node = new_cluster().form(3).masters[0]
    wait_until(lambda: len(node("CLUSTER", "LINKS")) == 4)
    wait_until(lambda: node.client.info()["connected_clients"] == 1)
    assert node.client.info()["cluster_connections"] == 4


def test_nodes_get_through_when_clients_do_not(new_cluster):
    cluster = new_cluster().form(2)
    full = cluster.masters[1]
    full("CONFIG", "SET", "maxclients", 1)
    refusal = Error("ERR max number of clients reached")
    assert full.server.connect()("PING") == full.server.connect().read() == refusal
    assert cluster.move(full, 0, 0)["state"] == b"completed"
    assert cluster.lone_node().meet(full) == "OK"


def test_a_failed_master_is_forgotten_and_keeps_its_keys(new_cluster):
    cluster = new_cluster(cluster_node_timeout=2000, appendonly="yes").form(3)
    lost, first, second = cluster.masters
    lost("SET", "b", 1)
    assert "has slots" in first("CLUSTER", "FORGET", lost.id).text
    assert "alone may give it up" in first("CLUSTER", "DELSLOTS", 0, 1).text
    lost.server.kill()
    wait_until(lambda: "fail" in flags(first, lost) and first.info()["cluster_state"] == "fail")
    assert first.info()["cluster_slots_fail"] == 5461
    assert [node("CLUSTER", "FORGET", lost.id) for node in (first, second)] == ["OK", "OK"]
    assert first("CLUSTER", "ADDSLOTSRANGE", 0, 5460) == "OK"
    lost.restart()
    assert lost("GET", "b") == Error(f"MOVED {slot_of('b')} {first.address}")
    assert lost("KEYS", "*") == [b"b"]
    assert "has forgotten this node" in lost("CLUSTER", "BUMPEPOCH").text
    assert lost.meet(first) == "OK"
    cluster.settle()


def test_reset_takes_a_node_out(new_cluster, etcd):
    cluster = new_cluster().form(1, replicas=1)
    master, replica = cluster.nodes
    master("SET", "k", 1)
    settle(master.server, replica.server)
    assert replica("CLUSTER", "RESET") == "OK"
    assert (replica("DBSIZE"), replica.layout()) == (0, {replica.id: ["-"]})
    assert replica.client.info()["role"] == "master"
    assert master("CLUSTER", "FORGET", replica.id) == "OK"
    assert "containing keys" in master("CLUSTER", "RESET").text
    master("FLUSHALL")
    assert master("CLUSTER", "RESET", "HARD") == "OK"
    assert master("CLUSTER", "MYID").decode() != master.id
    assert "/cinnabar/cluster" not in etcd.records()
    assert master.meet(replica) == "OK"


def test_replicas_follow_their_master_wherever_it_goes(new_cluster):
    cluster = new_cluster(appendonly="yes", cluster_replica_no_failover="yes").form(1, replicas=1)
    master, replica = cluster.nodes
    master.server.stop()
    master.server.port = master.port = master.server.settings["port"] = free_port()
    master.restart()
    assert master("SET", "k", 1) == "OK"
    replica("READONLY")
    wait_until(lambda: replica("GET", "k") == b"1")
    replica.restart()
    assert replica.client.info()["master_port"] == master.port
    wait_until(lambda: len(master("CLUSTER", "SLOTS")[0]) == 4)
    assert replica("CLUSTER", "REPLICATE", "NO", "ONE") == "OK"
    assert (replica("DBSIZE"), replica.client.info()["role"]) == (0, "master")


def test_clients_are_not_sent_to_a_replica_that_is_syncing_again(new_cluster, points):
    cluster = new_cluster(enable_debug_command="yes", **checked_settings(points)).form(
        2, replicas=1
    )
    (master, other), (replica,) = cluster.masters, cluster.replicas

    def all_say(is_loading):
        for node in master, other, replica:
            wait_until(lambda n=node: ("loading" in str(n("CLUSTER", "SHARDS"))) == is_loading)
            wait_until(lambda n=node: (replica.id in str(n("CLUSTER", "SLOTS"))) != is_loading)

    all_say(is_loading=False)
    with Pause(points / "cut.snapshot") as pause:
        master("DEBUG", "CHANGE-REPL-ID"), master("CLIENT", "KILL", "TYPE", "replica")
        pause.reached()
        all_say(is_loading=True)
    all_say(is_loading=False)


def test_a_node_with_a_new_address_announces_it(new_cluster):
    cluster = new_cluster().form(2)
    moved, other = cluster.masters
    moved.server.stop()
    path = moved.server.folder / "nodes.conf"
    path.write_text(path.read_text().replace(moved.address, f"127.0.0.2:{moved.port}"))
    moved.server.settings["bind"] = "127.0.0.1 127.0.0.2"
    moved.restart()
    wait_until(lambda: other.lines()[moved.id][1].startswith("127.0.0.2:"))


def test_failover_loses_no_write(new_cluster):
    cluster = new_cluster().form(1, replicas=2)
    is_done = []

    def count():
        with Router(cluster.masters[0].port) as client:
            total = 0
            while not is_done:
                assert client("INCR", "k") == (total := total + 1)
            return client.redirects

    def change_places():
        try:
            for node in [*cluster.replicas, *cluster.masters]:
                wait_until(lambda n=node: n("CLUSTER", "FAILOVER") == "OK")
                assert node.client.info()["role"] == "master"
                cluster.settle()
        finally:
            is_done.append(True)

    assert "MOVED" in in_parallel(count, change_places)[0]


@pytest.mark.parametrize("option", ["FORCE", "TAKEOVER"])
def test_failover_without_the_master(new_cluster, option):
    cluster = new_cluster().form(1, replicas=1)
    master, replica = cluster.nodes
    master("SET", "k", 1)
    settle(master.server, replica.server)
    master.server.kill()
    assert "FORCE" in replica("CLUSTER", "FAILOVER").text
    assert replica("CLUSTER", "FAILOVER", option) == "OK"
    assert replica("INCR", "k") == 2
    master.restart()
    assert master("GET", "k") == Error(f"MOVED {slot_of('k')} {replica.address}")
    settle(replica.server, master.server)


def test_a_master_can_hand_over_as_it_shuts_down(new_cluster):
    master, replica = new_cluster().form(1, replicas=1).nodes
    master("SET", "k", 1)
    assert isinstance(master("SHUTDOWN", "SAFE"), Error)
    assert master("WAIT", 1, 0) == 1
    master.client.send("SHUTDOWN", "SAFE", "FAILOVER")
    assert master.client.is_closed()
    wait_until(lambda: replica("INCR", "k") == 2)


def test_a_replica_that_lacks_writes_is_not_handed_over_to(new_cluster, start):
    master, replica = new_cluster().form(1, replicas=1).nodes
    outsider = follow(start(), master)
    replica("CONFIG", "SET", "masterauth", "wrong")
    replica("CLIENT", "KILL", "TYPE", "master")
    master("SET", "k", 1)
    settle(master.server, outsider)
    master.client.send("SHUTDOWN", "FAILOVER")
    assert master.client.is_closed()
    assert "no replica is sure to have every write" in master.server.log()


def test_changes_inside_a_transaction(new_cluster):
    first, second = new_cluster().form(2).masters
    words = [["CLUSTER", verb, 0] for verb in ("DELSLOTS", "ADDSLOTS")]
    replies = second.client.pipeline([["MULTI"], ["SET", "a", 1], *words, ["EXEC"]])
    assert replies[-1] == ["OK"] * 3
    assert second.layout()[second.id] == ["-", "0", "8192-16383"]
    assert "already busy" in first("CLUSTER", "ADDSLOTS", 0).text


def test_a_node_that_cannot_save_its_map_says_so(new_cluster, tmp_path):
    (tmp_path / "conf").mkdir()
    node = new_cluster().lone_node(cluster_config_file=tmp_path / "conf/nodes.conf")
    (tmp_path / "conf").rename(tmp_path / "elsewhere")
    assert "cannot be saved" in node("CLUSTER", "ADDSLOTS", 1).text
