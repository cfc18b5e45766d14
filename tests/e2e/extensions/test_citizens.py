"""Every type in samples/ goes wherever a core type does. test_restarts.py undoes their writes."""

import random
import shutil

import pytest

from samples import SAMPLES
from support.dataset import FAR, contents
from support.faults import SaverGate
from support.logs import crash_and_restart, rewrite
from support.replication import follow, info, settle
from support.resp import Error
from support.server import in_parallel, wait_until
from support.writes import filling, instance, templates

MB = 1 << 20
EACH_TYPE = pytest.mark.parametrize("kind", SAMPLES)


def run(client, commands):
    commands = list(commands)
    for first in range(0, len(commands), 500):
        replies = client.pipeline(commands[first : first + 500])
        assert not [reply for reply in replies if isinstance(reply, Error)]


def fill_all(client, size=40):
    run(
        client,
        (
            words
            for kind in SAMPLES
            for key in "ab"
            for words in filling(kind, f"{{{kind}}}{key}", size)
        ),
    )


def writes(kind, rng, count, keys=None):
    keys = keys or [f"{{{kind}}}a", f"{{{kind}}}b"]
    chosen = rng.choices(templates(SAMPLES[kind].WRITES), k=count)
    return [instance(rng, template, *rng.sample(keys, 2)) for template in chosen]


def write_all(client, seed, count=30):
    rng = random.Random(seed)
    commands = [words for kind in SAMPLES for words in writes(kind, rng, count)]
    rng.shuffle(commands)
    client.pipeline(commands)


def memory(client, field="used_memory"):
    return client.info("memory")[field]


@EACH_TYPE
def test_the_commands_for_any_key_work(client, kind):
    sample = SAMPLES[kind]
    run(client, filling(kind, "k", 40))
    whole = sample.read(client, "k")
    assert client("TYPE", "k") == sample.TYPE
    assert client("SCAN", 0, "COUNT", 10**6, "TYPE", sample.TYPE) == [b"0", [b"k"]]
    run(client, [("COPY", "k", "copy"), ("RESTORE", "dumped", FAR, client("DUMP", "k"), "ABSTTL")])
    client.pipeline(writes(kind, random.Random(1), 20, ["k", "k"]))
    assert sample.read(client, "k") != whole
    run(client, [("RENAME", "copy", "renamed"), ("MOVE", "renamed", 1)])
    assert sample.read(client, "dumped") == whole
    client("SELECT", 1)
    assert sample.read(client, "renamed") == whole
    assert client("GET", "renamed").text.startswith("WRONGTYPE")


def test_replicas_and_the_log_end_as_the_master_does(start):
    master = start(appendonly="yes", repl_diskless_sync_delay=0)
    client = master.connect()
    fill_all(client)
    write_all(client, 1)
    replica = follow(start(), master)
    settle(master, replica)
    in_parallel(*(lambda seed=seed: write_all(master.connect(), seed) for seed in range(3)))
    settle(master, replica)
    expected = contents(master)
    assert contents(replica) == expected
    assert info(replica)["unexpected_error_replies"] == 0
    replica.stop()

    for preamble in None, "yes", "no":
        if preamble:
            client("CONFIG", "SET", "aof-use-rdb-preamble", preamble)
            assert rewrite(client) == "ok"
        client = crash_and_restart(master)
        assert contents(master) == expected


def test_a_rule_outlasts_a_slot_move_and_a_log_of_commands(new_cluster):
    cluster = new_cluster(appendonly="yes", aof_use_rdb_preamble="no")
    first, second = cluster.add_master(0, 16383), cluster.add_master()
    commands = "CREATE {k}a; CREATE {k}b; CREATERULE {k}a {k}b AGGREGATION sum 9; ADD {k}a 1 2"
    run(first.client, (f"TS.{text.strip()}".split() for text in commands.split(";")))
    assert cluster.move(second, 0, 16383)["state"] == b"completed"
    assert rewrite(second.client) == "ok"
    second.restart()
    wait_until(lambda: second("TS.ADD", "{k}a", 10, 1) == 10)
    assert second("TS.GET", "{k}b") == [0, "2"]


def test_slots_move_with_them_as_they_are_written_to(new_cluster):
    cluster = new_cluster()
    first, second = cluster.add_master(0, 16383), cluster.add_master()
    model = cluster.lone_node(cluster_claim_all_slots="yes")
    for node in first, model:
        fill_all(node.client)
    assert cluster.move(second, 0, 16383)["state"] == b"completed"
    for node in second, model:
        write_all(node.client, 1)
    assert contents(second.server) == contents(model.server)


@EACH_TYPE
def test_a_snapshot_has_a_large_value_as_it_was_and_holds_up_no_write(start, tmp_path, kind):
    gate, sample = SaverGate(tmp_path), SAMPLES[kind]
    server = start(environment=gate.environment, rdbcompression="no")
    client = server.connect()
    run(client, [("SET", "first", bytes(MB)), *filling(kind, "large", sample.LARGE)])
    size, at_cut = client("MEMORY", "USAGE", "large"), sample.read(client, "large")
    assert size > 256 * 1024

    gate.close()
    client("BGSAVE")
    changes = writes(kind, random.Random(1), 50, ["large", "large"])
    client(*changes[0])
    assert memory(client, "mem_not_counted_for_evict") < size / 2 + 64 * 1024
    client.pipeline([*changes, ("DEL", "large")])
    gate.open()
    wait_until(lambda: not client.info("persistence")["rdb_bgsave_in_progress"])
    wait_until(lambda: memory(client, "mem_not_counted_for_evict") == 0)

    (folder := tmp_path / "copy").mkdir()
    shutil.copy(server.folder / "dump.rdb", folder)
    assert sample.read(start(folder=folder, rdbcompression="no").connect(), "large") == at_cut


@EACH_TYPE
def test_its_memory_is_counted_compacted_and_evicted(start, kind):
    client = start(maxmemory_policy="allkeys-random", activedefrag="no").connect()
    run(client, filling(kind, "model", 200))
    whole, size = SAMPLES[kind].read(client, "model"), client("MEMORY", "USAGE", "model")
    empty, count = memory(client), 4 * MB // size
    run(client, (("COPY", "model", i) for i in range(count)))
    assert 0.7 < (memory(client) - empty) / count / client("MEMORY", "USAGE", 0) < 1.3

    if "slab" in memory(client, "mem_allocator"):
        run(client, (("COPY", "model", i) for i in range(count, 4 * count)))
        client("DEL", *(i for i in range(4 * count) if i % 8))
        client("CONFIG", "SET", "activedefrag", "yes")
        wait_until(lambda: memory(client, "allocator_frag_bytes") < 5 * MB)
    assert SAMPLES[kind].read(client, "0") == whole

    client("CONFIG", "SET", "maxmemory", empty + MB)
    wait_until(lambda: client("SET", "k", 1) == "OK" and memory(client) < empty + 1.1 * MB)
    assert client.info("stats")["evicted_keys"] > 0


@EACH_TYPE
def test_its_category_grants_its_commands_and_key_rules_hold(server, client, kind):
    first, *_ = commands = filling(kind, "mine", 3)[1:]
    categories = client("COMMAND", "INFO", first[0])[0][6]
    [own] = set(categories) - {"@write", "@fast", "@slow"}
    client("ACL", "SETUSER", "u", "on", "nopass", "~mine", f"+{own}")
    user = server.connect()
    user("AUTH", "u", "x")
    run(user, commands)
    assert user(*filling(kind, "theirs", 3)[1]).text.startswith("NOPERM")
    client("ACL", "SETUSER", "u", "-@write")
    assert user(*first).text.startswith("NOPERM")
