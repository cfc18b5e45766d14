"""Cuckoo filters, count-min sketches, Top-K and t-digests."""

import random
import socket
import struct

import pytest
import redis

from support import rdb
from support.logs import crash_and_restart, listed_files
from support.replication import HOST, follow, info, settle
from support.resp import Error, encode
from support.server import in_parallel, wait_until

BAD_PAYLOAD = Error("ERR Bad data format")
LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"


def run(client, text):
    return client.pipeline([line.split() for line in text.split(";")])


def dumps(client):
    return {key: client("DUMP", key) for key in client("KEYS", "*")}


def payload(name, version, *fields):
    def tagged(field):
        if isinstance(field, bytes):
            return b"\5" + rdb.string(field)
        return b"\2" + rdb.length(field) if isinstance(field, int) else struct.pack("<Bd", 4, field)

    module = sum(LETTERS.index(letter) << 58 - 6 * at for at, letter in enumerate(name)) + version
    return rdb.payload(7, rdb.length(module) + b"".join(map(tagged, fields)) + b"\0")


# Limits and bad input


def test_sizes_are_refused_before_anything_is_made(start):
    client = start(proto_max_bulk_len="1mb").connect()
    for command, error in {
        "CF.RESERVE k 1048578": "ERR could not create filter",
        "CF.INSERT k CAPACITY 1073741824 ITEMS a": "ERR could not create filter",
        "CMS.INITBYDIM k 262145 1": "CMS: Insufficient memory to create the key",
        "CMS.INITBYDIM k 4611686018427387904 4": "CMS: Insufficient memory to create the key",
        "CMS.INITBYPROB k 1e-300 0.5": "CMS: Insufficient memory to create the key",
        "CMS.INITBYDIM k 1 4097": "CMS: invalid depth: it may be at most 4096",
        "TOPK.RESERVE k 40000": "TopK: Insufficient memory to create the key",
        "TOPK.RESERVE k 4294967295": "TopK: Insufficient memory to create the key",
        "TOPK.RESERVE k 1 131072 1 1": "TopK: Insufficient memory to create the key",
        "TOPK.RESERVE k 1 1 4097 1": "TopK: invalid depth: it may be at most 4096",
        "TDIGEST.CREATE k COMPRESSION 11000": "ERR T-Digest: allocation failed",
        "TDIGEST.CREATE k COMPRESSION 9223372036854775807": "ERR T-Digest: allocation failed",
    }.items():
        assert client(*command.split()) == Error(error)
    for buckets, layers, growth in (2**20, 1, 1), (2, 30, 2), (2**62, 1, 1), (3, 1, 1), (2, 0, 1):
        header = struct.pack("<4Q3H", 1, buckets, 0, layers, 2, 20, growth)
        assert client("CF.LOADCHUNK", "k", 1, header) == Error("Invalid header")
    assert client("DBSIZE") == 0
    assert run(client, "CMS.INITBYDIM a 262144 1; CMS.INITBYPROB b 0.9 1e-300") == ["OK", "OK"]


def test_cuckoo_growth_has_bounds(start):
    client = start(proto_max_bulk_len="1mb").connect()
    run(client, "CF.RESERVE wide 64 EXPANSION 32768; CF.RESERVE deep 2 BUCKETSIZE 1")
    assert client("CF.INSERT", "wide", "ITEMS", *["cod"] * 5) == [1, 1, 1, 1, -1]
    assert client("CF.ADD", "wide", "cod") == Error("Filter is full")
    assert client("CF.INSERT", "deep", "ITEMS", *range(2100)).count(-1) > 50
    assert b"filters:1024" in client("CF.DEBUG", "deep")
    assert client("CF.ADD", "deep", "a") == Error("Maximum expansions reached")


def test_a_full_cuckoo_filter_does_not_try_for_ever(client):
    client("CF.RESERVE", "k", 64, "MAXITERATIONS", 65535, "EXPANSION", 0)
    replies = client("CF.INSERT", "k", "ITEMS", *["cod"] * 20_000, "ling")
    assert replies == [1] * 4 + [-1] * 19_996 + [1]


def test_the_default_capacity_must_hold_two_buckets(client):
    assert "twice cf-bucket-size" in client("CONFIG", "SET", "cf-initial-size", 3).text
    assert client("CONFIG", "GET", "cf-initial-size") == [b"cf-initial-size", b"1024"]
    assert client("CONFIG", "SET", "cf-initial-size", 2, "cf-bucket-size", 1) == "OK"


def test_the_costliest_increments_end(client):
    client("TOPK.RESERVE", "k", 1, 1, 4096, 0.99999999)
    assert client("TOPK.INCRBY", "k", *["a", 100000, "b", 100000] * 2, "c", 100000)[0] is None
    assert client("TOPK.LIST", "k") == [b"a"]


def test_a_bad_increment_ends_the_reply(client):
    client("TOPK.RESERVE", "k", 3, 100, 3, 0.9)
    first, second = client("TOPK.INCRBY", "k", "a", 2, "b", -1, "c", 1)
    assert first is None and second.text.startswith("TopK: increment must be")
    assert client("TOPK.LIST", "k", "WITHCOUNT") == [b"a", 2]


def test_a_digest_refuses_more_weight_than_it_can_count(client):
    run(client, "TDIGEST.CREATE k; TDIGEST.ADD k 1 2")
    overflow = Error("ERR T-Digest: overflow detected")
    assert client.pipeline([("TDIGEST.MERGE", "k", 1, "k")] * 53) == ["OK"] * 52 + [overflow]
    assert client("TDIGEST.ADD", "k", 3) == overflow
    assert client("TDIGEST.RANK", "k", 3) == [2**53]


PLACE = struct.pack("<IIQII", 0, 1, 0, 3, 0)
NAN, INF = float("nan"), float("inf")


@pytest.mark.parametrize(
    ("name", "version", "fields", "damage"),
    [
        (
            "MBbloomCF",
            4,
            [2, 2, 1, 0, 1, 20, 2, 2, b"a\0", 4, bytes(4)],
            {0: [0, 3, 2**40], 1: [0, 3, 2**40], 4: [0, 256], 5: [0], 6: [0, 3], 7: [4], 10: [b""]},
        ),
        (
            "CMSk-TYPE",
            0,
            [2, 2, 0, bytes(16)],
            {0: [0, 3, 2**62 + 2], 1: [0, 2**32 + 2], 2: [0.0], 3: [b"", bytes(15)]},
        ),
        (
            "TopK-TYPE",
            0,
            [1, 1, 1, 0.9, bytes(8), PLACE, b"a\0"],
            {0: [0, 2**30, 2**61 + 1], 1: [2], 3: [0.0, 1.5, NAN], 5: [b""], 6: [b"", b"a"]},
        ),
        (
            "TDIS-TYPE",
            0,
            [10.0, 1.0, 2.0, 70, 2, 0, 1, 2.0, 0.0, 1.0, 2.0, 1.0, 1.0],
            {0: [0.0, 1.5, NAN, 1e18], 1: [NAN], 2: [INF], 4: [1, 2**60], 5: [2**64 - 1]}
            | {9: [NAN, INF], 12: [0.0, -1.0, 1.5, NAN, 2.0**53]},
        ),
    ],
)
def test_damaged_payloads_are_refused(client, name, version, fields, damage):
    for at, values in damage.items():
        for value in values:
            damaged = payload(name, version, *fields[:at], value, *fields[at + 1 :])
            assert client("RESTORE", "k", 0, damaged) == BAD_PAYLOAD, (at, value)
    assert client("RESTORE", "k", 0, payload(name, version, *fields[:-1])) == BAD_PAYLOAD
    assert client("RESTORE", "k", 0, payload(name, version, *fields)) == "OK"
    assert client("TYPE", "k") == name


# Answers


def test_top_k_breaks_ties_as_redis_does(client):
    client("TOPK.RESERVE", "k", 5, 2000, 7, 0.9)
    assert client("TOPK.ADD", "k", *"abcdefab") == [None] * 5 + [b"c", None, None]
    assert client("TOPK.LIST", "k") == [b"a", b"b", b"e", b"f", b"d"]


def test_top_k_names_keep_their_nuls(client):
    run(client, "TOPK.RESERVE k 4 100 3 0.9")
    client("TOPK.INCRBY", "k", b"a\0b", 3, b"a\0c", 2, b"", 1)
    client("RESTORE", "copy", 0, client("DUMP", "k"))
    assert client("TOPK.LIST", "copy") == [b"a\0b", b"a\0c", b""]


def test_a_digest_interpolates_between_heavy_centroids(client):
    centroids = [0.0, 10.0, 30.0, 40.0, 1.0, 40.0, 40.0, 1.0]
    fields = [100.0, 0.0, 40.0, 610, 4, 0, 1, 82.0, 0.0, *centroids]
    client("RESTORE", "k", 0, payload("TDIS-TYPE", 0, *fields))
    assert client("TDIGEST.BYRANK", "k", 0, 11, 21, 41, 81) == b"0 5 10 20 40".split()
    assert client("TDIGEST.RANK", "k", 0, 5, 10, 20, 35) == [0, 11, 21, 41, 71]
    assert client("TDIGEST.TRIMMED_MEAN", "k", 0.25, 0.5) == b"10"


def test_a_digest_counts_its_unmerged_centroids(client):
    run(client, "TDIGEST.CREATE a; TDIGEST.CREATE b; TDIGEST.ADD a 1 1 1; TDIGEST.ADD b 1 9")
    assert client("TDIGEST.INFO", "a")[1:15:2] == [100, 610, 0, 3, 0, 3, 3]
    client("TDIGEST.MERGE", "a", 1, "b")
    assert client("TDIGEST.INFO", "a")[1:15:2] == [100, 610, 3, 2, 3, 2, 5]


def test_readers_see_each_change_and_make_none(server, client):
    client("TDIGEST.CREATE", "k")
    client("TDIGEST.ADD", "k", *range(500))
    before = client("DUMP", "k")
    readers = [server.connect() for _ in range(4)]

    def medians():
        reads = [("TDIGEST.QUANTILE", "k", 0.5)] * 20
        answers = in_parallel(*[lambda reader=reader: reader.pipeline(reads) for reader in readers])
        return {float(median) for replies in answers for [median] in replies}

    [median] = medians()
    assert abs(median - 250) < 2 and client("DUMP", "k") == before
    client("TDIGEST.ADD", "k", *[1000] * 1000)
    assert medians() == {1000}
    run(client, "TDIGEST.RESET k; TDIGEST.ADD k 7")
    assert medians() == {7}
    client("RESTORE", "k", 0, before, "REPLACE")
    assert medians() == {median}


def test_many_digests_keep_their_own_answers(client):
    for key in range(150):
        run(client, f"TDIGEST.CREATE {key}; TDIGEST.ADD {key} {key}")
    replies = client.pipeline([("TDIGEST.BYRANK", key % 150, 0) for key in range(300)])
    assert replies == [[b"%d" % (key % 150)] for key in range(300)]


def test_redis_py(server):
    with redis.Redis("127.0.0.1", server.port, decode_responses=True) as connection:
        cuckoo, counts, top = connection.cf(), connection.cms(), connection.topk()
        assert cuckoo.create("f", 1000, expansion=2, bucket_size=4, max_iterations=9)
        assert cuckoo.insertnx("f", ["a", "b", "a"], nocreate=True) == [1, 1, 0]
        assert (cuckoo.delete("f", "a"), cuckoo.info("f").insertedNum) == (1, 1)
        assert counts.initbyprob("a", 0.01, 0.01) and counts.initbydim("b", 200, 7)
        assert counts.incrby("a", ["x", "y"], [5, 1]) == [5, 1]
        assert counts.merge("b", 1, ["a"], ["3"]) and counts.query("b", "x") == [15]
        assert top.reserve("t", 1, 50, 3, 0.9) and top.add("t", "a", "a", "b") == [None] * 3
        assert (top.list("t"), top.info("t").width) == (["a"], 50)


# As keys among others


MAKE_ALL = """CF.RESERVE cuckoo 300000; CMS.INITBYDIM cms 25000 3; TOPK.RESERVE topk 9 9000 4 0.9;
    TDIGEST.CREATE tdigest"""
WRITE_ALL = "CF.ADD cuckoo a; CMS.INCRBY cms a 1; TOPK.ADD topk a; TDIGEST.ADD tdigest 1"
NAMES = ["cuckoo", "cms", "topk", "tdigest"]


def test_each_has_its_acl_category_and_its_memory(server, client):
    run(client, MAKE_ALL)
    sizes = [client("MEMORY", "USAGE", name) // 1000 for name in NAMES]
    assert 524 <= sizes[0] < 700 and 300 <= sizes[1] < 400 and 288 <= sizes[2] < 400
    assert sizes[3] == 0
    for allowed in NAMES:
        client("ACL", "SETUSER", allowed, "on", "nopass", "~*", f"+@{allowed}")
        (user := server.connect())("AUTH", allowed, "")
        refused = [isinstance(reply, Error) for reply in run(user, WRITE_ALL)]
        assert refused == [name != allowed for name in NAMES]


def test_as_in_redis_only_new_keys_raise_events(start):
    server = start(notify_keyspace_events="EAn")
    client, listener = server.connect(), server.connect()
    listener("PSUBSCRIBE", "__keyevent@0__:*")
    run(client, f"{MAKE_ALL}; {WRITE_ALL}; DEL cms")
    events = [listener.read()[2].split(b":")[1] for _ in range(5)]
    assert events == [b"new"] * 4 + [b"del"]


def test_the_log_does_not_depend_on_settings(start):
    server = start(appendonly="yes")
    client = server.connect()
    client("CONFIG", "SET", "cf-initial-size", 8, "cf-bucket-size", 4, "cf-max-expansions", 99)
    client.pipeline(("CF.ADD", "grown", item) for item in range(300))
    client("CONFIG", "SET", "cf-expansion-factor", 0)
    assert -1 in client("CF.INSERTNX", "full", "ITEMS", *range(20))
    assert client("CF.ADD", "full", "refused") == Error("Filter is full")
    run(client, "CMS.INITBYPROB counts 0.1 0.1; CMS.INCRBY counts a 4294967296; CF.DEL grown 7")
    before = dumps(client)
    assert dumps(crash_and_restart(server)) == before
    assert info(server)["unexpected_error_replies"] == 0
    log = listed_files(server)[-1].read_bytes()
    assert encode("CMS.INITBYDIM", "counts", 20, 4) in log and b"refused" not in log


def test_a_replica_that_joins_later_keeps_in_step(start, server, client):
    rng = random.Random(1)

    def write():
        for _ in range(10):
            items = [rng.randrange(80) for _ in range(40)]
            client("TOPK.ADD", "top", *items)
            client("TOPK.INCRBY", "top", *items[:6])
            client("TDIGEST.ADD", "digest", *items)
            client("TDIGEST.QUANTILE", "digest", 0.5)

    run(client, "TOPK.RESERVE top 5; TDIGEST.CREATE digest COMPRESSION 20")
    write()
    settle(server, replica := follow(start(), server))
    write()
    settle(server, replica)
    assert dumps(replica.connect()) == dumps(client)
    question = "TDIGEST.QUANTILE", "digest", 0.1, 0.5, 0.77
    assert replica.connect()(*question) == client(*question)


def test_adds_that_failed_on_a_redis_master_do_not_halt_a_replica(start):
    """Redis sends them on as they came, and the replica's settings may be stricter."""
    text = """BF.RESERVE b 0.5 1 NONSCALING; BF.ADD b x; BF.ADD b y; BF.MADD b x y z;
        BF.INSERT b I y; CF.RESERVE c 2 BUCKETSIZE 1 EXPANSION 0; CF.INSERT c I x x x; CF.ADD c x;
        CF.ADDNX c y; CF.INSERT d CAP 4 I x; CF.ADD d y; CMS.INITBYDIM m 1 1;
        CMS.INCRBY m x 4294967296; TOPK.RESERVE t 1; TOPK.INCRBY t x -1; SET done 1"""
    stream = b"".join(encode(*line.split()) for line in text.split(";"))
    replica = start(cf_max_expansions=1, cf_bucket_size=8)
    client = replica.connect()
    with socket.create_server((HOST, 0)) as listener:
        listener.settimeout(60)
        client("REPLICAOF", *listener.getsockname())
        with listener.accept()[0] as link:
            while b"PSYNC" not in link.recv(1000):
                link.sendall(b"+OK\r\n")
            empty = b"REDIS0010\xff" + bytes(8)
            link.sendall(b"+FULLRESYNC %s 0\r\n$18\r\n%s%s" % (b"a" * 40, empty, stream))
            wait_until(lambda: client("EXISTS", "done") == 1 or client.info()["replication_halted"])
            assert not client.info()["replication_halted"], replica.log()
    assert run(client, "BF.MEXISTS b x y; CF.COUNT c x; CF.MEXISTS d x y") == [[1, 0], 2, [1, 1]]
    assert client("BF.DEBUG", "b")[1].endswith(b"ratio:0.25")
