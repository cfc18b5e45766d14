"""A cluster answers as Redis Cluster does, and takes over from one."""

import re

import pytest

from support.cluster import Router, key_in, mark, slot_of
from support.replication import follow, settle
from support.server import CINNABAR, wait_until

# Their nodes then hear of a change at once, and sync at once.
QUICK = {"cluster_ping_interval": 50, "repl_diskless_sync_delay": 0}

# Each line is a node and its commands. A and B are the masters, and R is A's replica. A has the
# slots of the keys b and c, 3300 and 7365, and B that of a. @A is A's id, and @X nobody's. ~ is a
# space.
CONVERSATION = r"""
A set b 1; cluster addslots 1; cluster addslots x; cluster addslots 16384; cluster delslots 1 1
A cluster addslotsrange 1 2 3; cluster addslotsrange 3 2; cluster delslotsrange 1 2 2 3
A cluster countkeysinslot x; cluster countkeysinslot 16384; cluster countkeysinslot 3300
A cluster getkeysinslot 1 -1; cluster getkeysinslot x 1; cluster getkeysinslot 3300 9
A cluster flushslots; cluster forget @A; cluster forget @X; cluster keyslot {}{b}
A cluster meet x 1; cluster meet 127.0.0.1 x; cluster meet 127.0.0.1 1 x
A cluster meet 127.0.0.1 70000; cluster meet 127.0.0.1 1 2 3
A cluster replicate @A; cluster replicate @X; cluster replicate @R; cluster replicate @B
A cluster replicas @X; cluster replicas @R; cluster replicas @B; cluster myid
A cluster reset; cluster reset x; cluster reset soft x; cluster saveconfig
A cluster set-config-epoch 1; cluster set-config-epoch -1; cluster set-config-epoch x
A cluster setslot x stable; cluster setslot 1 x; cluster setslot 1 stable x
A cluster setslot 1 importing @B; cluster setslot 9000 importing @X
A cluster setslot 9000 importing @R; cluster setslot 9000 migrating @B
A cluster setslot 1 migrating @X; cluster setslot 1 node @X; cluster setslot 1 node @R
A cluster setslot 3300 node @B; cluster count-failure-reports @X; cluster count-failure-reports @B
A cluster failover; cluster failover x; cluster failover force x
A cluster bumpepoch; cluster bumpepoch
A cluster slot-stats slotsrange 2 1; cluster slot-stats slotsrange 8190 9001
A cluster slot-stats orderby cpu-usec; cluster slot-stats orderby key-count limit 0
A cluster slot-stats orderby key-count limit 2; cluster slot-stats orderby key-count asc limit 2
A cluster slot-stats orderby key-count asc desc; cluster slot-stats x y
A cluster migration import 0 0; cluster migration import 9000 9000 1 1; cluster migration x y
A cluster migration import 5 4; cluster migration import 5 5 5 5; cluster migration import 5 5 6
A cluster migration cancel id x; cluster migration cancel x; cluster migration status id x
A trimslots ranges 1 0 0; trimslots ranges 1 9000 9001; trimslots ranges 2 0 0; trimslots x 2 0 0
A hotkeys start metrics 1 cpu slots 1 9000; hotkeys start metrics 1 cpu slots 2 1 1
A cluster slots; wait 1 0
R cluster forget @A; cluster setslot 1 stable; cluster migration import 9000 9000
R get b; keys *; flushall; spublish b x; publish b x; eval return~redis.call('get','b') 0
R readonly; get b; set b 1; get a; eval return~redis.call('get','b') 1 b
R eval return~redis.call('set','b',1) 1 b; eval #!lua\nreturn~1 1 b
R eval #!lua~flags=no-writes\nreturn~1 1 b; watch b; multi; set b 1; exec; readwrite; watch b
A select 1; select 0; select x; move b 1; copy b {b}x db 1; swapdb 0 0; replicaof no one; failover
A sort {b}l by x*; sort {b}l by nosort; sort {b}l get x*; sort {b}l get #; sort {b}l by {b}*
A mget b c; mget a b; zunion 2 b c; zunion 3 b c; spublish a x; ssubscribe b c; sunsubscribe a
A config get databases; xread streams b c 0 0; object encoding a; memory usage a; blpop b c 1
A eval return~redis.call('get','a') 0; eval return~redis.call('mget','b','c') 0; eval 1 2 b c
A eval return~redis.call('get','c') 1 b; eval #!lua\nreturn~redis.call('get','c') 1 b
A eval #!lua\nredis.call('get','c')~return~redis.call('get','b') 0
A eval #!lua~flags=allow-cross-slot-keys\nreturn~redis.call('get','c') 1 b
A eval #!lua~flags=no-cluster\nreturn~1 0; eval return~redis.call('spublish','a','x') 0
A multi; get b; get c; exec; multi; get a; exec; multi; get b; watch a; exec
A cluster setslot 3300 migrating @B; get b; get {b}x; mget b {b}x; mget {b}y {b}x; spublish b x
A eval return~redis.call('get','{b}x') 1 b; eval return~redis.call('mget','b','{b}x') 1 b
A eval return~1 1 {b}x; multi; get {b}x; exec; multi; get b; ping; exec; watch {b}x
B cluster setslot 3300 importing @A; get b; asking; get b; get b; asking; mget b {b}x
B asking; mget b b; asking; multi; get b; get b; exec; asking; multi; get b; get {b}x; exec
B asking; eval return~redis.call('get','b') 1 b
B asking; eval return~redis.call('mget','b','{b}x') 1 b
B asking; spublish b x; restore-asking b 0 x; cluster setslot 3300 stable
A cluster setslot 3300 stable; config set cluster-preferred-endpoint-type hostname; get a
A config set cluster-preferred-endpoint-type unknown-endpoint cluster-announce-hostname a.test
A get a; cluster slots; config set cluster-announce-hostname a_b
A config set cluster-preferred-endpoint-type ip; cluster delslots 1; cluster delslots 1
"""
WHILE_DOWN = rf"""
A get b; get a; get {key_in([1])}; keys *; spublish b x; eval return~redis.call('get','b') 0
A config set cluster-allow-reads-when-down yes; get b; set b 1; get a
A eval return~redis.call('set','b',1) 1 b; eval #!lua\nreturn~1 1 b
A config set cluster-allow-pubsubshard-when-down no; spublish b x
"""


def converse(cluster, text):
    nodes = dict(zip("ABR", cluster.nodes, strict=True))
    ids = {name: node.id for name, node in nodes.items()} | {"X": "0" * 40}
    for line in text.strip().splitlines():
        for command in line[2:].split("; "):
            words = re.sub("@(.)", lambda found: ids[found[1]], command).split()
            reply = str(nodes[line[0]](*(w.replace("~", " ").replace(r"\n", "\n") for w in words)))
            for name, node in nodes.items():
                reply = reply.replace(node.id, name).replace(str(node.port), name)
            yield line[0], command, reply


def observe(cluster):
    first = cluster.masters[0]
    first("SET", "b", 1)
    wait_until(lambda: len(first("CLUSTER", "SLOTS")[0]) == 4)
    replies = list(converse(cluster, CONVERSATION))
    wait_until(lambda: first.info()["cluster_state"] == "fail")
    return [*replies, *converse(cluster, WHILE_DOWN)]


def test_replies(new_cluster):
    ours, theirs = new_cluster().form(2, 1), new_cluster(peer="redis", **QUICK).form(2, 1)
    missing = theirs.masters[0].info().keys() - ours.masters[0].info().keys()
    assert {name for name in missing if not name.startswith("cluster_stats_messages_")} == set()
    assert observe(ours) == observe(theirs)


def test_the_shapes_of_reports(new_cluster):
    def shape(reply):
        if isinstance(reply, dict):
            return [(name, shape(value)) for name, value in reply.items()]
        return shape(reply[0]) if isinstance(reply, list) and reply else type(reply)

    def shapes(cluster):
        node = cluster.masters[1]
        cluster.move(node, 0, 0)
        wait_until(lambda: node("CLUSTER", "LINKS"))
        client = node.server.connect(3)
        asked = ["SHARDS", "LINKS", "MIGRATION STATUS ALL", "SLOT-STATS SLOTSRANGE 0 0"]
        return [shape(client("CLUSTER", *words.split())) for words in asked]

    assert shapes(new_cluster().form(2)) == shapes(new_cluster(peer="redis", **QUICK).form(2))


@pytest.mark.parametrize("peer", ["redis", "valkey"])
def test_a_server_follows_their_master_through_slot_moves(new_cluster, start, peer):
    cluster = new_cluster(peer=peer, **QUICK).form(2)
    source, target = cluster.masters
    slot = slot_of("b")
    source.client.pipeline([["SET", "c", 1], ["RPUSH", "b", 1, 2], ["SET", "{b}x", 1]])
    followers = [follow(start(appendonly="yes"), node) for node in cluster.masters]

    def check(*keys):
        for node, follower, wanted in zip(cluster.masters, followers, keys, strict=True):
            wait_until(lambda n=node, w=wanted: n("DBSIZE") == len(w))
            settle(node.server, follower)
            client = follower.connect()
            wait_until(lambda c=client, w=wanted: {*c("KEYS", "*")} == w)

    check({b"c", b"b", b"{b}x"}, set())
    if peer == "redis":
        cluster.move(target, slot, slot)
    else:
        assert (
            source("CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", slot, slot, "NODE", target.id) == "OK"
        )
    check({b"c"}, {b"b", b"{b}x"})
    cluster.settle()
    mark(target, source, slot)
    assert target("MIGRATE", "127.0.0.1", source.port, "", 0, 5000, "KEYS", "b", "{b}x") == "OK"
    for node in cluster.masters:
        assert node("CLUSTER", "SETSLOT", slot, "NODE", source.id) == "OK"
    check({b"c", b"b", b"{b}x"}, set())
    for follower in followers:
        assert follower.connect().info()["replication_halted"] == 0


def test_their_nodes_files_start_a_cluster(new_cluster, etcd):
    cluster = new_cluster(peer="redis", appendonly="yes", **QUICK).form(2, 1)
    with Router(cluster.masters[0].port) as client:
        for number in range(100):
            client("SET", number, number)
    layout = cluster.masters[0].layout()
    settle(cluster.masters[0].server, cluster.replicas[0].server)
    wait_until(lambda: not cluster.replicas[0].client.info()["aof_rewrite_in_progress"])
    for node in reversed(cluster.nodes):
        node("CLUSTER", "SAVECONFIG")
        node.server.stop()
    for node in cluster.nodes:
        node.server.binary = CINNABAR
        node.server.settings["cluster_etcd"] = etcd.url
        node.restart()
    assert cluster.settle().replicas[0].layout() == layout
    settle(cluster.masters[0].server, cluster.replicas[0].server)
    assert cluster.move(cluster.masters[1], 0, 4000)["state"] == b"completed"
    with Router(cluster.masters[0].port) as client:
        assert [int(client("GET", number)) for number in range(100)] == [*range(100)]


def test_a_stale_file_of_theirs_costs_no_keys(new_cluster, etcd):
    cluster = new_cluster(peer="redis", appendonly="yes", **QUICK).form(2)
    stale, owner = cluster.masters
    path = stale.server.folder / "nodes.conf"
    stale("SET", "b", 1), stale("CLUSTER", "SAVECONFIG")
    text = re.sub(",shard-id=[0-9a-f]*", "", path.read_text())  # As before Redis 7.2.
    cluster.move(owner, slot_of("b"), slot_of("b"))
    owner("CLUSTER", "BUMPEPOCH"), owner("CLUSTER", "SAVECONFIG")
    stale.server.stop(), owner.server.stop()
    path.write_text(text)
    for node in cluster.nodes:
        node.server.binary = CINNABAR
        node.server.settings["cluster_etcd"] = etcd.url
        node.restart()
    assert "older nodes.conf" in owner.info()["cluster_etcd_error"]
    assert owner("CLUSTER", "RESEED") == "OK"
    cluster.settle()
    assert owner("GET", "b") == b"1"
