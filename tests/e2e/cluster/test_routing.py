"""Redirects, classic migration and pub/sub. tests/peers compares many more replies with Redis's."""

import pytest

from support.cluster import Router, mark, slot_of
from support.races import Pause, checked_settings
from support.replication import settle
from support.resp import Error, Push
from support.server import frozen, wait_until

SLOT = slot_of("b")  # It is the first master's.


@pytest.fixture
def cluster(new_cluster):
    return new_cluster().form(2, replicas=1)


@pytest.fixture
def checked_cluster(new_cluster, points):
    return new_cluster(threads=2, **checked_settings(points)).form(2, replicas=1)


def redirect(verb, node):
    return Error(f"{verb} {SLOT} {node.address}")


def migrate(source, target, *keys, db=0):
    assert source("MIGRATE", "127.0.0.1", target.port, "", db, 5000, "KEYS", *keys) == "OK"


def test_a_classic_migration(cluster):
    source, target = cluster.masters
    source("MSET", "{b}1", 1, "{b}2", 2)
    mark(source, target, SLOT)
    migrate(source, target, "{b}1")
    assert source("GET", "{b}1") == redirect("ASK", target)
    assert source("MGET", "{b}1", "{b}2").text.startswith("TRYAGAIN")
    assert target("GET", "{b}1") == redirect("MOVED", source)
    assert target.client.pipeline([["ASKING"], ["GET", "{b}1"]]) == ["OK", b"1"]
    assert "still hold keys" in source("CLUSTER", "SETSLOT", SLOT, "NODE", target.id).text
    migrate(source, target, "{b}2")
    assert source.client.info()["migrate_cached_sockets"] == 1
    for node in target, source, target:
        assert node("CLUSTER", "SETSLOT", SLOT, "NODE", target.id) == "OK"
    cluster.settle()
    assert source("GET", "{b}2") == redirect("MOVED", target)
    assert target("MGET", "{b}1", "{b}2") == [b"1", b"2"]


def test_an_expired_key_counts_as_gone_and_holds_up_no_migration(new_cluster):
    source, target = new_cluster(enable_debug_command="yes").form(2).masters
    source("DEBUG", "SET-ACTIVE-EXPIRE", 0)
    source("SET", "{b}1", 1), source("SET", "b", 1, "PX", 1)
    mark(source, target, SLOT)
    wait_until(lambda: source("GET", "b") == redirect("ASK", target))
    assert source("DBSIZE") == 2
    assert source("MGET", "b", "{b}1").text.startswith("TRYAGAIN")
    assert target.client.pipeline([["ASKING"], ["SET", "b", 2]]) == ["OK", "OK"]
    migrate(source, target, *source("CLUSTER", "GETKEYSINSLOT", SLOT, 10))
    assert source("CLUSTER", "SETSLOT", SLOT, "NODE", target.id) == "OK"
    wait_until(lambda: target("MGET", "b", "{b}1") == [b"2", b"1"])


def test_marks_and_their_keys_survive_a_crash(new_cluster):
    source, target = new_cluster(appendonly="yes").form(2).masters
    source("SET", "b", 1)
    mark(source, target, SLOT)
    migrate(source, target, "b")
    source.restart(), target.restart()
    with Router(source.port) as client:
        assert (client("GET", "b"), client.redirects) == (b"1", ["ASK"])


@pytest.mark.parametrize("is_late", [False, True])
def test_marks_reach_a_replica(new_cluster, is_late):
    cluster = new_cluster().form(2, replicas=0 if is_late else 1)
    source, target = cluster.masters
    mark(source, target, SLOT)
    replica = cluster.add_replica(source) if is_late else cluster.replicas[0]
    assert replica("CLUSTER", "FAILOVER") == "OK"
    assert replica("GET", "b") == redirect("ASK", target)


@pytest.mark.parametrize("fails_over", [False, True])
def test_keys_are_kept_if_a_marked_slot_is_taken_early(cluster, fails_over):
    source, target = cluster.masters
    source("SET", "b", 1)
    mark(source, target, SLOT)
    assert target("CLUSTER", "SETSLOT", SLOT, "NODE", target.id) == "OK"
    wait_until(lambda: source("GET", "b") == redirect("MOVED", target))
    if fails_over:
        source = cluster.replicas[0]
        assert source("CLUSTER", "FAILOVER") == "OK"
    migrate(source, target, "b")
    assert target("GET", "b") == b"1"


def test_no_key_enters_a_slot_that_is_being_given_away(cluster, etcd):
    source, target = cluster.masters
    admin = source.server.connect()
    with frozen(etcd.process):
        admin.send("CLUSTER", "SETSLOT", SLOT, "NODE", target.id)
        wait_until(lambda: source("GET", "b") == redirect("ASK", target))
        assert source("SET", "b", 1) == redirect("ASK", target)
    assert admin.read() == "OK"
    assert source.layout()[source.id] == ["-", f"0-{SLOT - 1}", f"{SLOT + 1}-8191"]


def test_a_marked_slot_in_several_databases(new_cluster):
    source, target = new_cluster(cluster_databases=2).form(2).masters
    source.client.pipeline([["SET", "b", 0], ["SELECT", 1], ["SET", "b", 1]])
    mark(source, target, SLOT)
    migrate(source, target, "b", db=1)
    source("SELECT", 0)
    replies = source.client.pipeline([["MULTI"], ["SELECT", 1], ["INCR", "b"], ["DISCARD"]])
    assert replies[2] == redirect("ASK", target)
    assert source("MOVE", "b", 1).text.startswith("TRYAGAIN")


@pytest.mark.parametrize("way", ["atomic", "classic", "failover"])
def test_a_node_sends_no_client_back_for_a_slot_that_it_is_taking(checked_cluster, points, way):
    (source, target), (replica,) = checked_cluster.masters, checked_cluster.replicas
    taker, *words = {
        "atomic": (target, "MIGRATION", "IMPORT", SLOT, SLOT),
        "classic": (target, "SETSLOT", SLOT, "NODE", target.id),
        "failover": (replica, "FAILOVER"),
    }[way]
    if way == "classic":
        mark(source, target, SLOT)
    admin, early = taker.server.connect(), taker.server.connect()
    with Pause(points / "expecting.slots") as pause:
        admin.send("CLUSTER", *words)
        pause.reached()
        early.send("INCR", "b")
        wait_until(lambda: b"cmd=incr" in taker("CLIENT", "LIST"))
    assert early.read() == 1


def test_nor_does_it_between_two_tries_to_take_it(checked_cluster, points):
    source, target = checked_cluster.masters
    admin, early = target.server.connect(), target.server.connect()
    with Pause(points / "expecting.slots") as first_try:
        admin.send("CLUSTER", "SETSLOT", SLOT, "NODE", target.id)
        first_try.reached()
        assert source("CLUSTER", "BUMPEPOCH").startswith("BUMPED")
        with Pause(points / f"change-lost.{target.id}") as lost:
            first_try.resume()
            lost.reached()
            early.send("INCR", "b")
            wait_until(lambda: b"cmd=incr" in target("CLIENT", "LIST"))
    assert early.read() == 1


def test_a_queued_command_is_redirected_even_if_its_shard_is_in_use(checked_cluster, points):
    source, target = checked_cluster.masters
    source("SET", "{b}1", 1)
    mark(source, target, SLOT)
    holder = source.server.connect()
    assert source("MULTI") == "OK"
    with Pause(points / "locked.incr") as held, Pause(points / "locked-out.queued") as locked_out:
        holder.send("INCR", "{b}1")
        held.reached()
        source.client.send("GET", "b")
        locked_out.reached()
    assert source.client.read() == redirect("ASK", target)
    assert source("EXEC").text.startswith("EXECABORT")


def test_a_slot_that_is_taken_unmarked_is_emptied(cluster):
    (source, target), (replica,) = cluster.masters, cluster.replicas
    source("SET", "b", 1)
    settle(source.server, replica.server)
    assert target("CLUSTER", "SETSLOT", SLOT, "NODE", target.id) == "OK"
    wait_until(lambda: source("DBSIZE") == replica("DBSIZE") == 0)


def test_no_slot_is_given_away_with_keys_that_a_tool_has_missed(new_cluster):
    source, target, third = new_cluster(cluster_databases=2).form(3).masters
    source.client.pipeline([["SELECT", 1], ["SET", "b", 1]])
    for node in target, third:
        assert "still holds keys" in node("CLUSTER", "SETSLOT", SLOT, "NODE", target.id).text
    mark(source, target, SLOT)
    migrate(source, target, "b", db=1)
    assert third("CLUSTER", "SETSLOT", SLOT, "NODE", target.id) == "OK"


def test_those_who_wait_on_a_slot_are_told_when_it_leaves(cluster):
    (source, target), (replica,) = cluster.masters, cluster.replicas
    blocked, bystander, watcher = (source.server.connect() for _ in range(3))
    subscribers = [source.server.connect(3), replica.server.connect(3)]
    blocked.send("BLPOP", "b", 0)
    bystander.send("BLPOP", "c", 0)
    source("SET", "{b}watched", 1)
    watcher.pipeline([["WATCH", "{b}watched"], ["MULTI"], ["PING"]])
    for subscriber in subscribers:
        subscriber.pipeline([["SSUBSCRIBE", "b"], ["SSUBSCRIBE", "c"]])
    wait_until(lambda: source.client.info()["blocked_clients"] == 2)
    cluster.move(target, SLOT, SLOT)
    assert blocked.read() == redirect("MOVED", target)
    assert watcher("EXEC") is None
    source.client.pipeline([["RPUSH", "c", 1], ["SPUBLISH", "c", "hello"]])
    assert bystander.read() == [b"c", b"1"]
    for subscriber in subscribers:
        heard = sorted([subscriber.read(), subscriber.read()])
        assert heard == [Push([b"smessage", b"c", b"hello"]), Push([b"sunsubscribe", b"b", 1])]


def test_a_queued_transaction_is_redirected_at_exec(cluster):
    source, target = cluster.masters
    client = source.server.connect()
    client.pipeline([["MULTI"], ["INCR", "b"]])
    cluster.move(target, SLOT, SLOT)
    assert client("EXEC") == redirect("MOVED", target)
    assert client("EXEC") == Error("ERR EXEC without MULTI")


def test_publish_reaches_every_node_once_and_in_order(cluster):
    listeners = [node.server.connect() for node in cluster.nodes]
    for listener in listeners:
        listener("PSUBSCRIBE", "*")
    for node in cluster.nodes:
        wait_until(lambda n=node: all(words[7] == "connected" for words in n.lines().values()))
        node("CONFIG", "SET", "notify-keyspace-events", "KA")
    messages = [b"%d" % i for i in range(500)] + [b"x" * 3_000_000]
    for sender in cluster.nodes:
        assert {*sender.client.pipeline(["PUBLISH", "news", m] for m in messages)} == {1}
        sender("EVAL", "redis.call('PUBLISH', 'news', 'last')", 0)
        for listener in listeners:
            assert [listener.read()[3] for _ in range(len(messages) + 1)] == [*messages, b"last"]
    cluster.masters[1]("SET", "a", 1)  # Its event stays there.
    cluster.masters[1]("PUBLISH", "news", "end")
    assert listeners[0].read()[3] == b"end"


def test_clusterscan_gives_every_key(cluster):
    keys = {b"k%d" % i for i in range(500)} | {b"{b}%d" % i for i in range(500)}
    with Router(cluster.masters[0].port) as client:
        for key in keys:
            client("SET", key, 1)

        def scan(*options):
            cursor, found = client("CLUSTERSCAN", 0, *options)
            while cursor != b"0":
                cursor, page = client("CLUSTERSCAN", cursor, *options)
                found += page
            return sorted(found)

        assert scan() == sorted(keys)
        assert scan("SLOT", SLOT) == sorted(key for key in keys if slot_of(key) == SLOT)
        assert scan("MATCH", "k1?", "COUNT", 100) == sorted(b"k1%d" % i for i in range(10))
        assert client("CLUSTERSCAN", "x") == Error("ERR Invalid cursor")


def test_announced_addresses(cluster):
    first, second = cluster.masters
    settings = ["cluster-announce-client-ipv4", "127.0.0.9", "cluster-announce-client-port", 1234]
    first("CONFIG", "SET", *settings, "cluster-announce-hostname", "first.test")
    wait_until(lambda: second("GET", "b") == Error(f"MOVED {SLOT} 127.0.0.9:1234"))
    second("CONFIG", "SET", "cluster-preferred-endpoint-type", "hostname")
    assert second("GET", "b") == Error(f"MOVED {SLOT} first.test:1234")
    assert cluster.move(second, SLOT, SLOT)["state"] == b"completed"  # Nodes use the real ones.
