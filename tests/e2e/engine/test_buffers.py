"""Clients' buffers: input that cannot run is left unread, and large strings are not copied."""

import random
import select
import socket
import struct

import pytest

from support.resp import Connection, Error, encode
from support.server import in_parallel, wait_until

MB = 1 << 20


def used(client):
    return client.info("memory")["used_memory"]


def send_until_stuck(connection, frame, most=256 * MB):
    """Sends copies of a frame for as long as they are taken. Returns how many bytes that was."""
    stream, sent = memoryview(frame * (MB // len(frame))), 0
    connection.socket.setblocking(False)
    while sent < most and select.select([], [connection.socket], [], 0.5)[1]:
        sent += connection.socket.send(stream[sent % len(stream) :])
    connection.socket.settimeout(30)
    return sent


STALLS = {
    "blocked": (["PING"], ["BLPOP", "queue", 0], ["RPUSH", "queue", 1]),
    "paused": (["CLIENT", "PAUSE", 600_000, "WRITE"], ["SET", "a", 1], ["CLIENT", "UNPAUSE"]),
}


@pytest.mark.parametrize("stall", STALLS)
def test_a_client_that_cannot_run_is_not_read_and_loses_nothing(server, client, stall):
    prepare, stalled_command, release = STALLS[stall]
    client(*prepare)
    stalled, frame = server.connect(), encode("APPEND", "log", "x" * 1000)
    stalled.send(*stalled_command)
    whole_frames = send_until_stuck(stalled, frame) // len(frame)
    assert client.info("memory")["mem_clients_normal"] < 3 * MB
    client(*release)
    stalled.read()
    assert [stalled.read() for _ in range(whole_frames)][-1] == whole_frames * 1000


@pytest.mark.parametrize("is_reset", [False, True])
def test_a_client_that_is_not_read_is_still_seen_to_leave(server, client, is_reset):
    leaver = server.connect()
    leaver.send("BLPOP", "queue", 0)
    if is_reset:
        send_until_stuck(leaver, encode("PING"))
        leaver.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    else:
        leaver.send_all([["SET", "key", "v" * 1000]] * 1050)
    wait_until(lambda: client.info("clients")["blocked_clients"] == 1)
    leaver.close()
    wait_until(lambda: client.info("clients")["blocked_clients"] == 0)
    assert client.pipeline([["RPUSH", "queue", 1], ["LLEN", "queue"]]) == [1, 1]


def test_a_bulk_load_leaves_a_full_cache_full(start):
    server = start(maxmemory_policy="allkeys-lru")
    client, loader, count = server.connect(), server.connect(), 150_000
    client("CONFIG", "SET", "maxmemory", used(client) + 8 * MB)
    replies = []
    in_parallel(
        lambda: loader.send_all(["SET", f"key:{i:08}", "v" * 100] for i in range(count)),
        lambda: replies.append(loader.replies.read(count * 5)),
    )
    assert replies == [b"+OK\r\n" * count]
    assert client("DBSIZE") > 40_000


READS = {
    "get": [["GET", "big"]],
    "mget": [["MGET", "big", "missing", "big"]],
    "multi": [["MULTI"], ["GET", "big"], ["GETEX", "big"], ["EXEC"]],
    "range": [["GETRANGE", "big", 1, -2]],
}


@pytest.mark.parametrize("read", READS)
def test_slow_readers_share_a_large_string(server, client, read):
    client("SET", "big", random.randbytes(16 * MB))
    expected, before = client.pipeline(READS[read]), used(client)
    readers = [server.connect() for _ in range(5)]
    for reader in readers:
        reader.send_all([*READS[read], ["INCR", "served"]])
    wait_until(lambda: client("GET", "served") == b"5")
    assert used(client) < before + 4 * MB
    client("DEL", "big")
    for reader in readers:
        assert [reader.read() for _ in READS[read]] == expected
    wait_until(lambda: used(client) < before - 15 * MB)
    assert client.info("memory")["mem_not_counted_for_evict"] == 0


@pytest.mark.parametrize(
    "write",
    [
        ["SET", "big", "other"],
        ["APPEND", "big", "tail"],
        ["SETRANGE", "big", 15 * MB, "middle"],
        ["SETBIT", "big", 15 * MB * 8, 1],
        ["BITFIELD", "big", "SET", "u8", 15 * MB * 8, 255],
        ["BITOP", "NOT", "big", "big"],
        ["GETDEL", "big"],
        ["FLUSHALL"],
    ],
    ids=lambda words: words[0],
)
def test_a_later_write_does_not_change_a_reply(server, client, write):
    value, reader = bytes(16 * MB), server.connect()
    client("SET", "big", value)
    reader.send_all([["GET", "big"], ["INCR", "served"]])
    wait_until(lambda: client("GET", "served"))
    assert not isinstance(client(*write), Error)
    assert client("GET", "big") != value
    assert reader.read() == value


def test_replies_of_every_size_arrive_in_order(server):
    rng, client = random.Random(1), Connection(server.settings["port"])
    values = {f"k{size}": rng.randbytes(size) for size in [0, 9, 5000, 16384, 70_000, 900_000]}
    client.pipeline(["SET", key, value] for key, value in values.items())
    for _ in range(4):
        batches = [rng.choices(list(values), k=rng.randint(1, 5)) for _ in range(150)]
        for keys in batches:
            if rng.random() < 0.1:
                client.send_all([["CLIENT", "REPLY", "SKIP"], ["MGET", *values]])
            client.send("MGET", *keys)
        for keys in batches:
            assert client.read() == [values[key] for key in keys]
    client.close()


def test_shared_strings_count_towards_the_output_limit(server, client):
    client("SET", "big", bytes(8 * MB))
    client("CONFIG", "SET", "client-output-buffer-limit", f"normal {20 * MB} 0 0")
    server.connect().send("MGET", "big", "big", "big")
    wait_until(lambda: client.info("stats")["client_output_buffer_limit_disconnections"] == 1)


def test_a_shared_string_counts_as_its_readers_memory_once_its_key_is_gone(server, client):
    client("SET", "big", bytes(32 * MB))
    client("CONFIG", "SET", "maxmemory-clients", "10mb")
    server.connect().send_all([["GET", "big"], ["INCR", "served"]])
    wait_until(lambda: client("GET", "served"))
    assert client.info("stats")["evicted_clients"] == 0
    client("DEL", "big")
    wait_until(lambda: client.info("stats")["evicted_clients"] == 1)


def test_unread_replies_do_not_empty_a_cache(start):
    server = start(maxmemory_policy="allkeys-lru")
    client = server.connect()
    client.pipeline(["SET", i, "v" * 1000] for i in range(10_000))
    client("RPUSH", "list", *["e" * 1000] * 8000)
    client("CONFIG", "SET", "maxmemory", used(client) * 5 // 4)
    for _ in range(10):
        server.connect().send_all([["LRANGE", "list", 0, -1], ["INCR", "served"]])
    wait_until(lambda: client("GET", "served") == b"10")
    assert client("SET", "one", "more") == "OK"
    assert client.info("stats")["evicted_keys"] == 0


def test_a_large_message_to_slow_subscribers_does_not_empty_a_cache(start):
    server = start(maxmemory_policy="allkeys-lru")
    client = server.connect()
    client.pipeline(["SET", i, "v" * 1000] for i in range(20_000))
    client("CONFIG", "SET", "maxmemory", used(client) * 2)
    for _ in range(40):
        server.connect()("SUBSCRIBE", "news")
    replies = client.pipeline([["PUBLISH", "news", bytes(2 * MB)], *[["SET", "one", "more"]] * 50])
    assert replies == [40] + ["OK"] * 50
    assert client.info("stats")["evicted_keys"] == 0
    server.disconnect_all()
    client = server.connect()
    wait_until(lambda: client.info("memory")["mem_clients_normal"] in range(MB))
