"""The kinds of request that Jedis and Redisson send get Redis's replies, type for type.

Neither library is in Debian, conda-forge or npm, so neither is run. These scripts are our own, over
the commands and binary layouts that those libraries use.
"""

import hashlib
import struct

import pytest

from support.dataset import contents
from support.resp import Error, plain

# Redisson's codecs write binary, so values hold NULs, line ends and bytes that are not UTF-8.
VALUES = [b"", b"\0", b"\x03\xff\r\n\0tea", bytes(range(256)) * 300]
NOW = 1_800_000_000_123


class Twins:
    """A connection to each server. Every reply must be the same on both, and is returned."""

    def __init__(self, servers, protocol):
        self.connections = [server.connect(protocol) for server in servers]

    def __call__(self, *words):
        self.send(*words)
        return self.read()

    def send(self, *words):
        for connection in self.connections:
            connection.send(*words)

    def read(self):
        ours, theirs = (connection.read_typed() for connection in self.connections)
        assert ours == theirs
        return plain(ours)

    def run(self, script, keys, *arguments):
        return self("EVAL", script, len(keys), *keys, *arguments)

    def subscribe(self, channel):
        assert self("SUBSCRIBE", channel)[2] == 1
        return self


@pytest.fixture
def servers(start):
    ours, theirs = start(), start("redis")
    yield ours, theirs
    assert contents(ours) == contents(theirs)


@pytest.fixture(params=[2, 3], ids=["resp2", "resp3"])
def connect(servers, request):
    return lambda: Twins(servers, request.param)


def sized(value):
    """What the format Lc0 holds."""
    return struct.pack("<Q", len(value)) + value


def test_the_life_of_a_connection_in_a_jedis_pool(servers):
    both = Twins(servers, protocol=2)
    assert both("ACL", "SETUSER", "shop", "on", ">secret", "~*", "+@all") == "OK"
    assert both("AUTH", "shop", "wrong").text.startswith("WRONGPASS")
    assert both("AUTH", "shop", "secret") == both("SELECT", 3) == "OK"
    assert both("CLIENT", "SETNAME", "pool-1") == "OK"
    assert both("PING") == "PONG"  # On every borrowing.

    assert both("SET", "stock", 5, "nx", "pxat", NOW * 2) == "OK"
    assert both("WATCH", "stock") == both("MULTI") == "OK"
    assert both("DECR", "stock") == both("HMSET", "order", "item", VALUES[2]) == "QUEUED"
    assert both("EXEC") == [4, "OK"]
    assert both("WATCH", "stock") == both("MULTI") == "OK"
    assert both("DEL", "stock") == "QUEUED"
    assert both("DISCARD") == both("UNWATCH") == "OK"  # On return, if a transaction was left open.

    assert both("PING") == "PONG"
    assert both("CLIENT", "GETNAME") == b"pool-1"
    assert both("GET", "stock") == b"4"
    assert both("QUIT") == "OK"
    assert all(connection.is_closed() for connection in both.connections)


@pytest.mark.parametrize("protocol", [2, 3])
def test_struct_layouts(servers, protocol):
    both = Twins(servers, protocol)
    pack = "return struct.pack(ARGV[1], unpack(ARGV, 2))"
    unpack = "return {struct.unpack(ARGV[1], ARGV[2])}"
    short = b"\xfe\0" * 100  # Its length needs the top bit of a B.
    for value in VALUES:
        size, pair = len(value), sized(short) + sized(value)
        for layout, arguments, data, fields in [
            ("dLc0", [NOW, size, value], struct.pack("<d", NOW) + sized(value), [NOW, value]),
            ("Lc0Lc0", [200, short, size, value], pair, [short, value]),
            ("Lc0Lc0h", [200, short, size, value, -2], pair + b"\xfe\xff", [short, value, -2]),
            (
                "Lc0Lc0Lc0",
                [200, short, size, value, 0, ""],
                pair + sized(b""),
                [short, value, b""],
            ),
            (
                "BBc0Lc0",
                [255, 200, short, size, value],
                b"\xff\xc8" + short + sized(value),
                [255, short, value],
            ),
        ]:
            assert both.run(pack, [], layout, *arguments) == data
            assert both.run(unpack, [], layout, data) == [*fields, len(data) + 1]
            assert "data string too short" in both.run(unpack, [], layout, data[:-1]).text


def test_a_map_whose_entries_carry_their_idle_limit(connect):
    put = """
        local map, deadlines, channel = unpack(KEYS)
        local field, value, now, idle = unpack(ARGV)
        redis.call('ZADD', deadlines, now + idle, field)
        redis.call('HSET', map, field, struct.pack('dLc0', idle, #value, value))
        return redis.call('PUBLISH', channel, struct.pack('Lc0Lc0', #field, field, #value, value))
    """
    touch = """
        local field, now = unpack(ARGV)
        local idle, value = struct.unpack('dLc0', redis.call('HGET', KEYS[1], field))
        redis.call('ZADD', KEYS[2], 'XX', now + idle, field)
        return value
    """
    evict = """
        local due = redis.call('ZRANGEBYSCORE', KEYS[2], 0, ARGV[1], 'LIMIT', 0, 100)
        redis.call('ZREM', KEYS[2], unpack(due))
        return redis.call('HDEL', KEYS[1], unpack(due))
    """
    keys = ["map", "deadlines:{map}", "created:{map}"]
    both, listener = connect(), connect().subscribe(keys[2])
    for value in VALUES:
        field = value[:9]
        assert both.run(put, keys, field, value, NOW, 500) == 1
        assert listener.read()[2] == sized(field) + sized(value)
    assert both.run(touch, keys, field, NOW + 400) == value
    assert both.run(evict, keys, NOW + 500) == len(VALUES) - 1
    assert float(both("ZSCORE", keys[1], field)) == NOW + 900

    # "Never" is a score too large for a double to hold exactly.
    both.run("redis.call('ZADD', KEYS[2], 92233720368547758, ARGV[1])", keys, field)
    assert float(both("ZSCORE", keys[1], field)) == 92233720368547758.0


def test_a_reentrant_lock_that_announces_its_release(connect):
    hold = """
        local owner = redis.call('HKEYS', KEYS[1])[1]
        if owner and owner ~= ARGV[1] then return redis.call('PTTL', KEYS[1]) > 0 end
        local depth = redis.call('HINCRBY', KEYS[1], ARGV[1], ARGV[2])
        redis.call('PEXPIRE', KEYS[1], depth * 600000)
        if depth == 0 then redis.call('PUBLISH', KEYS[2], depth) end
    """
    keys, digest = ["lock", "released:{lock}"], hashlib.sha1(hold.encode()).hexdigest()
    both, waiter = connect(), connect().subscribe(keys[1])

    def change(owner, step):
        return both("EVALSHA", digest, 2, *keys, owner, step)

    assert change("ann:1", 1) == Error("NOSCRIPT No matching script. Please use EVAL.")
    assert both("SCRIPT", "LOAD", hold) == digest.encode()
    assert [change("ann:1", 1), change("ann:1", 1), change("bob:7", 1)] == [None, None, 1]
    assert both("WAIT", 0, 1000) == 0
    assert [change("ann:1", -1), change("bob:7", 1), change("ann:1", -1)] == [None, 1, None]
    assert waiter.read() == [b"message", keys[1].encode(), b"0"]
    assert both("EXISTS", "lock") == 0


def test_a_delayed_queue_that_wakes_a_blocked_reader(connect):
    offer = """
        local due, id, value = unpack(ARGV)
        return redis.call('ZADD', KEYS[1], due, struct.pack('Bc0Lc0', #id, id, #value, value))
    """
    deliver = """
        for _, entry in ipairs(redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', ARGV[1])) do
            redis.call('RPUSH', KEYS[2], (select(2, struct.unpack('Bc0Lc0', entry))))
        end
        redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', ARGV[1])
        return redis.call('ZRANGE', KEYS[1], 0, 0, 'WITHSCORES')[2]
    """
    both, reader, keys = connect(), connect(), ["delayed:{queue}", "queue"]
    for number, value in enumerate(VALUES):
        assert both.run(offer, keys, NOW + number, bytes([number] * 8), value) == 1
    for number, value in enumerate(VALUES[:-1]):
        reader.send("BLPOP", "queue", 0)
        assert both.run(deliver, keys, NOW + number) == b"%d" % (NOW + number + 1)
        assert reader.read() == [b"queue", value]


def test_scripts_that_make_up_key_names_and_search_for_them(connect):
    add = """
        redis.call('HSETNX', KEYS[1], ARGV[1], ARGV[2])
        return redis.call('SADD', '{' .. KEYS[1] .. '}:' .. ARGV[2], ARGV[3])
    """
    drop = """
        local found = redis.call('KEYS', '{' .. KEYS[1] .. '}:*')
        return redis.call('DEL', KEYS[1], unpack(found))
    """
    both = connect()
    for number in range(300):
        for name in ("multimap", "kept"):
            assert both.run(add, [name], number % 100, f"id{number % 100}", number) == 1
    assert both.run(drop, ["multimap"]) == both("DBSIZE") == 101
