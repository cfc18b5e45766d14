"""Redis and Cinnabar recognise each other's duplicates, and claim each other's idle entries."""

import random

import pytest

from support.replication import follow, settle

BOTH_WAYS = pytest.mark.parametrize("peers", [(None, "redis"), ("redis", None)], ids=str)


def messages(seed):
    rng = random.Random(seed)
    for n in range(30):
        fields = [rng.randbytes(rng.choice([0, 1, 9, 300])) for _ in range(2 * rng.randint(1, 4))]
        option = ("IDMPAUTO", n % 3) if n % 2 else ("IDMP", n % 3, f"{seed}{n}")
        yield ("XADD", "s", *option, "*", *fields)


def figures(client):
    info = client("XINFO", "STREAM", "s")
    return {name: value for name, value in info.items() if not name.startswith(b"radix")}


@BOTH_WAYS
def test_a_promoted_replica_goes_on_where_its_master_stopped(start, peers):
    master, replica = (start(peer, repl_diskless_sync_delay=0) for peer in peers)
    old, new = master.connect(3), replica.connect(3)
    old("XGROUP", "CREATE", "s", "g", 0, "MKSTREAM")
    old("XCFGSET", "s", "IDMP-DURATION", 5000, "IDMP-MAXSIZE", 50)
    ids = old.pipeline(messages("saved"))
    settle(master, follow(replica, master))
    ids += old.pipeline(messages("streamed"))
    everything = [*messages("saved"), *messages("streamed")]
    assert old.pipeline(everything) == ids
    assert old("XIDMPRECORD", "s", "p", "recorded", ids[0]) == "OK"
    claim = ("XREADGROUP", "GROUP", "g", "c", "CLAIM", 0, "COUNT")
    old.pipeline([(*claim, count, "STREAMS", "s", ">") for count in (3, 5, 2)])
    settle(master, replica)
    assert figures(new) == figures(old)

    new("REPLICAOF", "NO", "ONE")
    assert new.pipeline(everything) == ids
    assert new("XADD", "s", "IDMP", "p", "recorded", "*", "f", "v") == ids[0]
    replies = [client(*claim, 6, "STREAMS", "s", ">")[b"s"] for client in (old, new)]
    assert [(e[0], e[3]) for e in replies[0]] == [(e[0], e[3]) for e in replies[1]]


@BOTH_WAYS
def test_payloads_keep_the_order_of_messages_and_of_released_entries(start, peers):
    clients = source, target = [start(peer, stream_idmp_maxsize=10).connect(3) for peer in peers]
    source("XADD", "s", 10**13, "f", "v")  # Now * gives the same IDs on both.
    ids = source.pipeline(messages("first"))
    source("XGROUP", "CREATE", "s", "g", 0)
    source("XNACK", "s", "g", "FAIL", "IDS", 3, ids[2], ids[0], ids[1], "FORCE")
    assert target("RESTORE", "s", 0, source("DUMP", "s")) == "OK"
    later = [*list(messages("second"))[:9], *reversed(list(messages("first")))]
    assert target.pipeline(later) == source.pipeline(later)
    assert figures(target) == figures(source)
    for client in clients:
        reply = client("XREADGROUP", "GROUP", "g", "c", "CLAIM", 9, "COUNT", 3, "STREAMS", "s", ">")
        assert [entry[0] for entry in reply[b"s"]] == [ids[2], ids[0], ids[1]]
