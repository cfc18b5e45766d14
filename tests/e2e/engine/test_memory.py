"""Memory limits, eviction and compaction."""

import random

import pytest

from support.dataset import contents
from support.logs import crash_and_restart
from support.process import skip_without_slab
from support.replication import HOST, settle
from support.resp import Error
from support.server import in_parallel, wait_until

MB = 1 << 20
OOM = Error("OOM command not allowed when used memory > 'maxmemory'.")
VALUE = "v" * 1000
RANKINGS = ["lru", "lfu", "random"]


def run(client, commands):
    """Pipelines in pieces, and checks that nothing is refused."""
    commands, replies = list(commands), []
    for start in range(0, len(commands), 100):
        replies += client.pipeline(commands[start : start + 100])
    assert not [reply for reply in replies if isinstance(reply, Error)]
    return replies


def fill(client, prefix, count, *options):
    run(client, (("SET", f"{prefix}{i}", VALUE, *options) for i in range(count)))


def survivors(client, prefix, count):
    return client("EXISTS", *(f"{prefix}{i}" for i in range(count)))


def used(client):
    return client.info("memory")["used_memory"]


def limit_to(client, room):
    limit = used(client) + room
    assert client("CONFIG", "SET", "maxmemory", limit) == "OK"
    return limit


def test_without_eviction_only_growth_is_refused(client):
    fill(client, "k", 300)
    limit_to(client, -100_000)
    assert client("SET", "new", 1) == OOM
    assert client("EVAL", "return redis.pcall('set', 'new', 1)", 0).text.startswith("OOM")
    assert client.pipeline([("MULTI",), ("GET", "k0"), ("DISCARD",)]) == ["OK", OOM, "OK"]
    assert client("GET", "k0") == VALUE.encode()
    assert client("DEL", *(f"k{i}" for i in range(300))) == 300
    assert client("SET", "new", 1) == "OK"
    assert client("CONFIG", "SET", "maxmemory", 1) == "OK"
    assert client("SET", "new", 1) == OOM
    assert client("CONFIG", "SET", "maxmemory", 0) == "OK"
    assert client("SET", "new", 1) == "OK"


@pytest.mark.parametrize("policy", ["noeviction", "allkeys-lru"])
def test_memory_that_is_being_freed_counts_as_free(start, policy):
    client = start(maxmemory_policy=policy).connect()
    fill(client, "k", 20)
    run(client, (("SADD", "big", *(f"m{i}-{j}" for j in range(1000))) for i in range(50)))
    limit = used(client) - 500_000
    commands = [("MULTI",), ("CONFIG", "SET", "maxmemory", limit), ("DEL", "big"), ("EXEC",)]
    run(client, [*commands, ("SET", "new", 1)])
    assert client("DBSIZE") == 21


@pytest.mark.parametrize("ranking", RANKINGS)
def test_writers_on_every_worker_stay_under_the_limit(start, ranking):
    server = start(maxmemory_policy=f"allkeys-{ranking}")
    client = server.connect()
    limit = limit_to(client, 2 * MB)
    writers = [server.connect() for _ in range(4)]
    for index, writer in enumerate(writers):
        writer("SELECT", index)
    in_parallel(*(lambda writer=writer: fill(writer, "k", 1500) for writer in writers))
    kept = sum(writer("DBSIZE") for writer in writers)
    assert 1000 < kept < 2100
    assert client.info("stats")["evicted_keys"] >= 6000 - kept
    assert used(client) < limit + 100_000


@pytest.mark.parametrize("ranking", [*RANKINGS, "lrm", "ttl"])
def test_volatile_policies_find_every_key_with_a_deadline_and_no_other(start, ranking):
    client = start(maxmemory_policy=f"volatile-{ranking}").connect()
    run(client, (("SET", f"kept{i}", 1) for i in range(5000)))
    client("HSETEX", "fields", "EX", 1000, "FIELDS", 1, "f", "v")
    fill(client, "timed", 30, "EX", 1000)
    client("CONFIG", "SET", "maxmemory", 1)
    assert client.info("stats")["evicted_keys"] <= 30
    wait_until(lambda: client("DBSIZE") == 5001)
    assert client("SET", "new", 1) == OOM
    assert client.info("stats")["evicted_keys"] == 30


def evict_about_a_third(client):
    limit = limit_to(client, -700_000)
    wait_until(lambda: used(client) < limit + 50_000)


def test_the_nearest_deadlines_go_first(start):
    client = start(maxmemory_policy="volatile-ttl").connect()
    fill(client, "late", 1000, "EX", 9000)
    fill(client, "soon", 1000, "EX", 1000)
    evict_about_a_third(client)
    assert survivors(client, "late", 1000) > 950 and survivors(client, "soon", 1000) < 450


def test_the_least_frequent_go_first(start):
    client = start(maxmemory_policy="allkeys-lfu", lfu_decay_time=0).connect()
    fill(client, "hot", 1000)
    run(client, (("STRLEN", f"hot{i}") for i in range(1000)))
    fill(client, "cold", 1000)
    evict_about_a_third(client)
    assert survivors(client, "hot", 1000) > 950 and survivors(client, "cold", 1000) < 450


def test_the_least_recent_go_first(start):
    client = start(maxmemory_policy="allkeys-lru").connect()
    fill(client, "hot", 1000)
    fill(client, "cold", 1000)
    wait_until(lambda: client("OBJECT", "IDLETIME", "cold999") > 0)
    run(client, (("STRLEN", f"hot{i}") for i in range(1000)))
    evict_about_a_third(client)
    assert survivors(client, "hot", 1000) > 950 and survivors(client, "cold", 1000) < 450


@pytest.mark.parametrize("policy, use", [("lru", ["STRLEN"]), ("lrm", ["APPEND", ""])])
def test_keys_in_use_outlast_a_turnover_within_the_second(start, policy, use):
    client = start(maxmemory_policy=f"allkeys-{policy}").connect()
    limit_to(client, 2 * MB)
    lost = 0
    for turn in range(400):
        lost += 100 - survivors(client, "hot", 100) if turn else 0
        run(client, (("SETNX", f"hot{i}", VALUE) for i in range(100)))
        run(client, ((use[0], f"hot{i}", *use[1:]) for i in range(100)))
        fill(client, f"cold{turn}:", 25)
    assert lost < 250  # Evicting at random would lose about 400.


def test_the_least_recently_modified_go_first(start):
    client = start(maxmemory_policy="allkeys-lrm").connect()
    fill(client, "hot", 1000)
    fill(client, "cold", 1000)
    wait_until(lambda: client("OBJECT", "IDLETIME", "cold999") > 0)
    run(client, (("SETRANGE", f"hot{i}", 0, "x") for i in range(1000)))
    for unchanging in (["STRLEN"], ["TOUCH"], ["SETNX", "x"]):
        run(client, ((unchanging[0], f"cold{i}", *unchanging[1:]) for i in range(1000)))
    evict_about_a_third(client)
    assert survivors(client, "hot", 1000) > 950 and survivors(client, "cold", 1000) < 450


def test_a_change_to_a_group_modifies_its_stream(start):
    client = start(maxmemory_policy="allkeys-lrm").connect()
    client("XADD", "s", "*", "a", 1)
    client("RESTORE", "old", 0, client("DUMP", "s"), "IDLETIME", 1000)
    assert client("XLEN", "old") == 1 and client("OBJECT", "IDLETIME", "old") >= 1000
    client("XGROUP", "CREATE", "old", "g", 0)
    assert client("OBJECT", "IDLETIME", "old") < 1000


@pytest.mark.parametrize(
    ("policy", "usage", "is_kept"),
    [
        ("allkeys-lru", "IDLETIME", True),
        ("volatile-lrm", "IDLETIME", True),
        ("volatile-lfu", "FREQ", True),
        ("noeviction", "IDLETIME", False),
    ],
)
def test_the_ranking_outlasts_a_restart(start, policy, usage, is_kept):
    server = start(maxmemory_policy=policy, lfu_decay_time=0)
    client = server.connect()
    client("SET", "new", 1)
    client.pipeline([("RESTORE", "old", 0, client("DUMP", "new"), usage, 200), ("SAVE",)])
    server.kill()
    client = server.start().connect()
    assert client("OBJECT", usage, "new") < 200
    assert (client("OBJECT", usage, "old") >= 200) == is_kept


def test_each_command_is_one_use(start):
    client = start(maxmemory_policy="allkeys-lfu", lfu_log_factor=0, lfu_decay_time=0).connect()
    commands = [("SET", "k", 1), ("GET", "k"), ("INCR", "k"), ("SET", "k", VALUE), ("TOUCH", "k")]
    for uses, command in enumerate(commands):
        client(*command)
        assert client("OBJECT", "FREQ", "k") == 5 + uses
    run(client, [("STRLEN", "k")] * 300)
    assert client("OBJECT", "FREQ", "k") == 255
    assert "idle time not tracked" in client("OBJECT", "IDLETIME", "k").text


def test_an_eviction_is_announced(start):
    server = start(maxmemory_policy="allkeys-random", notify_keyspace_events="Ee")
    client, listener, watcher = server.connect(), server.connect(), server.connect()
    listener("SUBSCRIBE", "__keyevent@0__:evicted")
    client("SET", "k", 1)
    watcher("WATCH", "k")
    client("CONFIG", "SET", "maxmemory", 1)
    assert listener.read() == [b"message", b"__keyevent@0__:evicted", b"k"]
    client("CONFIG", "SET", "maxmemory", 0)
    assert watcher.pipeline([("MULTI",), ("EXEC",)]) == ["OK", None]


def test_evictions_reach_the_log_and_replicas_whose_buffers_evict_nothing(start):
    master = start(maxmemory_policy="allkeys-lru", appendonly="yes", repl_backlog_size="10mb")
    replica = start(replicaof=f"{HOST} {master.port}", maxmemory=1, maxmemory_policy="allkeys-lru")
    settle(master, replica)
    client = master.connect()
    limit_to(client, 2 * MB)
    fill(client, "k", 6000)
    client("CONFIG", "SET", "maxmemory", 0)
    assert 1000 < client("DBSIZE") < 2500
    assert client.info("memory")["mem_not_counted_for_evict"] > 6_000_000
    settle(master, replica)
    expected = contents(master)
    assert contents(replica) == expected

    follower = replica.connect()
    follower("CONFIG", "SET", "replica-ignore-maxmemory", "no")
    wait_until(lambda: follower("DBSIZE") == 0)
    crash_and_restart(master)
    assert contents(master) == expected


def test_a_pause_holds_eviction(start):
    client = start(maxmemory_policy="allkeys-lru").connect()
    fill(client, "k", 10)
    client("CLIENT", "PAUSE", 10**9, "WRITE")
    client("CONFIG", "SET", "maxmemory", 1)
    assert client("PING") == "PONG" and client("DBSIZE") == 10
    client("CLIENT", "UNPAUSE")
    wait_until(lambda: client("DBSIZE") == 0)


def test_a_snapshot_keeps_what_is_evicted_while_it_runs(start):
    server = start(maxmemory_policy="allkeys-random")
    client = server.connect()
    fill(client, "k", 5000)
    run(client, (("SADD", f"big{i % 2}", *range(i * 1000, i * 1000 + 1000)) for i in range(20)))
    expected = contents(server)
    client = server.connect()
    run(client, [("BGSAVE",), ("CONFIG", "SET", "maxmemory", 1)])
    wait_until(lambda: client("DBSIZE") == 0)
    wait_until(lambda: not client.info("persistence")["rdb_bgsave_in_progress"])
    crash_and_restart(server)
    assert contents(server) == expected


def test_the_largest_unprotected_client_is_evicted(start):
    server = start(maxmemory_clients="3mb")
    client, protected, large, small = (server.connect() for _ in range(4))
    assert protected("CLIENT", "NO-EVICT", "ON") == "OK"
    assert b" flags=e " in protected("CLIENT", "INFO")
    run(protected, [("MULTI",)] + [("SET", "k", VALUE)] * 1500)
    run(large, [("WATCH", f"{i}{VALUE}") for i in range(900)])
    run(small, [("SUBSCRIBE", f"{i}{VALUE}") for i in range(100)])
    assert client.info("stats")["evicted_clients"] == 0
    client("CONFIG", "SET", "maxmemory", "100mb", "maxmemory-clients", "2%")
    assert large.is_closed()
    assert client.info("stats")["evicted_clients"] == 1
    assert protected("DISCARD") == "OK" and small("PING") == [b"pong", b""]
    wait_until(lambda: client.info("memory")["mem_clients_normal"] < 200_000)


def test_memory_reports(server):
    client = server.connect(protocol=3)
    fill(client, "k", 100)
    assert 1000 < client("MEMORY", "USAGE", "k1", "SAMPLES", 0) < 1100
    assert client("MEMORY", "USAGE", "missing") is None
    assert client("MEMORY", "USAGE", "k1", "SAMPLES", -1) == Error("ERR syntax error")
    stats = client("MEMORY", "STATS")
    assert stats[b"keys.count"] == 100 and stats[b"db.0"][b"overhead.hashtable.main"] > 0
    assert stats[b"dataset.bytes"] + stats[b"overhead.total"] == stats[b"total.allocated"]
    assert client("MEMORY", "PURGE") == "OK"
    assert client("MEMORY", "MALLOC-STATS").startswith(b"Slab pages")
    assert client("MEMORY", "DOCTOR").startswith(b"Neither")


def resident(client):
    return client.info("memory")["used_memory_rss"]


def test_the_limit_holds_for_resident_memory_as_sizes_drift(start):
    client = start(maxmemory="20mb", maxmemory_policy="allkeys-lru").connect()
    skip_without_slab(client)
    empty, count = resident(client), 100_000
    run(client, (("SET", i, b"v" * (100 + 1000 * i // count)) for i in range(count)))
    wait_until(lambda: resident(client) < empty + 32 * MB)


ADD = {
    "hash": lambda key, member: ("HSET", key, member, member),
    "set": lambda key, member: ("SADD", key, member),
    "zset": lambda key, member: ("ZADD", key, hash(member) % 50, member),
    "list": lambda key, member: ("RPUSH", key, member),
    "stream": lambda key, member: ("XADD", key, "*", "field", member),
    "string": lambda key, member: ("APPEND", key, member),
}
READ = {
    "hash": lambda key: ("HGETALL", key),
    "set": lambda key: ("SMEMBERS", key),
    "zset": lambda key: ("ZRANGE", key, 0, -1, "WITHSCORES"),
    "list": lambda key: ("LRANGE", key, 0, -1),
    "stream": lambda key: ("XRANGE", key, "-", "+"),
    "string": lambda key: ("GET", key),
}


@pytest.mark.parametrize("kind", ADD)
def test_compaction_gives_memory_back_and_keeps_the_data(start, kind):
    client = start(activedefrag="no").connect()
    skip_without_slab(client)
    rng = random.Random(1)
    large, small = [f"large{i}" for i in range(10)], [f"small{i}" for i in range(2000)]
    writes = [(key, 400) for key in large * 3000] + [(key, 50) for key in small * 2]
    rng.shuffle(writes)
    run(client, (ADD[kind](key, f"{i:0{size}}") for i, (key, size) in enumerate(writes)))
    if kind == "string":  # Large ones are not in slab pages.
        fill(client, "filler", 10_000)
        client("DEL", *(f"filler{i}" for i in range(10_000) if i % 10))
    client("DEL", *large[1:], *small[200:])
    reads = [READ[kind](key) for key in [large[0], *small[:200]]]
    before = run(client, reads)
    wait_until(lambda: client.info("memory")["allocator_frag_bytes"] > 6 * MB)
    sparse = resident(client)

    client("CONFIG", "SET", "activedefrag", "yes")
    wait_until(lambda: client.info("memory")["allocator_frag_bytes"] < 4 * MB)
    wait_until(lambda: resident(client) < sparse - 2 * MB)
    assert run(client, reads) == before
    assert client.info("stats")["active_defrag_hits"] > 0


@pytest.mark.parametrize("policy", ["noeviction", "allkeys-lru"])
def test_keys_flushed_during_a_snapshot_leave_their_room(client, policy):
    client.pipeline([("SET", f"old{i}", random.randbytes(3000)) for i in range(8000)])
    limit = ("CONFIG", "SET", "maxmemory", "15mb", "maxmemory-policy", policy)
    writes = [("SET", f"new{i}", 1) for i in range(100)]
    replies = client.pipeline([("BGSAVE",), ("FLUSHDB",), limit, *writes, ("DBSIZE",)])
    assert replies[1:] == ["OK"] * 102 + [100]
