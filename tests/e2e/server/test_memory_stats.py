"""MEMORY STATS's figures add up, and follow what they measure."""

from support.server import wait_until

OVERHEADS = (
    b"startup.allocated",
    b"replication.backlog",
    b"clients.slaves",
    b"clients.normal",
    b"aof.buffer",
    b"lua.caches",
    b"functions.caches",
    b"overhead.db.hashtable.lut",
)
PADDING = "-" * 100_000
LIBRARY = f"#!lua name=big\nredis.register_function('f', function() end) {PADDING}"


def test_each_part_is_measured(start, server):
    client = server.connect(3)
    before = client("MEMORY", "STATS")
    start(replicaof=f"127.0.0.1 {server.port}")
    wait_until(lambda: "state=online" in client.info().get("slave0", ""))
    client("SCRIPT", "LOAD", f"return 1 {PADDING}")
    client("FUNCTION", "LOAD", LIBRARY)
    client.pipeline([["SET", "a", "x" * 4_000_000], ["SELECT", 3], ["SET", "b", 1], ["WAIT", 1, 0]])
    stats, info = client("MEMORY", "STATS"), client.info("memory")

    for name in b"replication.backlog", b"lua.caches", b"functions.caches":
        assert stats[name] - before[name] >= len(PADDING), name
    assert before[b"aof.buffer"] == stats[b"aof.buffer"] == 0
    assert stats[b"script.VMs"] == info["used_memory_vm_total"] > 0
    tables = [stats[name][b"overhead.hashtable.main"] for name in (b"db.0", b"db.3")]
    assert stats[b"overhead.db.hashtable.lut"] == sum(tables)
    assert stats[b"overhead.total"] == sum(stats[name] for name in OVERHEADS)
    assert stats[b"keys.bytes-per-key"] == stats[b"dataset.bytes"] // 2
    sizes = [stats[b"allocator." + name] for name in (b"allocated", b"active", b"resident")]
    assert 4_000_000 < sizes[0] <= sizes[1] <= sizes[2]
