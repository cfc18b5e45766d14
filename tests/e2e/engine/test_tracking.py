"""CLIENT TRACKING, for client-side caches."""

import random
import threading

import pytest

from support.resp import Push
from support.server import in_parallel, wait_until


def invalidated(client):
    """The keys in the invalidations that have been sent so far. None stands for all keys."""
    client.send("PING")
    keys = []
    while isinstance(reply := client.read(), Push):
        keys += reply[1] or [None]
    return keys


@pytest.fixture
def tracked(server):
    def connect(*options):
        client = server.connect(3)
        assert client("CLIENT", "TRACKING", "ON", *options) == "OK"
        return client

    return connect


def test_a_key_that_was_read_is_invalidated_once(client, tracked):
    cache = tracked()
    cache("MGET", "a", "b")
    client.pipeline([("SET", "a", 1), ("SET", "a", 2), ("SET", "c", 1)])
    assert invalidated(cache) == [b"a"]
    client("FLUSHALL")
    assert invalidated(cache) == [None]


def test_an_eviction_is_announced_before_the_read_that_shows_it(start):
    cache = start(threads=1).connect(3)  # Or another worker might be evicting during the read.
    cache.pipeline([("CLIENT", "TRACKING", "ON"), ("SET", "k", 1, "EX", 1000), ("GET", "k")])
    limit = cache.info()["used_memory"] + 2_000_000
    cache("CONFIG", "SET", "maxmemory", limit, "maxmemory-policy", "volatile-random")
    cache.send_all([("SETRANGE", "big", 4_000_000, "x"), ("GET", "k")])
    assert [cache.read() for _ in range(3)] == [4_000_001, [b"invalidate", [b"k"]], None]


def test_expiry_and_reads_inside_scripts(client, tracked):
    cache = tracked()
    script = "redis.call('SET', 'k', 1, 'PX', 5) return redis.call('GET', 'k')"
    assert cache("EVAL", script, 0) == b"1"
    assert cache.read() == [b"invalidate", [b"k"]]


def test_opting_in_and_out(client, tracked):
    for mode, answer, expected in [("OPTIN", "YES", b"chosen"), ("OPTOUT", "NO", b"other")]:
        cache = tracked(mode)
        cache.pipeline([("CLIENT", "CACHING", answer), ("GET", "chosen"), ("GET", "other")])
        client("MSET", "chosen", 1, "other", 1)
        assert invalidated(cache) == [expected]


def test_broadcast_by_prefix_without_own_writes(client, tracked):
    cache = tracked("BCAST", "PREFIX", "user:", "NOLOOP")
    cache("SET", "user:own", 1)
    client("MSET", "user:1", 1, "user:2", 2, "page:1", 1)
    assert sorted(invalidated(cache)) == [b"user:1", b"user:2"]
    assert "overlaps" in cache("CLIENT", "TRACKING", "ON", "BCAST", "PREFIX", "u").text


def test_redirect_to_a_resp2_subscriber(server, client, tracked):
    listener = server.connect()
    listener_id = listener("CLIENT", "ID")
    listener("SUBSCRIBE", "__redis__:invalidate")
    cache = tracked("REDIRECT", listener_id)
    cache("MGET", "a", "b")
    client("SET", "a", 1)
    assert listener.read() == [b"message", b"__redis__:invalidate", [b"a"]]
    client.pipeline([("CLIENT", "KILL", "ID", listener_id), ("SET", "b", 1)])
    assert cache.read() == [b"tracking-redir-broken", listener_id]


def test_table_is_bounded_by_early_invalidation(client, tracked):
    client("CONFIG", "SET", "tracking-table-max-keys", 10)
    cache = tracked()
    cache("MGET", *range(50))
    assert len(set(invalidated(cache))) == 40
    assert client.info("stats")["tracking_total_keys"] == 10


@pytest.mark.parametrize("options", [(), ("BCAST",)])
def test_a_cache_never_keeps_a_stale_value(server, tracked, options):
    """Counters only rise, so after a round trip a cached one must be no lower than was acked."""
    keys, done = [b"k%d" % i for i in range(4)], threading.Event()
    acknowledged = dict.fromkeys(keys, 0)

    def write(key):
        own = server.connect()
        while not done.is_set():
            acknowledged[key] = own("INCR", key)

    def read(seed):
        rng, link, cache = random.Random(seed), tracked(*options), {}
        try:
            for _ in range(500):
                floor, key = dict(acknowledged), rng.choice(keys)
                link.send("GET", key)
                while isinstance(reply := link.read(), Push):
                    cache = {k: v for k, v in cache.items() if k not in reply[1]}
                cache[key] = int(reply or 0)
                assert all(value >= floor[k] for k, value in cache.items())
        finally:
            done.set()

    in_parallel(*(lambda k=k: write(k) for k in keys), *(lambda s=s: read(s) for s in range(3)))


def test_a_served_client_gets_its_reply_before_the_invalidation_that_it_caused(client, tracked):
    cache = tracked()
    cache("LLEN", "to")
    cache.send("BLMOVE", "from", "to", "LEFT", "LEFT", 0)
    wait_until(lambda: client.info("clients")["blocked_clients"])
    client("RPUSH", "from", "a")
    assert [cache.read(), cache.read()] == [b"a", [b"invalidate", [b"to"]]]


def test_a_read_that_blocked_is_tracked_from_when_it_is_served(client, tracked):
    cache = tracked()
    cache.send("XREAD", "BLOCK", 0, "STREAMS", "s", 0)
    wait_until(lambda: client.info("clients")["blocked_clients"])
    client("XADD", "s", "*", "f", 1)
    while isinstance(cache.read(), Push):
        pass
    invalidated(cache)
    client("XADD", "s", "*", "f", 2)
    assert invalidated(cache) == [b"s"]


def blocked_clients(client):
    return int(client.info("clients")["blocked_clients"])


def test_noloop_hears_of_a_move_that_its_push_set_off(server, client):
    tracker, mover = server.connect(3), server.connect()
    tracker("CLIENT", "TRACKING", "ON", "NOLOOP")
    tracker("LRANGE", "target", 0, -1)
    mover.send("BLMOVE", "source", "target", "LEFT", "LEFT", 0)
    wait_until(lambda: blocked_clients(client) == 1)
    tracker.send_all([("RPUSH", "source", "x"), ("PING",)])
    assert [b"invalidate", [b"target"]] in [tracker.read() for _ in range(2)]


@pytest.mark.parametrize("is_transaction", [False, True])
def test_a_woken_client_first_hears_what_came_before(server, client, is_transaction):
    sleeper = server.connect(3)
    sleeper("CLIENT", "TRACKING", "ON")
    sleeper("SUBSCRIBE", "news")
    writes = [("SET", "cached", 1), ("PUBLISH", "news", "hi"), ("RPUSH", "queue", "x")]
    for _ in range(30):
        sleeper("GET", "cached")
        sleeper.send("BLPOP", "queue", 0)
        wait_until(lambda: blocked_clients(client) == 1)
        client.pipeline([("MULTI",), *writes, ("EXEC",)] if is_transaction else writes)
        assert [sleeper.read()[0] for _ in range(3)] == [b"invalidate", b"message", b"queue"]
