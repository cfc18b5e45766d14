"""A master and its replicas that fail over by themselves, outside cluster mode."""

import shutil

import pytest

from support.group import NAME, replication
from support.resp import Error
from support.server import wait_until

QUICK = {"cluster_node_timeout": 1000}


def master_port(member):
    address = member.connect()("SENTINEL", "GET-MASTER-ADDR-BY-NAME", NAME)
    return address and int(address[1])


def test_a_replica_takes_over_every_database_and_says_so(new_group):
    group = new_group(cluster_lossless="yes", **QUICK).form(2)
    master, (replica,) = group.master(), group.replicas()
    listener = replica.connect()
    listener("PSUBSCRIBE", "+*")
    client = master.connect()
    assert client.pipeline([["SELECT", 9], ["MSET", "a", 1, "b", 2]]) == ["OK", "OK"]
    master.kill()
    message = f"{NAME} 127.0.0.1 {master.port} 127.0.0.1 {replica.port}"
    assert listener.read()[2:] == [b"+switch-master", message.encode()]
    assert listener.read()[2] == b"+slave"
    assert replica.connect().pipeline([["SELECT", 9], ["MGET", "a", "b"]])[1] == [b"1", b"2"]
    master.start()
    group.settle()
    assert master_port(master) == replica.port


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ("master", ["FAILOVER"]),
        ("master", ["SENTINEL", "FAILOVER", NAME]),
        ("last", ["SENTINEL", "FAILOVER", NAME]),
        ("heir", ["REPLICAOF", "NO", "ONE"]),
    ],
)
def test_orders_to_fail_over(new_group, asked, words):
    group = new_group(cluster_node_timeout=2000)
    members = {"master": group.add(), "last": group.add(), "heir": group.add(replica_priority=1)}
    group.settle()
    bystander = members["master"].connect()
    assert bystander.pipeline([["SET", "k", 1], ["WAIT", 2, 0]]) == ["OK", 2]
    assert members[asked].connect()(*words) == "OK"
    assert bystander.is_closed()
    assert group.settle().master() is members["heir"]
    assert members["heir"].connect()("INCR", "k") == 2


@pytest.mark.parametrize("words", [["FAILOVER"], ["SENTINEL", "FAILOVER", NAME]])
def test_a_transaction_cannot_fail_over(new_group, words):
    master = new_group().form(2).master()
    replies = master.connect().pipeline([["MULTI"], ["SET", "a", 1], words, ["EXEC"]])
    assert "not allowed inside a transaction" in str(replies)
    assert replication(master)["role"] == "master"


def test_a_member_that_has_not_synced_cannot_replace_a_master_that_is_well(new_group):
    group = new_group()
    master = group.add(requirepass="secret")
    newcomer = group.add()
    assert "yet to sync" in newcomer.connect()("REPLICAOF", "NO", "ONE").text
    assert group.master() is master


def test_a_master_that_shuts_down_heeds_priorities(new_group):
    group = new_group()
    master, *_, heir = (group.add(replica_priority=number) for number in (100, 0, 50, 9))
    group.settle()
    master.connect().pipeline([["SET", "k", 1], ["WAIT", 3, 0]])
    master.connect().send("SHUTDOWN", "FAILOVER")
    wait_until(lambda: "Now a master" in heir.log())


def test_only_the_map_chooses_a_members_master(new_group, start):
    member = new_group().form(1).master()
    assert "group" in member.connect()("REPLICAOF", "127.0.0.1", start().port).text
    assert replication(member)["role"] == "master"


def test_a_server_with_keys_of_its_own_joins_only_when_told(new_group, start):
    group = new_group().form(1)
    master, loner = group.master(), start()
    loner.connect().pipeline([["SET", "own", 1], ["SAVE"]])
    loner.stop()
    loner.settings |= group.settings | {"cluster_node_timeout": 200}
    loner.start()
    assert "would replace this server's keys" in loner.log()
    assert loner.connect()("SET", "k", 1).text.startswith("MASTERDOWN")
    assert master_port(loner) is None
    assert loner.connect()("REPLICAOF", "127.0.0.1", master.port) == "OK"
    wait_until(lambda: master_port(loner) == master.port)


def test_replicas_of_another_server_form_the_group_when_one_is_promoted(new_group, start):
    old = start()
    old.connect()("SET", "k", 1)
    group = new_group(replicaof=f"127.0.0.1 {old.port}")
    first, second = group.add(), group.add()
    wait_until(lambda: first.connect()("GET", "k") == second.connect()("GET", "k") == b"1")
    assert first.connect()("REPLICAOF", "NO", "ONE") == "OK"
    assert group.settle().master() is first
    assert first.connect()("INCR", "k") == 2
    wait_until(lambda: second.connect()("GET", "k") == b"2")


def test_a_master_that_comes_back_without_its_files_wipes_nothing(new_group):
    group = new_group(**QUICK).form(2)
    master, (replica,) = group.master(), group.replicas()
    assert master.connect().pipeline([["SET", "k", 1], ["WAIT", 1, 0]]) == ["OK", 1]
    master.kill()
    shutil.rmtree(master.folder)
    master.start()
    wait_until(lambda: master_port(master) == replica.port)
    assert group.settle().master() is replica
    assert master.connect()("GET", "k") == b"1"
    assert len(replica.connect()("SENTINEL", "REPLICAS", NAME)) == 1


def test_a_forgotten_member_joins_again(new_group):
    group = new_group().form(2)
    admin, (replica,) = group.master().connect(), group.replicas()
    replica.kill()
    wait_until(lambda: admin("SENTINEL", "RESET", "*") and not admin("SENTINEL", "SLAVES", NAME))
    replica.start()
    wait_until(lambda: admin("SENTINEL", "SLAVES", NAME))
    group.settle()


def test_a_replica_can_be_hidden_from_clients(new_group):
    group = new_group().form(2)
    admin, (replica,) = group.master().connect(), group.replicas()
    assert admin("SENTINEL", "REPLICAS", NAME)
    replica.connect()("CONFIG", "SET", "replica-announced", "no")
    wait_until(lambda: not admin("SENTINEL", "REPLICAS", NAME))


def test_groups_and_a_cluster_share_an_etcd(new_group, new_cluster):
    masters = [new_group(cluster_group=name).form(1).master() for name in ("a", "b")]
    assert new_cluster().form(2).masters[0]("SET", "b", 1) == "OK"
    assert [master.connect()("INCR", "k") for master in masters] == [1, 1]


def test_sentinel_is_unknown_outside_a_group(client):
    assert client("SENTINEL", "MASTERS").text.startswith("ERR unknown command")
    assert isinstance(client("CONFIG", "SET", "cluster-lossless", "yes"), Error)
