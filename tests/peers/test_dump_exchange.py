"""Payloads of every type and encoding go both ways between Cinnabar and the real servers."""

import pytest

from support.rdb import contents, fill, oldest_stream

PEERS = ["redis", "valkey"]
LIBRARY = "#!lua name=lib\nredis.register_function('seven', function() return 7 end)"


def carry(source, target, keys):
    for key in keys:
        assert target("RESTORE", key, 0, source("DUMP", key), "REPLACE") == "OK", key
        assert contents(target, key) == contents(source, key), key


@pytest.mark.parametrize("compression", ["yes", "no"])
@pytest.mark.parametrize("peer", PEERS)
def test_values_go_both_ways(start, peer, compression):
    ours = start(rdbcompression=compression).connect(3)
    checks = {"sanitize_dump_payload": "yes"}
    theirs = start(peer, rdbcompression=compression, **checks).connect(3)
    keys = fill(theirs)
    carry(theirs, ours, keys)
    # Valkey cannot read Redis's form of field deadlines, which is the one that we write.
    keys = [key for key in keys if peer == "redis" or not key.startswith(b"timed")]
    carry(ours, theirs, keys)
    ours("FLUSHALL")
    fill(ours)
    carry(ours, theirs, keys)


def test_released_entries_go_both_ways(start):
    ours, theirs = start().connect(3), start("redis").connect(3)
    fill(theirs)
    assert theirs("XNACK", "stream", "g", "FAIL", "IDS", 2, "2-2", "1-1") == 2
    carry(theirs, ours, ["stream"])
    carry(ours, theirs, ["stream"])


def test_the_oldest_streams_are_read_as_redis_reads_them(start):
    clients = start().connect(3), start("redis").connect(3)
    assert [client("RESTORE", "s", 0, oldest_stream()) for client in clients] == ["OK", "OK"]
    assert contents(clients[0], "s") == contents(clients[1], "s")


@pytest.mark.parametrize("peer", PEERS)
def test_functions_and_migration_go_both_ways(start, peer):
    servers = start(), start(peer)
    for source, target in (servers, servers[::-1]):
        here, there = source.connect(), target.connect()
        here("FUNCTION", "LOAD", "REPLACE", LIBRARY)
        assert there("FUNCTION", "RESTORE", here("FUNCTION", "DUMP"), "FLUSH") == "OK"
        assert there("FCALL", "seven", 0) == 7
        here("RPUSH", "list", source.port)
        moved = here("LRANGE", "list", 0, -1)
        assert here("MIGRATE", "127.0.0.1", target.port, "list", 0, 30000) == "OK"
        assert (here("EXISTS", "list"), there("LRANGE", "list", 0, -1)) == (0, moved)
