"""Stock redis-cli forms, reshapes and repairs a cluster, and redis-benchmark loads one.

redis-cli moves slots one by one, so most clusters here have one large master and few to move.
"""

import csv
import re
from collections import Counter

import pytest

from support.cluster import SLOTS, mark, slot_of
from support.server import peer_program, wait_until

PEER = None  # With "redis", these tests show that they expect what Redis does.

FEW = 12  # The small master has the slots below this.
PASSWORD = "sesame"
LIBRARY = "#!lua name=shop\nredis.register_function('price', function() return 7 end)"

TAGS = {slot_of(str(number)): number for number in range(200_000)}
CROWDED = [f"{{{TAGS[slot]}}}:{n}" for slot in range(FEW) for n in range(25)]  # Ten move at a time.
DATA = {key.encode(): f"of {key}".encode() for key in CROWDED + [f"key:{n}" for n in range(300)]}


@pytest.fixture
def cluster(new_cluster):
    if PEER:  # Redis would otherwise make a replica of a master that gives up its last slot.
        settings = {"peer": PEER, "cluster_allow_replica_migration": "no"}
        return new_cluster(repl_diskless_sync_delay=0, **settings)
    return new_cluster(repl_diskless_sync_delay=0)


@pytest.fixture
def manage(cli_for):
    """Runs redis-cli --cluster on a node, expects an exit status, and returns what it printed."""
    program = peer_program("redis", "cli")

    def run(action, node, *arguments, status=0, **options):
        words = ["--cluster", action, node.address, *arguments]
        result = cli_for(node.port, program)(*words, **options)
        assert result.status == status, result.output + result.errors
        return result.output + result.errors

    return run


@pytest.fixture
def uneven(cluster):
    """The small master and the large one, holding the data."""
    masters = cluster.add_master(0, FEW - 1), cluster.add_master(FEW, SLOTS - 1)
    fill(cluster.settle())
    return masters


def slots_of(node):
    runs = (word.split("-") for word in node.lines()[node.id][8:] if not word.startswith("["))
    return {slot for run in runs for slot in range(int(run[0]), int(run[-1]) + 1)}


def share_of(master):
    slots = slots_of(master)
    return {key: value for key, value in DATA.items() if slot_of(key) in slots}


def fill(cluster):
    for master in cluster.masters:
        replies = master.client.pipeline(["SET", *pair] for pair in share_of(master).items())
        assert set(replies) == {"OK"}


def assert_whole(cluster):
    """The nodes agree, each slot has one owner, and each key is there and nowhere else."""
    masters = cluster.settle().masters
    assert sorted(slot for master in masters for slot in slots_of(master)) == list(range(SLOTS))
    for master in masters:
        keys = master("KEYS", "*")
        assert len(keys) == master("DBSIZE") == len(share_of(master))
        values = master.client.pipeline(["GET", key] for key in keys)
        assert dict(zip(keys, values, strict=True)) == share_of(master)


def assert_follows(replica, master):
    wait_until(lambda: replica.lines()[replica.id][3] == master.id)
    wait_until(lambda: set(replica("KEYS", "*")) == share_of(master).keys())


def create(manage, cluster, nodes, *flags, **options):
    """The first three become masters."""
    others = [node.address for node in nodes[1:]]
    output = manage("create", nodes[0], *others, "--cluster-yes", *flags, **options)
    cluster.masters, cluster.replicas = nodes[:3], nodes[3:]
    fill(cluster.settle())
    return output


def reshard(manage, source, target, count, **options):
    flags = ["--cluster-from", source.id, "--cluster-to", target.id, "--cluster-slots", count]
    manage("reshard", source, *flags, "--cluster-yes", **options)


def rebalance(manage, weights, *flags):
    words = [f"{node.id}={weight}" for node, weight in weights.items()]
    return manage("rebalance", next(iter(weights)), "--cluster-weight", *words, *flags)


def test_create_check_info_and_call(cluster, manage):
    nodes = [cluster.lone_node() for _ in range(6)]
    assert "[OK] All 16384 slots covered" in create(manage, cluster, nodes, "--cluster-replicas", 1)
    assert [len(slots_of(master)) for master in cluster.masters] == [5461, 5462, 5461]
    assert_whole(cluster)
    followers = {nodes[0].layout()[replica.id][0]: replica for replica in cluster.replicas}
    for master in cluster.masters:
        assert_follows(followers[master.id], master)

    checked = manage("check", cluster.replicas[0])
    assert "[OK] All nodes agree about slots configuration" in checked
    assert checked.count("1 additional replica(s)") == 3

    summary = manage("info", nodes[0])
    assert f"[OK] {len(DATA)} keys in 3 masters" in summary
    for master in cluster.masters:
        keys, slots = len(share_of(master)), len(slots_of(master))
        assert f"{master.address} ({master.id[:8]}...) -> {keys} keys | {slots} slots" in summary

    for flags, called in [([], nodes), (["--cluster-only-masters"], cluster.masters)]:
        sizes = re.findall(r"^(\S+): (\d+)$", manage("call", nodes[0], "DBSIZE", *flags), re.M)
        assert dict(sizes) == {node.address: str(node("DBSIZE")) for node in called}

    again = [node.address for node in nodes[1:3]]
    assert "is not empty" in manage("create", nodes[0], *again, "--cluster-yes", status=1)
    assert_whole(cluster)


def test_add_node_and_reshard(cluster, uneven, manage):
    small, large = uneven
    for master in uneven:
        assert master("FUNCTION", "LOAD", LIBRARY) == b"shop"
    master, replica = cluster.lone_node(), cluster.lone_node()

    manage("add-node", master, large.address)
    cluster.masters.append(master)
    assert_whole(cluster)
    assert slots_of(master) == set()
    assert master("FCALL", "price", 0) == 7

    manage("add-node", replica, large.address, "--cluster-slave", "--cluster-master-id", small.id)
    cluster.replicas.append(replica)
    assert_whole(cluster)
    assert_follows(replica, small)

    reshard(manage, small, master, 5)
    assert_whole(cluster)
    assert (slots_of(master), slots_of(small)) == (set(range(5)), set(range(5, FEW)))
    assert_follows(replica, small)

    reshard(manage, master, small, 3)
    assert_whole(cluster)
    assert slots_of(master) == {3, 4}
    assert_follows(replica, small)
    manage("check", replica)


def test_rebalance_and_del_node(cluster, uneven, manage):
    small, large = uneven
    empty, replica = cluster.add_master(), cluster.settle().add_replica(large)
    cluster.settle()

    assert "No rebalancing needed" in rebalance(manage, {large: SLOTS - FEW, small: FEW})
    halves = {large: SLOTS - FEW, small: FEW // 2, empty: FEW // 2}
    rebalance(manage, halves, "--cluster-use-empty-masters")
    assert_whole(cluster)
    assert {master: len(slots_of(master)) for master in halves} == halves

    assert "is not empty" in manage("del-node", large, small.id, status=1)
    rebalance(manage, {large: SLOTS - FEW, small: 0, empty: FEW})
    assert_whole(cluster)
    assert (slots_of(small), slots_of(empty)) == (set(), set(range(FEW)))

    for node, group in [(small, cluster.masters), (replica, cluster.replicas)]:
        manage("del-node", large, node.id)
        group.remove(node)
        assert_whole(cluster)
        assert node.layout() == {node.id: ["-"]}
        assert node("DBSIZE") == 0
    manage("check", large)


def half_migrate(source, target, slot, keys):
    mark(source, target, slot)
    for key in source("CLUSTER", "GETKEYSINSLOT", slot, keys):
        assert source("MIGRATE", "127.0.0.1", target.port, key, 0, 60_000) == "OK"


def test_fix_finishes_a_migration_of_no_keys_and_undoes_one_of_a_few(cluster, uneven, manage):
    small, large = uneven
    half_migrate(small, large, slot=0, keys=0)
    half_migrate(small, large, slot=1, keys=5)
    assert "The following slots are open" in manage("check", small, status=1)

    manage("fix", small)
    assert_whole(cluster)
    assert slots_of(small) == set(range(1, FEW))
    manage("check", small)


@pytest.mark.skipif(bool(PEER), reason="its source may hear of the new owner and drop the rest")
def test_fix_finishes_a_migration_of_most_keys(cluster, uneven, manage):
    """redis-cli has the target claim the slot first, and moves the remaining keys afterwards."""
    small, large = uneven
    half_migrate(small, large, slot=0, keys=20)

    manage("fix", small)
    assert_whole(cluster)
    assert slots_of(small) == set(range(1, FEW))
    manage("check", small)


def uncover(cluster, owner, slot):
    """A peer's nodes do not tell each other of a slot that is given up."""
    for node in cluster.masters if PEER else [owner]:
        assert node("CLUSTER", "DELSLOTS", slot) == "OK"
    wait_until(lambda: all(n.info()["cluster_slots_assigned"] < SLOTS for n in cluster.masters))


def test_fix_covers_an_empty_slot(cluster, uneven, manage):
    small, large = uneven
    uncover(cluster, large, max(set(range(SLOTS)) - set(map(slot_of, DATA))))
    assert "Not all 16384 slots are covered" in manage("check", small, status=1)

    assert "have no keys across the cluster" in manage("fix", small, feed="yes\n")
    assert_whole(cluster)
    manage("check", small)


@pytest.mark.skipif(PEER == "redis", reason="it counts no keys in such a slot, unlike Valkey")
def test_fix_gives_an_uncovered_slot_to_the_node_with_its_keys(cluster, uneven, manage):
    small, large = uneven
    uncover(cluster, small, 0)

    assert "have keys in just one node" in manage("fix", large, feed="yes\n")
    assert_whole(cluster)
    assert slots_of(small) == set(range(FEW))
    manage("check", small)


def test_nodes_that_require_a_password(cluster, manage):
    *nodes, added = (cluster.lone_node() for _ in range(7))
    for node in [*nodes, added]:
        assert node("CONFIG", "SET", "requirepass", PASSWORD, "masterauth", PASSWORD) == "OK"
        assert node("AUTH", PASSWORD) == "OK"
    first, signed = nodes[0], {"REDISCLI_AUTH": PASSWORD}

    create(manage, cluster, nodes, "--cluster-replicas", 1, "-a", PASSWORD)
    assert "NOAUTH" in manage("check", first, status=1)
    manage("add-node", added, first.address, **signed)
    cluster.masters.append(added)
    cluster.settle()

    reshard(manage, first, added, 3, **signed)
    assert_whole(cluster)
    assert slots_of(added) == {0, 1, 2}
    [replica] = [node for node in cluster.replicas if first.layout()[node.id][0] == first.id]
    assert_follows(replica, first)

    manage("del-node", first, replica.id, **signed)
    cluster.replicas.remove(replica)
    assert_whole(cluster)
    manage("check", first, **signed)


def test_redis_benchmark_spreads_its_requests_over_the_masters(cluster, cli_for):
    masters, requests = cluster.form(3).masters, 600
    benchmark = cli_for(masters[0].port, peer_program("redis", "benchmark"))
    flags = ["--cluster", "-t", "set,get,incr", "-n", requests, "-c", 6, "--csv"]
    status, output, errors = benchmark(*flags)
    assert (status, errors) == (0, "")
    rows = csv.DictReader(line for line in output.splitlines() if line.startswith('"'))
    assert [row["test"] for row in rows] == ["SET", "GET", "INCR"]

    counted = Counter()
    for master in masters:
        for key in master("KEYS", "counter:*"):
            counted[master] += int(master("GET", key))
        assert master.client.info("errorstats") == {}
    assert counted.keys() == set(masters)
    assert counted.total() == requests
