"""A cluster of one node, which needs no etcd."""

import random
import subprocess

import pytest

from support.cluster import SLOTS, Node, slot_of
from support.replication import write_at_random
from support.resp import Error
from support.server import Server, wait_until


@pytest.fixture
def start_alone(start):
    return lambda **more: Node(start(cluster_enabled="yes", cluster_claim_all_slots="yes", **more))


@pytest.fixture
def node(start_alone):
    return start_alone()


def refusal_to_start(folder, **settings):
    folder.mkdir(exist_ok=True)
    words = Server(folder, cluster_enabled="yes", **settings).command_line()
    result = subprocess.run(words, capture_output=True, text=True, timeout=60, check=False)
    assert result.returncode == 1
    return result.stderr


def scan(node, *options):
    cursor, keys = 0, []
    while cursor != b"0":
        cursor, page = node("SCAN", cursor, *options)
        keys += page
    return sorted(keys)


def test_it_serves_once_it_has_every_slot(start):
    node = Node(start(cluster_enabled="yes"))
    assert node("SET", "k", 1) == Error("CLUSTERDOWN Hash slot not served")
    assert node("CLUSTER", "ADDSLOTS", slot_of("k")) == "OK"
    assert node("SET", "k", 1) == Error("CLUSTERDOWN The cluster is down")
    assert node("CONFIG", "SET", "cluster-require-full-coverage", "no") == "OK"
    assert node("SET", "k", 1) == "OK"
    assert node.client.info()["redis_mode"] == "cluster"
    assert node.info()["cluster_etcd_status"] == "none"
    assert "without cluster-etcd" in node("CLUSTER", "MEET", "127.0.0.1", node.port).text


def test_it_keeps_its_id_its_slots_and_its_keys(start):
    node = Node(start(cluster_enabled="yes", appendonly="yes"))
    node("CLUSTER", "ADDSLOTSRANGE", 0, SLOTS - 1)
    node("SET", "k", 1)
    node.restart()
    assert node.layout() == {node.id: ["-", "0-16383"]}
    assert node("GET", "k") == b"1"


def test_slots_are_those_of_the_specification(node):
    rng = random.Random(1)
    keys = [bytes(rng.choices(b"{}ab\0\xff", k=rng.randrange(40))) for _ in range(3000)]
    assert node("CLUSTER", "KEYSLOT", "123456789") == 0x31C3
    assert node.client.pipeline(["CLUSTER", "KEYSLOT", k] for k in keys) == [*map(slot_of, keys)]


def test_keys_are_counted_and_listed(start_alone):
    node = start_alone(cluster_databases=3)
    tagged = sorted(b"{t}%d" % i for i in range(1000))
    others = [b"k%d" % i for i in range(3000) if slot_of(b"k%d" % i) != slot_of("t")]
    node.client.pipeline(["SET", key, 1] for key in tagged + others)
    assert node("CLUSTER", "COUNTKEYSINSLOT", slot_of("t")) == 1000
    assert sorted(node("CLUSTER", "GETKEYSINSLOT", slot_of("t"), 5000)) == tagged
    assert len(node("CLUSTER", "GETKEYSINSLOT", slot_of("t"), 7)) == 7
    assert scan(node, "COUNT", 100) == sorted(node("KEYS", "*")) == sorted(tagged + others)
    assert scan(node, "MATCH", "{t}*") == sorted(node("KEYS", "{t}*")) == tagged
    assert len({node("RANDOMKEY") for _ in range(200)} - {*tagged}) > 50

    assert [node("MOVE", "{t}1", 2), node("SELECT", 2), node("DBSIZE")] == [1, "OK", 1]
    assert node("CLUSTER", "GETKEYSINSLOT", slot_of("t"), 7) == [b"{t}1"]
    assert node("SELECT", 3) == Error("ERR DB index is out of range")
    assert node("CLUSTER", "FLUSHSLOT", slot_of("t")) == "OK"
    assert [node("DBSIZE"), node("SELECT", 0), node("DBSIZE")] == [0, "OK", len(others)]
    sizes = f"1={len(others)}"
    wait_until(lambda: node.client.info("keysizes") == {"db0_distrib_strings_sizes": sizes})


def test_files_pass_between_the_two_modes(start, tmp_path):
    settings = {"folder": tmp_path / "data", "enable_debug_command": "yes"}
    plain = start(**settings)
    write_at_random(plain, seed=1, steps=3000, names=["lists", "sets", "zsets", "streams"])
    client = plain.connect()
    digest = client("DEBUG", "DIGEST")
    client("SAVE")
    plain.stop()
    node = Node(start(cluster_enabled="yes", cluster_databases=16, **settings))
    assert node("DEBUG", "DIGEST") == digest
    assert 0 < node.info()["cluster_slots_assigned"] < SLOTS  # Those of its keys.
    node("SAVE")
    node.server.stop()
    assert start(**settings).connect()("DEBUG", "DIGEST") == digest


def test_a_log_with_a_trim_opens_in_both_modes(start, start_alone):
    node = start_alone(appendonly="yes")
    node.client.pipeline([["SET", "a", 1], ["SET", "b", 1], ["CLUSTER", "FLUSHSLOT", slot_of("a")]])
    node.restart()
    assert node("KEYS", "*") == [b"b"]
    node.server.stop()
    assert start(folder=node.server.folder, appendonly="yes").connect()("KEYS", "*") == [b"b"]


def test_keys_expire_untouched(node):
    node.client.pipeline(["SET", i, 1, "PX", 1] for i in range(2000))
    wait_until(lambda: node("DBSIZE") == 0)


def test_eviction_finds_the_cold_keys_of_one_large_slot(start_alone):
    node = start_alone(maxmemory_policy="allkeys-lfu")
    hot = [f"hot{i}" for i in range(1000)]
    node.client.pipeline(["SET", f"{{cold}}{i}", "x" * 200] for i in range(30000))
    node.client.pipeline([verb, key] for verb in ["INCR", "GET", "GET", "GET"] for key in hot)
    node("CONFIG", "SET", "maxmemory", node.client.info()["used_memory"] - 3_000_000)
    wait_until(lambda: node.client.info()["evicted_keys"] > 10000)
    assert sum(node.client.pipeline(["EXISTS", key] for key in hot)) == len(hot)


def test_slot_stats(start_alone):
    node = start_alone(cluster_slot_stats_enabled="yes")
    node.client.pipeline([["SET", "a", "x" * 5000], ["MSET", "b", 1, "{b}2", 2], ["GET", "a"]])

    def first(metric):
        ((slot, words),) = node("CLUSTER", "SLOT-STATS", "ORDERBY", metric, "LIMIT", 1)
        return slot, dict(zip(words[::2], words[1::2], strict=True))[metric.encode()]

    assert first("key-count") == (slot_of("b"), 2)
    assert first("network-bytes-in") == (slot_of("a"), 5029 + 20)
    assert first("network-bytes-out") == (slot_of("a"), 5 + 5009)
    assert first("memory-bytes") == (slot_of("a"), pytest.approx(5000, rel=0.1))
    assert first("cpu-usec")[1] > 0
    node("CONFIG", "RESETSTAT")
    assert first("network-bytes-in") == (0, 0)


def test_hot_keys_of_some_slots(node):
    node("HOTKEYS", "START", "METRICS", 1, "NET", "SLOTS", 1, slot_of("a"))
    node.client.pipeline([["GET", "a"], ["GET", "b"]])
    (report,) = node.server.connect(3)("HOTKEYS", "GET")
    assert report[b"selected-slots"] == [[slot_of("a")]]
    assert report[b"by-net-bytes"] == [b"a", 25]
    assert report[b"net-bytes-all-commands-all-slots"] == 50


def test_nodes_conf_as_people_save_it(node):
    node.server.stop()
    path = node.server.folder / "nodes.conf"
    text = path.read_bytes().replace(b"\n", b"\r\n\r\n").replace(b"0-16383", b"0-16382")
    path.write_bytes(b"\xef\xbb\xbf" + text.replace(b"myself,master", b"MYSELF,Master"))
    node.server.settings["cluster_claim_all_slots"] = "no"
    node.restart()
    assert node.layout() == {node.id: ["-", "0-16382"]}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0-16383", "0-16384", "line 1 is damaged"),
        ("currentEpoch 0", "currentEpoch x", "line 2 is damaged"),
        ("myself,", "", "no line is marked myself"),
        ("vars", f"{'a' * 40} :1@2 master - 0 0 0 connected 5\nvars", "a slot has two owners"),
        ("vars", f"{'a' * 40} :1@2 master - 0 0 0 connected\nvars", "needs cluster-etcd"),
    ],
)
def test_a_bad_nodes_conf_is_named_and_kept(node, old, new, message):
    node.server.stop()
    path = node.server.folder / "nodes.conf"
    path.write_text(text := path.read_text().replace(old, new))
    assert message in refusal_to_start(node.server.folder)
    assert path.read_text() == text


def test_other_refusals_to_start(node, tmp_path):
    assert "another server is using it" in refusal_to_start(node.server.folder)
    assert "CLUSTER REPLICATE" in refusal_to_start(tmp_path / "a", replicaof="127.0.0.1 1")
    assert "URLs such as" in refusal_to_start(tmp_path / "b", cluster_etcd="127.0.0.1:2379")
