"""What nodes make of an etcd that is absent, wrong, guarded or restored."""

import json
import shutil
import ssl
import subprocess

import pytest

from support.cluster import Cluster, Router
from support.etcd import Etcd, to_base64
from support.replication import Link
from support.server import free_port, frozen, wait_until


def warnings(node):
    return [line for line in node.server.log().splitlines() if "map cannot change" in line]


def the_warning(node):
    (line,) = wait_until(lambda: warnings(node))
    return line


def restart_with(node, **settings):
    node.server.stop()
    node.server.settings |= settings
    node.server.log_path.unlink()
    node.restart()
    return node


def await_etcd(cluster, status):
    wait_until(lambda: all(n.info()["cluster_etcd_status"] == status for n in cluster.nodes))


def test_data_is_served_while_etcd_is_down(new_cluster, etcd):
    cluster = new_cluster(cluster_node_timeout=2000).form(2, replicas=1)
    first, second = cluster.masters
    for node in cluster.nodes:
        node("CLUSTER", "SAVECONFIG")
    etcd.stop()
    await_etcd(cluster, "down")
    second.restart()
    listener = second.server.connect()
    listener("SUBSCRIBE", "news")
    with Router(first.port) as client:
        assert [client("INCR", key) for key in "ab"] == [1, 1]
    wait_until(lambda: first.lines()[second.id][7] == "connected")
    first("PUBLISH", "news", "hello")
    assert listener.read()[2] == b"hello"
    assert first.info()["cluster_state"] == "ok"
    for words in [["DELSLOTS", 1], ["MIGRATION", "IMPORT", 9000, 9000], ["FORGET", second.id]]:
        assert first("CLUSTER", *words).text.startswith(f"ERR etcd at {etcd.url}: Couldn't connect")
    assert cluster.replicas.pop()("CLUSTER", "RESET") == "OK"
    etcd.start()
    await_etcd(cluster, "up")
    assert cluster.move(first, 9000, 9000)["state"] == b"completed"


def test_a_frozen_etcd_holds_up_only_the_admin(new_cluster, etcd):
    node = new_cluster(threads=1).form(2).masters[0]
    admin = node.server.connect()
    with frozen(etcd.process):
        admin.send("CLUSTER", "BUMPEPOCH")
        assert node("SET", "b", 1) == "OK"
        assert node.client.info()["role"] == "master"
        assert "Timeout was reached. The change may still take effect" in admin.read().text


def test_a_node_that_has_only_lost_etcd_has_not_failed(new_cluster, etcd):
    with Link(etcd) as link:
        cluster = new_cluster(cluster_node_timeout=2000)
        watcher = cluster.add_master(0, 100)
        cut_off = cluster.add_master(101, 16383, cluster_etcd=f"http://127.0.0.1:{link.port}")
        lease = f"/cinnabar/leases/{cut_off.id}"
        wait_until(lambda: lease in etcd.records())
        link.cut()
        wait_until(lambda: lease not in etcd.records())
        answered = watcher.lines()[cut_off.id][5]
        wait_until(lambda: int(watcher.lines()[cut_off.id][5]) > int(answered) + 1000)
        assert watcher.lines()[cut_off.id][2] == "master"
        assert watcher.info()["cluster_state"] == "ok"


def test_a_dead_url_is_passed_over(new_cluster, etcd):
    cluster = new_cluster(cluster_etcd=f"http://127.0.0.1:{free_port()}/, {etcd.url}").form(2)
    assert warnings(cluster.masters[0]) == []


def test_a_watch_that_goes_silent_is_started_again(new_cluster, etcd):
    with Link(etcd) as link:
        cluster = new_cluster(cluster_node_timeout=2000)
        first = cluster.add_master(0, 16383)
        second = cluster.add_master(cluster_etcd=f"http://127.0.0.1:{link.port},{etcd.url}")
        wait_until(lambda: f"/cinnabar/leases/{second.id}" in etcd.records())
        link.is_silent = True
        assert first("CLUSTER", "DELSLOTS", 1) == "OK"
        wait_until(lambda: second.layout() == first.layout())


def test_a_watch_that_is_never_answered_is_started_again(new_cluster, etcd):
    with Link(etcd) as link:
        cluster = new_cluster(cluster_node_timeout=2000)
        first, second = cluster.add_master(0, 16383), cluster.add_master()
        link.last_request = b"/v3/watch"
        restart_with(second, cluster_etcd=f"http://127.0.0.1:{link.port},{etcd.url}")
        wait_until(lambda: link.is_silent)
        assert first("CLUSTER", "DELSLOTS", 1) == "OK"
        wait_until(lambda: second.layout() == first.layout())


def test_each_mistake_gets_one_line(new_cluster, etcd, start):
    node = new_cluster().form(2).masters[0]
    new_cluster(cluster_etcd_prefix="/other/").form(2)
    etcd.put("/later/cluster", json.dumps({"format": 2}))
    etcd.put("/foreign/cluster", "hello")
    not_etcd = start(metrics_port=free_port()).settings["metrics_port"]
    for url, prefix, message in [
        (f"http://127.0.0.1:{free_port()}", "/cinnabar/", "Couldn't connect to server"),
        (f"http://127.0.0.1:{not_etcd}", "/cinnabar/", "not as etcd's v3 gateway does"),
        (etcd.url, "/other/", "the prefix /other/ in etcd belongs to another cluster"),
        (etcd.url, "/empty", "etcd has no cluster under /empty/"),
        (etcd.url, "/later/", "in the format of a later Cinnabar"),
        (etcd.url, "/foreign/", "/foreign/cluster in etcd is not Cinnabar's"),
    ]:
        restart_with(node, cluster_etcd=url, cluster_etcd_prefix=prefix)
        assert message in the_warning(node)
        assert message in node("CLUSTER", "DELSLOTS", 1).text
        assert node("SET", "b", 1) == "OK"
    restart_with(node, cluster_etcd_prefix="/other/")
    assert "another cluster" in node("CLUSTER", "RESEED").text


def test_a_user_and_a_password(start, tmp_path):
    with Etcd(tmp_path / "etcd", "--bcrypt-cost", "4").running() as etcd:
        etcd.call("auth/user/add", name="root", password="sesame")
        etcd.call("auth/role/add", name="root")
        etcd.call("auth/user/grant", user="root", role="root")
        etcd.call("auth/user/add", name="node", password="sesame")
        etcd.call("auth/role/add", name="prefix")
        keys = {"key": to_base64("/cinnabar/"), "range_end": to_base64("/cinnabar0")}
        etcd.call("auth/role/grant", name="prefix", perm={"permType": "READWRITE", **keys})
        etcd.call("auth/user/grant", user="node", role="prefix")
        etcd.call("auth/enable")
        settings = {"cluster_etcd_user": "node", "cluster_etcd_password": "sesame"}
        cluster = Cluster(start, cluster_etcd=etcd.url, **settings).form(2)
        etcd.stop(), etcd.start()  # It forgets its tokens.
        await_etcd(cluster, "up")
        assert cluster.move(cluster.masters[1], 0, 0)["state"] == b"completed"
        wrong = cluster.lone_node(cluster_etcd_password="open-barley")
        assert "invalid user ID or password" in the_warning(wrong)
        assert "barley" not in wrong.server.log()
        assert "user name is empty" in the_warning(cluster.lone_node(cluster_etcd_user=None))
        assert "permission denied" in the_warning(cluster.lone_node(cluster_etcd_prefix="/other"))


def test_tls(start, tmp_path):
    for name in ["ca", "etcd", "node"]:
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc"
        command += f" -subj /O={name} -out {name}.crt -keyout {name}.key"
        if name != "ca":
            command += " -CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.create_default_context(cafile=tmp_path / "ca.crt")
    context.load_cert_chain(tmp_path / "node.crt", tmp_path / "node.key")
    flags = ["--cert-file", tmp_path / "etcd.crt", "--key-file", tmp_path / "etcd.key"]
    flags += ["--trusted-ca-file", tmp_path / "ca.crt", "--client-cert-auth"]
    with Etcd(tmp_path / "etcd", *flags, tls=context).running() as etcd:
        cluster = Cluster(
            start,
            cluster_etcd=etcd.url,
            cluster_etcd_ca_cert_file=tmp_path / "ca.crt",
            cluster_etcd_cert_file=tmp_path / "node.crt",
            cluster_etcd_key_file=tmp_path / "node.key",
        ).form(2)
        assert cluster.move(cluster.masters[1], 0, 0)["state"] == b"completed"
        cluster.settle()
        doubter = cluster.lone_node(cluster_etcd_ca_cert_file=None)
        wait_until(lambda: "SSL certificate problem" in doubter.server.log())
        assert doubter.server.log().count("SSL certificate problem") == 1


@pytest.mark.parametrize("has_backup", [False, True])
def test_an_etcd_that_has_gone_back_is_refused_until_it_is_reseeded(new_cluster, etcd, has_backup):
    cluster = new_cluster().form(2, replicas=1)
    first, second = cluster.masters
    data, backup = etcd.folder / "data", etcd.folder / "backup"
    etcd.stop(), shutil.copytree(data, backup), etcd.start()
    first("SET", "b", 1)
    await_etcd(cluster, "up")
    cluster.move(second, 0, 4000)
    layout = cluster.settle().masters[0].layout()
    assert "already has" in first("CLUSTER", "RESEED").text
    etcd.stop(), shutil.rmtree(data)
    if has_backup:
        backup.rename(data)
    etcd.start()
    for node in cluster.nodes:
        wait_until(lambda n=node: "RESEED" in n.info().get("cluster_etcd_error", ""))
    assert "RESEED" in first("CLUSTER", "DELSLOTS", 5000).text
    assert "RESEED" in cluster.lone_node().meet(first).text
    if has_backup:  # A node that had missed it all might have made changes since.
        head = json.loads(etcd.records()["/cinnabar/cluster"]) | {"version": 1000}
        etcd.put("/cinnabar/cluster", json.dumps(head, separators=(",", ":")))
        second("SAVE"), second.restart()
        assert "RESEED" in second.info()["cluster_etcd_error"]
    assert first("CLUSTER", "RESEED") == "OK"
    await_etcd(cluster, "up")
    assert (second.layout(), second("GET", "b")) == (layout, b"1")
    assert cluster.move(first, 0, 4000)["state"] == b"completed"
    cluster.settle()


def test_a_watch_goes_on_after_compaction(new_cluster, etcd):
    cluster = new_cluster().form(2)
    first, second = cluster.masters
    with frozen(second.server.process):
        etcd.stop(), etcd.start()
        for verb in ["DELSLOTS", "ADDSLOTS", "DELSLOTS"]:
            assert first("CLUSTER", verb, 1) == "OK"
        etcd.call("kv/compaction", revision=etcd.call("maintenance/status")["header"]["revision"])
    wait_until(lambda: second.layout() == first.layout())


def test_format_1(new_cluster, etcd):
    """What is in etcd must stay readable by later versions, and by earlier ones beside them."""
    first, second = new_cluster().form(2).masters
    records = {
        key: json.loads(value) for key, value in etcd.records().items() if "invit" not in key
    }
    shard = first("CLUSTER", "MYSHARDID").decode()
    assert " ".join(records["/cinnabar/cluster"]) == "format id secret seed stamp version epoch"
    assert records["/cinnabar/cluster"]["format"] == 1
    assert records[f"/cinnabar/shards/{shard}"] == {
        "master": first.id,
        "epoch": 1,
        "slots": "0-8191",
    }
    node = records[f"/cinnabar/nodes/{first.id}"]
    assert (node["shard"], node["ip"], node["port"]) == (shard, "127.0.0.1", first.port)
    first.server.kill()  # Or it would put its record right.
    etcd.put(f"/cinnabar/nodes/{first.id}", json.dumps(node | {"hostname": "a.test", "more": []}))
    etcd.put("/cinnabar/more/x", "")
    wait_until(lambda: second.lines()[first.id][1].endswith(",a.test"))
    assert warnings(second) == []
