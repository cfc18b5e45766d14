import random
import struct

import pytest
import redis

from support.logs import crash_and_restart, listed_files, rewrite
from support.rdb import length, payload, string
from support.replication import follow, settle
from support.resp import Error, encode
from support.server import in_parallel


def run(client, lines):
    """Each of the commands, which semicolons divide, must succeed. Returns the last reply."""
    replies = client.pipeline([line.split() for line in lines.split(";")])
    assert not any(isinstance(reply, Error) for reply in replies), replies
    return replies[-1]


def info(client, key, *options):
    fields = client("TS.INFO", key, *options)
    return dict(zip(fields[::2], fields[1::2], strict=True))


def refuses(reply, words):
    return isinstance(reply, Error) and words in str(reply)


def everything(client):
    """Each series, with all that must reach a replica."""
    keys = sorted(client("KEYS", "*"))
    infos = [info(client, key) | {"memoryUsage": 0, "chunkCount": 0} for key in keys]
    samples = [client("TS.RANGE", key, "-", "+", "LATEST") for key in keys]
    return keys, infos, samples, client("TS.QUERYINDEX", "t=(1,2)")


def test_the_stock_client(server):
    with redis.Redis(port=server.port, decode_responses=True) as client:
        series = client.ts()
        assert series.create("s", retention_msecs=9000, labels={"t": 1}, duplicate_policy="sum")
        assert series.create("d") and series.createrule("s", "d", "max", 10)
        assert series.madd([("s", 1, 0.5), ("s", 1, 2), ("s", 12, 4)]) == [1, 1, 12]
        assert series.incrby("s", 0.25, timestamp=13) == 13
        assert series.range("s", 0, 12) == [(1, 2.5), (12, 4)]
        assert series.get("d") == (0, 2.5)
        found = series.mrevrange("-", "+", ["t=1"], count=1, with_labels=True)
        assert found == [{"s": [{"t": "1"}, [(13, 4.25)]]}]
        assert series.mget(["t=1"]) == [{"s": [{}, 13, 4.25]}]
        assert (series.info("s").total_samples, series.delete("s", 0, 5)) == (3, 1)


def test_options_count_among_the_labels(client):
    run(
        client, "TS.ADD s 1 1 LABELS encoding utf8 IGNORE 2 3; TS.ADD s 1 2 LABELS ON_DUPLICATE SUM"
    )
    assert client("TS.GET", "s") == [1, "3"]
    assert info(client, "s")["ignoreMaxTimeDiff"] == 2
    assert client("TS.QUERYINDEX", "encoding=utf8") == [b"s"]


def test_labels_are_told_apart(client):
    run(client, "TS.CREATE a LABELS x y=z; TS.CREATE b LABELS x=y z; TS.CREATE c LABELS t 1 t 2")
    assert client("TS.QUERYINDEX", "x=y=z") == [b"a"]
    assert client("TS.QUERYINDEX", "t=(2,1,2)") == [b"c"]
    assert client("TS.QUERYINDEX", "t=1", "t!=2") == []
    assert run(client, "RENAME a c; TS.QUERYINDEX t=1") == []


def test_chunks_are_reported_as_they_are(client):
    client("TS.CREATE", "s")
    assert info(client, "s")["memoryUsage"] < 200
    client("TS.MADD", *(word for time in range(1200) for word in ("s", time, time / 10)))
    fields = info(client, "s", "DEBUG")
    assert [chunk[1:6:2] for chunk in fields["Chunks"]] == [
        [0, 511, 512],
        [512, 1023, 512],
        [1024, 1199, 176],
    ]
    assert fields["chunkCount"] == 3
    assert sum(chunk[7] for chunk in fields["Chunks"]) < fields["memoryUsage"] < 1200


def test_limits(client):
    labels = [word for number in range(1025) for word in (number, "v")]
    assert refuses(client("TS.CREATE", "s", "LABELS", *labels), "at most 1024 labels")
    assert client("TS.CREATE", "s", "LABELS", *labels[2:]) == "OK"
    too_many = ";".join(f"sum:{number + 1}s:0s" for number in range(1025))
    assert refuses(client("CONFIG", "SET", "ts-compaction-policy", too_many), "at most 1024")
    client("CONFIG", "SET", "ts-compaction-policy", too_many.partition(";")[2])
    client("TS.ADD", "n", 1, 1)
    assert refuses(client("TS.CREATERULE", "n", "s", "AGGREGATION", "min", 5), "as many rules")


def test_empty_is_refused_where_it_would_be_absurd(client):
    far = 2**63 - 1
    run(client, f"TS.ADD a 0 1 LABELS t 1; TS.ADD a {far} 2; TS.ADD b 0 1 LABELS t 1")
    run(client, "TS.ADD b 6000000 1")
    for query in [
        "RANGE a - + AGGREGATION sum 1 EMPTY",
        "REVRANGE a 1 99999999 AGGREGATION twa 1 EMPTY",
        "RANGE b - + AGGREGATION min,max 1 EMPTY",
        "MRANGE - + COUNT 6000000 AGGREGATION sum 1 EMPTY FILTER t=1",
    ]:
        assert refuses(client(*f"TS.{query}".split()), "at most 10000000 values")
    assert run(client, "TS.RANGE a 1 + AGGREGATION sum 1 EMPTY") == [[far, "2"]]
    rows = run(client, "TS.REVRANGE a - + COUNT 2 AGGREGATION last 1 BUCKETTIMESTAMP + EMPTY")
    assert rows == [[far, "2"], [far, "1"]]


def test_a_long_reply_keeps_to_the_output_limit(server, client):
    run(client, "TS.ADD s 0 1; TS.ADD s 200000 1")
    client("CONFIG", "SET", "client-output-buffer-limit", "normal 100000 0 0")
    client.send("TS.RANGE", "s", "-", "+", "AGGREGATION", "sum", 1, "EMPTY")
    assert client.is_closed()


def test_settings_shape_new_series(client):
    settings = {
        "ts-retention-policy": "50",
        "ts-duplicate-policy": "last",
        "ts-chunk-size-bytes": "64",
        "ts-encoding": "uncompressed",
        "ts-ignore-max-time-diff": "3",
        "ts-ignore-max-val-diff": "0.5",
        "ts-compaction-policy": "max:10m:1h;avg:1s:0d:5m;min:1M:1d",
    }
    for name, value in settings.items():
        assert client("CONFIG", "SET", name, value) == "OK"
        assert refuses(client("CONFIG", "SET", name, "-100"), name)
        assert client("CONFIG", "GET", name)[1] == value.encode()
    for policy in ["max:0s:1h", "max:1x:1h", "top:1s:1h", "max:1s", f"max:{2**62}d:1h"]:
        assert refuses(client("CONFIG", "SET", "ts-compaction-policy", policy), "each rule")
    assert refuses(client("CONFIG", "SET", "ts-num-threads", 2), "immutable")

    run(client, "TS.CREATE plain; SET s_MIN_60000 taken; TS.ADD s 1 7 LABELS t 1; TS.ADD s 12 1")
    source, made = info(client, "s"), info(client, "s_MAX_10")
    names = ["retentionTime", "duplicatePolicy", "chunkSize", "chunkType", "ignoreMaxValDiff"]
    assert [source[name] for name in names] == [50, "last", 64, "compressed", b"0.5"]
    assert [made[name] for name in names] == [3600000, "last", 64, "uncompressed", b"0.5"]
    assert source["rules"] == [[b"s_MAX_10", 10, "MAX", 0], [b"s_AVG_1000_5", 1000, "AVG", 5]]
    assert run(client, "TS.MGET FILTER t=1 aggregation=MAX") == [[b"s_MAX_10", [], [0, "7"]]]
    assert info(client, "plain")["rules"] == []


def test_events(server, client):
    client("CONFIG", "SET", "notify-keyspace-events", "Kd")
    listener = server.connect()
    listener("PSUBSCRIBE", "__keyspace@0__:*")
    run(client, "TS.CREATE s; TS.CREATE d; TS.CREATERULE s d AGGREGATION sum 10; TS.ADD s 1 1")
    run(client, "TS.MADD s 10 1; TS.INCRBY s 1 TIMESTAMP 11; TS.DECRBY s 1 TIMESTAMP 12")
    run(client, "TS.DEL s 50 60; TS.DELETERULE s d; TS.DEL s 1 1; TS.ALTER s")
    expected = """s create, d create, s createrule:src, d createrule:dest, s add, d add:dest, s add,
        s incrby, s decrby, s deleterule:src, d deleterule:dest, s del, s alter"""
    for key, event in map(str.split, expected.split(",")):
        assert listener.read()[2:] == [f"__keyspace@0__:{key}".encode(), f"ts.{event}".encode()]


def test_queries_keep_to_acl_key_rules(server, client):
    run(client, "TS.ADD mine 1 1 LABELS t 1 u 1; TS.ADD secret 1 2 LABELS t 1")
    run(client, "ACL SETUSER ann on nopass +@timeseries +eval %R~mine %W~secret (~* +get)")
    ann = server.connect()
    ann("AUTH", "ann", "x")
    for query in "MGET", "MRANGE - +", "MREVRANGE - +":
        assert refuses(ann(*f"TS.{query} FILTER t=1".split()), "doesn't have read permission")
        assert run(ann, f"TS.{query} FILTER t=1 u=1")[0][0] == b"mine"
    assert refuses(ann("EVAL", "return redis.call('TS.MGET', 'FILTER', 't=1')", 0), "permission")
    assert ann("TS.QUERYINDEX", "t=1") == [b"mine"]


def test_a_dead_link_stays_dead(client):
    run(client, "TS.CREATE s; TS.CREATE d; TS.CREATERULE s d AGGREGATION sum 10; TS.ADD s 1 1")
    run(client, "DEL d; RENAME s old; TS.CREATE s; TS.CREATE e")
    run(client, "TS.CREATERULE s e AGGREGATION max 5; RENAME e d; TS.ADD old 20 1")
    assert (info(client, "old")["rules"], client("TS.GET", "d")) == ([], [])
    run(client, "TS.CREATE f; TS.CREATERULE s f AGGREGATION min 7; RENAME f d")
    assert info(client, "s")["rules"] == [[b"d", 7, "MIN", 0]]
    run(client, "RENAME d s; TS.ADD s 1 1; TS.ADD s 99 1")
    assert (info(client, "s")["sourceKey"], info(client, "s")["rules"]) == (None, [])


@pytest.mark.parametrize("time", [15, 25])
def test_a_rules_twa_reaches_past_nan(client, time):
    run(client, "TS.CREATE s; TS.CREATE d; TS.CREATERULE s d AGGREGATION twa 10")
    run(client, f"TS.MADD s 0 0 s 5 5 s 12 nan s {time} {time}")
    assert client("TS.RANGE", "d", "-", "+") == [[0, "5"]]


def test_the_log_states_the_time_and_the_defaults(start):
    server = start(appendonly="yes", ts_retention_policy=10**13, ts_compaction_policy="sum:1s:0s")
    client = server.connect()
    now = client("TS.ADD", "s", "*", 1, "LABELS", "t", 1)
    assert client("TS.MADD", "s", 5, 2, "s", now, 3, "gone", 1, 1)[0] == 5
    later = client("TS.INCRBY", "s", 2)
    before = everything(client)
    log = listed_files(server)[-1].read_bytes()
    options = "ENCODING compressed CHUNK_SIZE 4096 DUPLICATE_POLICY block IGNORE 0 0"
    for line in [
        f"TS.CREATE s RETENTION {10**13} {options} LABELS t 1",
        "TS.CREATERULE s s_SUM_1000 AGGREGATION sum 1000 0",
        f"TS.ADD s {now} 1",
        "TS.MADD s 5 2",
        f"TS.INCRBY s 2 TIMESTAMP {later}",
    ]:
        assert encode(*line.split()) in log
    server.settings |= {"ts_retention_policy": 1, "ts_compaction_policy": "max:1h:0s"}
    assert everything(crash_and_restart(server)) == before


def test_an_increment_that_redis_logged_follows_the_last_sample(start):
    server = start(appendonly="yes")
    server.connect()("TS.ADD", "s", 10**15, 1)
    server.kill()
    with listed_files(server)[-1].open("ab") as log:
        log.write(encode("TS.INCRBY", "s", 2) + encode("TS.INCRBY", "s", 4, "TIMESTAMP", 9))
        log.write(encode("TS.ADD", "twice", 1, 1) + encode("TS.ADD", "twice", 1, 2))
    client = server.start().connect()
    assert (client("TS.GET", "s"), client("TS.GET", "twice")) == ([10**15, "7"], [1, "2"])


def random_write(rng, clock):
    key, other = (rng.choice("abcdef") for _ in range(2))
    time, value = max(clock - rng.choice([0, 0, 0, 5, 40]), 0), rng.choice([1, 2.5, 7, "nan"])
    aggregator = rng.choice(["twa", "twa", "avg", "first", "var.s", "countnan"])
    rare = [
        f"TS.DEL {key} {time} {time + rng.randrange(9)}",
        f"TS.ALTER {key} RETENTION {rng.choice([0, 10, 60])} IGNORE 1 2 LABELS t {clock % 3}",
        f"TS.CREATERULE {key} {other} AGGREGATION {aggregator} {rng.randrange(1, 30)} 3",
        rng.choice([f"RENAME {key} {other}", f"COPY {key} {other} REPLACE", f"PEXPIRE {key} 1"]),
        rng.choice([f"TS.DELETERULE {key} {other}", f"DEL {key}"]),
    ]
    usual = [
        f"TS.ADD {key} {time} {value} ON_DUPLICATE {rng.choice(['LAST', 'SUM'])}",
        f"TS.MADD {key} {time} {value} {other} {clock} 3",
        f"TS.INCRBY {key} 0.1 TIMESTAMP {clock}",
    ]
    return rng.choices(usual + rare, [20, 20, 20, 3, 2, 12, 1, 1])[0].split()


def test_replicas_and_the_log_follow_racing_writers(start):
    master = start(appendonly="yes", threads=3)
    replica = start(ts_duplicate_policy="max", ts_compaction_policy="sum:1s:0s")

    def write(seed, steps):
        rng, client = random.Random(seed), master.connect()
        for step in steps[::10]:
            client.pipeline([random_write(rng, (step + i) // 5) for i in range(10)])

    client = master.connect()
    for steps in range(500), range(500, 1000):
        in_parallel(*[lambda seed=seed, steps=steps: write(seed, steps) for seed in range(3)])
        if steps.start == 0:
            settle(master, follow(replica, master))
            assert rewrite(client) == "ok"
    client.pipeline([["PERSIST", key] for key in "abcdef"])
    before = everything(client)
    settle(master, replica)
    assert everything(replica.connect()) == before
    assert everything(crash_and_restart(master)) == before


def dumped(version, *fields):
    """A payload from numbers, doubles and strings."""
    letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
    name = sum(letters.index(letter) << 6 * (8 - at) for at, letter in enumerate("TSDB-TYPE"))
    forms = {
        int: lambda number: b"\2" + length(number),
        float: lambda number: b"\4" + struct.pack("<d", number),
        bytes: lambda text: b"\5" + string(text),
    }
    body = b"".join(forms[type(field)](field) for field in fields)
    return payload(7, length(name << 10 | version) + body + b"\0")


def bits(number):
    return struct.unpack("<Q", struct.pack("<d", number))[0]


# The samples (100, 3) and (120, 5): a change of 20 in the step, and a new window of three bits.
STREAM = (0b011 | 20 << 3 | 0b11 << 11 | 11 << 13 | 2 << 18 | 0b111 << 24).to_bytes(48, "little")
CHUNK = [48, 2, 27, bits(3.0), 100, 120, 20, bits(5.0), 11, 50, STREAM]
PLAIN = [100, 2, 48, struct.pack("<QdQd", 100, 3, 120, 5) + bytes(16)]
LABELS = [1, b"t", b"one"]


def record(encoding=2, policy=1, labels=LABELS, rules=(0,), chunks=(1, *CHUNK)):
    return [b"k", 0, 4096, encoding, 120, 5.0, 2, policy, 0, 0, 0.0, *labels, *rules, *chunks]


@pytest.mark.parametrize("encoding", ["UNCOMPRESSED", "COMPRESSED"])
def test_dump_has_the_modules_layout(start, encoding):
    client = start(rdbcompression="no").connect()
    run(client, f"TS.ADD k 100 3 ENCODING {encoding} LABELS t one; TS.ADD k 120 5; TS.CREATE d")
    run(client, "TS.CREATERULE k d AGGREGATION sum 10")
    fields = record() if encoding == "COMPRESSED" else record(1, chunks=(1, *PLAIN))
    assert client("RESTORE", "r", 0, dumped(9, *fields)) == "OK"
    assert client("TS.RANGE", "r", "-", "+") == [[100, "3"], [120, "5"]]
    assert fields_of(client("DUMP", "k")) == fields


def fields_of(dump):
    at, fields = 10, []

    def take(size):
        nonlocal at
        at += size
        return dump[at - size : at]

    def number():
        first = take(1)[0]
        if first < 128:
            return first if first < 64 else (first & 63) << 8 | take(1)[0]
        return int.from_bytes(take(4 if first == 128 else 8), "big")

    while tag := number():
        readers = {2: number, 4: lambda: struct.unpack("<d", take(8))[0], 5: lambda: take(number())}
        fields.append(readers[tag]())
    return fields


def test_older_versions_load(client):
    head, tail = [b"k", 0, 4096, 2, 120, 5.0, 2], [1, *CHUNK]
    versions = {
        0: [b"k", 0, 360, *LABELS, 0, 2, 100, 3.0, 120, 5.0],
        1: [b"k", 0, 256, 0, *LABELS, 1, b"d", 10, 6, 120, 5.0, 2, 100, 3.0, 120, 5.0],
        2: [*head, 0, *LABELS, 1, b"d", 10, 4, 120, 5.0, 1.0, *tail],
        3: [*head, 0, 0, *LABELS, 1, b"d", 10, 2, 120, 5.0, 5.0, b"\0", *tail],
        5: [*head, 0, 0, *LABELS, 1, b"d", 10, 4, 120, 5.0, 1.0, 0, *tail],
        6: [*head, 0, 0, *LABELS, 1, b"d", 10, 0, 3, 120, 5.0, 0, *tail],
        7: [*head, 0, 0, *LABELS, 1, b"d", 10, 0, 3, 120, 5.0, *tail],
        8: [*head, 0, 0, 0, 0.0, *LABELS, 1, b"d", 10, 0, 3, 120, 5.0, *tail],
    }
    for version, fields in versions.items():
        assert client("RESTORE", "k", 0, dumped(version, *fields), "REPLACE") == "OK"
        assert run(client, "TS.MRANGE - + FILTER t=one") == [[b"k", [], [[100, "3"], [120, "5"]]]]


def test_bad_payloads_are_refused(client):
    for fields in [
        record(policy=7),
        record(labels=[2**40]),
        record(rules=[2**40]),
        record(rules=[1, b"d", 0, 0, 3, 0, 1, 1.0]),
        record(rules=[1, b"d", 10, 0, 16, 0, 1, 1.0]),
        record(rules=[1, b"d", 10, 0, 5, 0, 1, -1.0]),
        record(chunks=[2**60, *CHUNK]),
        record(chunks=[2, *CHUNK, *CHUNK]),
        record(chunks=[1, 48, 2**60, *CHUNK[2:]]),
        record(chunks=[1, 48, 2, 2**60, *CHUNK[3:]]),
        record(chunks=[1, *CHUNK[:4], 2**63, *CHUNK[5:]]),
        record(1, chunks=[1, 100, 4, *PLAIN[2:]]),
    ]:
        assert client("RESTORE", "k", 0, dumped(9, *fields)) == Error("ERR Bad data format")
    assert client("DBSIZE") == 0
