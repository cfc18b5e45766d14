"""cinnabar-cli -c and --cluster, with real nodes."""

import subprocess

import pytest

from support.cluster import Router, key_in, mark
from support.server import free_port

LIBRARY = "#!lua name=greetings\nredis.register_function('greet', function() return 'hello' end)"


@pytest.fixture
def cluster(new_cluster):
    """It has no nodes yet."""
    return new_cluster()


@pytest.fixture
def cli(cli_for):
    return cli_for(free_port())


def slots_of(node):
    return node.layout()[node.id][1:]


def master_of(node):
    return node.layout()[node.id][0]


def test_create(cluster, cli):
    nodes = [cluster.lone_node() for _ in range(6)]
    create = ["--cluster", "create", *(f"localhost:{node.port}" for node in nodes)]
    create += ["--cluster-replicas", 1]
    assert "Nothing was changed" in cli(*create, feed="yes please\n").errors
    assert slots_of(nodes[0]) == []
    assert "are one node" in cli.failure(*create, nodes[0].address)

    nodes[1]("ACL", "SETUSER", "default", "-cluster|meet")
    assert f"{nodes[1].port} refused CLUSTER MEET: NOPERM" in cli.failure(*create, feed="yes\n")
    nodes[1]("ACL", "SETUSER", "default", "+cluster|meet")
    assert "[OK] All 16384 slots covered." in cli.output(*create, REDISCLI_CLUSTER_YES="1")

    assert [slots_of(node) for node in nodes[:3]] == [["0-5460"], ["5461-10922"], ["10923-16383"]]
    assert [master_of(node) for node in nodes[3:]] == [node.id for node in nodes[:3]]
    assert all(node.layout() == nodes[0].layout() for node in nodes)
    assert all(node.info()["cluster_state"] == "ok" for node in nodes)
    assert "in a cluster already" in cli.failure(*create, "--cluster-yes")


def test_check_info_and_redirects(cluster, cli_for):
    first, second = cluster.form(2, replicas=1).masters
    cli, key, slot = cli_for(first.port), key_in([9000]), 9000
    assert cli.output("-c", "SET", key, "v") == "OK\n" and second("GET", key) == b"v"
    info = cli.output("--cluster", "info", "127.0.0.1", first.port)
    assert info.splitlines()[:3] == [
        f"{first.address} ({first.id[:8]}...) -> 0 keys | 8192 slots | 1 slaves.",
        f"{second.address} ({second.id[:8]}...) -> 1 keys | 8192 slots | 0 slaves.",
        "[OK] 1 keys in 2 masters.",
    ]
    check = ["--cluster", "check", first.address]
    output = cli.output(*check, "--cluster-search-multiple-owners")
    assert f"M: {second.id} {second.address}\n   slots:[8192-16383] (8192 slots) master\n" in output
    assert f"   replicates {first.id}\n" in output and output.count("[OK]") == 4

    mark(second, first, slot)
    assert cli.output("-c", "SET", f"{{{key}}}new", "v") == "OK\n"
    assert first("CLUSTER", "COUNTKEYSINSLOT", slot) == 1
    status, output, _ = cli(*check, "--cluster-search-multiple-owners")
    assert status == 1 and f"{first.address} has keys in others' slots [9000]" in output
    assert f"{first.address} has slots in importing state 9000." in output
    assert f"{second.address} has slots in migrating state 9000." in output
    assert "Mend the cluster" in cli.failure("--cluster", "rebalance", first.address)

    second.server.kill()
    status, output, errors = cli(*check)
    assert status == 1 and "missing:[8192-16383]" in output and second.id in errors
    assert cli("--cluster", "info", first.address).status == 0


def test_add_and_remove_nodes(cluster, cli):
    (first,) = cluster.form(1, replicas=1).masters
    master, replica, chosen = (cluster.lone_node() for _ in range(3))
    assert first("FUNCTION", "LOAD", LIBRARY) == master("FUNCTION", "LOAD", LIBRARY)
    add = ["--cluster", "add-node", master.address, f"localhost:{first.port}"]
    assert "it has functions" in cli.failure(*add)
    master("FUNCTION", "FLUSH")
    master("ACL", "SETUSER", "default", "-cluster|meet")
    assert "NOPERM" in cli.failure(*add)
    master("ACL", "SETUSER", "default", "+cluster|meet")
    cli.output(*add)
    assert master("FUNCTION", "LIST") == first("FUNCTION", "LIST")
    assert "in a cluster already" in cli.failure(*add)

    cli.output("--cluster", "add-node", replica.address, first.address, "--cluster-slave")
    add = ["--cluster", "add-node", chosen.address, first.address, "--cluster-slave"]
    assert f"ID '{replica.id}'" in cli.failure(*add, "--cluster-master-id", replica.id)
    cli.output(*add, "--cluster-master-id", first.id)
    layout = first.layout()
    assert [layout[node.id][0] for node in (master, replica, chosen)] == ["-", master.id, first.id]

    remove = ["--cluster", "del-node", master.address]
    assert "still has slots" in cli.failure(*remove, first.id)
    assert "No node has the ID 'nobody'" in cli.failure(*remove, "nobody")
    cli.output(*remove, master.id)
    assert list(master.lines()) == [master.id] and master_of(replica) == first.id
    assert all(master.id not in node.lines() for node in (*cluster.nodes, replica, chosen))

    chosen.server.kill()
    assert "cannot be reached" in cli.failure("--cluster", "del-node", first.address, chosen.id)


def test_rebalance_out_and_in_again(cluster, cli):
    first, second = cluster.form(2).masters
    third = cluster.add_master()
    cluster.settle()
    with Router(first.port) as router:
        assert all(router("SET", number, number) == "OK" for number in range(300))
        rebalance = ["--cluster", "rebalance", first.address]
        assert "No rebalancing needed" in cli.output(*rebalance)
        assert "[OK] 5461 slots moved." in cli.output(*rebalance, "--cluster-use-empty-masters")
        assert slots_of(third) == ["5462-10922"]
        assert first.layout() == second.layout() == third.layout()

        cli.output(*rebalance, "--cluster-weight", f"{first.id[:10]}=3", f"{third.id}=0")
        assert (slots_of(first), slots_of(third)) == (["0-12287"], [])
        assert all(router("GET", number) == b"%d" % number for number in range(300))
    cli.output("--cluster", "del-node", first.address, third.id)
    assert len(first.lines()) == 2


def test_every_node_gets_tls_and_the_password(cluster, cli_for, tmp_path):
    command = "openssl req -x509 -newkey ed25519 -noenc -subj /CN=node -out crt -keyout key"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    crt, key, ports = tmp_path / "crt", tmp_path / "key", [free_port() for _ in range(3)]
    tls = {"tls_cert_file": crt, "tls_key_file": key, "tls_ca_cert_file": crt}
    for port in ports:
        node = cluster.lone_node(tls_port=port, tls_cluster="yes", tls_replication="yes", **tls)
        node("ACL", "SETUSER", "ann", "on", ">sesame", "~*", "+@all")
        node("ACL", "SETUSER", "default", "off")
    cli, addresses = cli_for(ports[0]), [f"127.0.0.1:{port}" for port in ports]
    secure = ["--tls", "--cacert", crt, "--cert", crt, "--key", key]
    assert "NOAUTH" in cli.failure("--cluster", "info", addresses[0], *secure)
    secure += ["--user", "ann", "-a", "sesame"]
    cli.output("--cluster", "create", *addresses, "--cluster-yes", *secure)
    assert cli.output("-c", *secure, "INCR", key_in([16000])) == "1\n"
    assert "[OK] 1 keys in 3 masters." in cli.output(*secure, "--cluster", "check", addresses[0])
