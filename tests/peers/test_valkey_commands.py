"""What Valkey adds to the data commands gets Valkey's replies, and whatever a master writes gives
the same data on a Cinnabar replica and from the master's log.

SEED in the environment chooses another run.
"""

import os
import random
import time

import pytest

from generators.grammar import generate
from support.dataset import FAR, contents, fill
from support.replication import HOST, follow, settle
from support.server import wait_until
from support.valkey import ADDITIONS, FAMILIES, ODD_WRITES

SEED = int(os.environ.get("SEED", "1"))
LATEST_FIELD_DEADLINE = 2**48 - 1


def test_replies_agree(start):
    ours, theirs = (start(peer).connect() for peer in (None, "valkey"))
    for words, view in generate(ADDITIONS, random.Random(SEED), 4000):
        for client in ours, theirs:
            client.send(*words)
        assert view(ours.read_typed()) == view(theirs.read_typed()), str(words)[:500]


def test_scripts_have_all_that_a_peer_gives_them(start):
    script = """
        local names = {}
        for name, value in pairs(_G) do
            if not name:find('^__') then names[#names + 1] = name end
            if type(value) == 'table' and name ~= '_G' then
                for field in pairs(value) do names[#names + 1] = name .. '.' .. field end
            end
        end
        return names"""
    ours, redis, valkey = (
        set(start(peer, lua_enable_deprecated_api="yes").connect()("EVAL", script, 0))
        for peer in (None, "redis", "valkey")
    )
    assert ours == redis | valkey


def held(server):
    """Cinnabar holds no field's deadline beyond what Redis's files can."""
    data = contents(server)
    for key, value in data.items():
        if key != "libraries" and value[0] == "hash":
            value[2].update(
                (name, (text, min(deadline, LATEST_FIELD_DEADLINE)))
                for name, (text, deadline) in value[2].items()
            )
    return data


def has_negative_offset(words):
    """Valkey's result for such a range depends on the set's encoding."""
    names = [str(word).upper() for word in words]
    return names[0] == "ZRANGESTORE" and "LIMIT -" in " ".join(names)


@pytest.fixture(params=["valkey", "redis"])
def trio(start, request):
    """A master, a Cinnabar replica, and a replica of the master's own kind as the standard.
    A master keeps a few changes to itself, such as a BITFIELD that only grows its string."""
    master = start(request.param, appendonly="yes", repl_diskless_sync_delay=0)
    ours, theirs = follow(start(), master), follow(start(request.param), master)
    settle(master, ours, theirs)
    return master, ours, theirs


def assert_log_gives(start, master, data):
    master.stop()
    assert held(start(folder=master.folder, appendonly="yes")) == data


def test_every_generated_write_is_replayed(start, trio):
    master, ours, theirs = trio
    client, rng = master.connect(), random.Random(SEED)
    apart = "streams", "vector_sets"  # Tests of their own compare what must agree in these.
    families = [family for name, family in FAMILIES.items() if name not in apart]
    for _ in range(12):
        steps = generate(families + ADDITIONS + ODD_WRITES, rng, 400)
        client.pipeline(words for words, _ in steps if not has_negative_offset(words))
        settle(master, ours, theirs)
        assert held(ours) == held(theirs)
    assert_log_gives(start, master, held(theirs))


def copies(client):
    """Commands that carry a master's own payloads."""
    for key in client("KEYS", "*"):
        yield "RESTORE", key + b":soon", 10**8, client("DUMP", key), "IDLETIME", 5
        yield "RESTORE", key, FAR, client("DUMP", key), "REPLACE", "ABSTTL", "FREQ", 5
    yield "RESTORE", "text", 5, client("DUMP", "text"), "REPLACE", "ABSTTL"
    for policy in "REPLACE", "FLUSH":
        yield "FUNCTION", "RESTORE", client("FUNCTION", "DUMP"), policy


BLOCKING = [
    ("BLPOP", "awaited", 0),
    ("BRPOPLPUSH", "awaited", "moved", 0),
    ("BLMOVE", "awaited", "moved", "LEFT", "RIGHT", 0),
    ("BLMPOP", 0, 1, "awaited", "RIGHT", "COUNT", 2),
    ("BZPOPMAX", "ranked", 0),
    ("BZMPOP", 0, 1, "ranked", "MIN", "COUNT", 2),
]
ON_EXPIRED_FIELDS = [
    ("HSET", "brief", "a", 2),
    ("HSETNX", "brief", "b", 2),
    ("HINCRBY", "brief", "c", 2),
    ("HINCRBYFLOAT", "brief", "d", 2.5),
    ("HSETEX", "brief", "KEEPTTL", "FIELDS", 1, "e", 2),
    ("HSETEX", "brief", "FNX", "EX", 10**6, "FIELDS", 1, "f", 2),
    ("HGETEX", "brief", "PERSIST", "FIELDS", 1, "g"),
    ("HGETDEL", "brief", "FIELDS", 2, "h", "lasting"),
]


def test_payloads_wakings_and_expiry_are_replayed(start, trio):
    master, ours, theirs = trio
    client = master.connect()
    fill(client, extensions=False)
    assert set(client.pipeline(copies(client))) == {"OK"}
    assert client("MIGRATE", HOST, start().port, "", 0, 10**4, "KEYS", "set3", "hash3") == "OK"

    for words in BLOCKING:
        master.connect().send(*words)
    wait_until(lambda: client.info("clients")["blocked_clients"] == len(BLOCKING))
    client.pipeline([("RPUSH", "awaited", *range(9)), ("ZADD", "ranked", *range(12))])

    client("HSET", "brief", *(word for name in [*"abcdefghi", "lasting"] for word in (name, 1)))
    client.pipeline([("HPEXPIRE", "brief", 1, "FIELDS", 9, *"abcdefghi"), ("PSETEX", "gone", 1, 1)])
    time.sleep(0.003)
    client.pipeline([*ON_EXPIRED_FIELDS, ("APPEND", "gone", "again"), ("SPUBLISH", "news", 1)])

    settle(master, ours, theirs)
    assert held(ours) == held(theirs)
    assert_log_gives(start, master, held(theirs))
