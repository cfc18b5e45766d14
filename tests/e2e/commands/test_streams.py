import pytest

from support.resp import Error
from support.server import in_parallel, wait_until

LARGEST = 2**64 - 1
BAD_ID = Error("ERR Invalid stream ID specified as stream command argument")
NO_GROUP = Error("NOGROUP No such key 's' or consumer group 'g' in XREADGROUP with GROUP option")
WRONG_TYPE = Error("WRONGTYPE Operation against a key holding the wrong kind of value")


@pytest.fixture
def server(start):
    return start(stream_node_max_entries=3)


@pytest.fixture
def client(server):
    """The stream at `s` holds 1-0 to 7-0, three to a block, and its group `g` has read none."""
    client = server.connect(3)
    client.pipeline(("XADD", "s", n, "n", n) for n in range(1, 8))
    assert client("XGROUP", "CREATE", "s", "g", 0) == "OK"
    return client


def entry(n):
    return [b"%d-0" % n, [b"n", b"%d" % n]]


def numbers(entries):
    return [int(item[0].split(b"-")[0]) for item in entries]


def contents(client):
    return numbers(client("XRANGE", "s", "-", "+"))


def read_group(client, consumer, *options, after=">"):
    return client("XREADGROUP", "GROUP", "g", consumer, *options, "STREAMS", "s", after)[b"s"]


def pending(client):
    rows = client("XPENDING", "s", "g", "-", "+", 100)
    return [(n, row[1].decode(), row[3]) for n, row in zip(numbers(rows), rows, strict=True)]


def progress(client):
    group = client("XINFO", "GROUPS", "s")[0]
    return group[b"entries-read"], group[b"lag"]


def blocked(server, client, *words):
    count = client.info("clients")["blocked_clients"]
    reader = server.connect(3)
    reader.send(*words)
    wait_until(lambda: client.info("clients")["blocked_clients"] > count)
    return reader


def test_new_ids(client):
    assert client("XADD", "s", "7-*", "a", "b") == b"7-1"
    assert "equal or smaller" in client("XADD", "s", "7-1", "a", "b").text
    assert client("XADD", "s", "8-x", "a", "b") == BAD_ID
    assert int(client("XADD", "s", "*", "a", "b").split(b"-")[0]) > 10**12
    client("XSETID", "s", f"{LARGEST - 1}-{LARGEST}")
    assert client("XADD", "s", "*", "a", "b") == b"%d-0" % LARGEST
    client("XSETID", "s", f"{LARGEST}-{LARGEST}")
    assert "exhausted" in client("XADD", "s", "*", "a", "b").text
    assert client("XADD", "other", "NOMKSTREAM", "*", "a", "b") is None
    assert client("XADD", "other", "0-*", "a", "b") == b"0-1"


def test_ranges(client):
    assert client("XRANGE", "s", "(2", 4) == [entry(3), entry(4)]
    assert numbers(client("XREVRANGE", "s", "(7-0", "-", "COUNT", 4)) == [6, 5, 4, 3]
    assert client("XRANGE", "s", 5, 4) == client("XRANGE", "missing", "-", "+") == []
    assert client("XREAD", "COUNT", 1, "STREAMS", "s", "missing", 3, 0) == {b"s": [entry(4)]}
    assert client("XREAD", "STREAMS", "s", "+") == {b"s": [entry(7)]}
    assert client("XREAD", "STREAMS", "s", "$") is None


@pytest.mark.parametrize(
    ("options", "first"),
    [
        ("MAXLEN 2", 6),
        ("MAXLEN ~ 2", 4),
        ("MAXLEN ~ 1", 7),
        ("MAXLEN ~ 0 LIMIT 5", 4),
        ("MINID 3", 3),
        ("MINID ~ 6", 4),
        ("MAXLEN 0 ACKED", 1),
    ],
)
def test_trimming(client, options, first):
    assert client("XTRIM", "s", *options.split()) == first - 1
    assert contents(client) == list(range(first, 8))


def test_an_emptied_stream_remains(client):
    assert client("XDEL", "s", *range(9)) == 7
    assert (client("TYPE", "s"), client("XLEN", "s")) == ("stream", 0)
    info = client("XINFO", "STREAM", "s")
    assert info[b"last-generated-id"] == info[b"max-deleted-entry-id"] == b"7-0"
    assert (info[b"entries-added"], info[b"first-entry"], info[b"groups"]) == (7, None, 1)


def test_delivering_and_acknowledging(client):
    assert read_group(client, "ann", "COUNT", 3) == [entry(1), entry(2), entry(3)]
    assert read_group(client, "bob", "COUNT", 1, "NOACK") == [entry(4)]
    assert client("XACK", "s", "g", 1, 1, 4) == 1
    client("XDEL", "s", 2)
    assert read_group(client, "ann", after=0) == [[b"2-0", None], entry(3)]
    assert pending(client) == [(2, "ann", 1), (3, "ann", 2)]
    assert client("XPENDING", "s", "g") == [2, b"2-0", b"3-0", [[b"ann", b"2"]]]
    assert client("XGROUP", "DELCONSUMER", "s", "g", "ann") == 2
    assert pending(client) == []


def test_claiming(client):
    read_group(client, "ann", "COUNT", 4)
    assert client("XCLAIM", "s", "g", "bob", 10**6, 1) == []
    assert client("XCLAIM", "s", "g", "ann", 0, 1, "IDLE", 10**7, "JUSTID") == [b"1-0"]
    assert client("XCLAIM", "s", "g", "bob", 10**6, 1, 2) == [entry(1)]
    client("XDEL", "s", 2)
    claimed = client("XAUTOCLAIM", "s", "g", "cat", 0, "(1", "COUNT", 2)
    assert claimed == [b"4-0", [entry(3)], [b"2-0"]]
    assert client("XNACK", "s", "g", "SILENT", "IDS", 2, 4, 5) == 1
    assert pending(client) == [(1, "bob", 2), (3, "cat", 2), (4, "", 0)]
    assert client("XCLAIM", "s", "g", "bob", 10**15, 4) == [entry(4)]


def test_deleting_what_groups_refer_to(client):
    read_group(client, "ann", "COUNT", 4)
    client("XACK", "s", "g", 1)
    assert client("XDELEX", "s", "ACKED", "IDS", 4, 1, 1, 2, 5) == [1, -1, 2, 2]
    assert client("XDELEX", "s", "DELREF", "IDS", 1, 2) == [1]
    assert client("XACKDEL", "s", "g", "ACKED", "IDS", 2, 3, 5) == [1, -1]
    assert (contents(client), pending(client)) == ([4, 5, 6, 7], [(4, "ann", 1)])


def test_lag(client):
    assert progress(client) == (None, 7)
    read_group(client, "ann", "COUNT", 2)
    assert progress(client) == (2, 5)
    client("XDEL", "s", 5)
    assert progress(client) == (2, None)
    read_group(client, "ann")
    assert progress(client) == (7, 0)


def test_a_copy_is_independent(client):
    read_group(client, "ann", "COUNT", 2)
    before = client("XINFO", "STREAM", "s", "FULL")
    client("COPY", "s", "copy")
    client("DEL", "s")
    assert client("XINFO", "STREAM", "copy", "FULL") == before


def test_group_work_does_not_abort_a_transaction(client):
    client("WATCH", "s")
    read_group(client, "ann")
    client("XACK", "s", "g", 1)
    assert client.pipeline([["MULTI"], ["EXEC"]]) == ["OK", []]


def test_blocked_readers_wake_for_their_own_ids(server, client):
    later = blocked(server, client, "XREAD", "BLOCK", 0, "STREAMS", "s", 8)
    latest = blocked(server, client, "XREAD", "BLOCK", 0, "STREAMS", "other", "s", "$", "$")
    assert client.info("clients")["total_blocking_keys_on_nokey"] == 0
    client("XADD", "s", 8, "n", 8)
    assert latest.read() == {b"s": [entry(8)]}
    client.pipeline([["DEL", "s"], ["SET", "s", 1], ["DEL", "s"], ["XADD", "s", 9, "n", 9]])
    assert later.read() == {b"s": [entry(9)]}
    assert client("XREAD", "BLOCK", 1, "STREAMS", "s", "$") is None


@pytest.mark.parametrize(
    ("command", "reply"),
    [
        ("XADD s 8 n 8", {b"s": [entry(8)]}),
        ("XGROUP SETID s g 6", {b"s": [entry(7)]}),
        ("XGROUP DESTROY s g", NO_GROUP),
        ("DEL s", NO_GROUP),
        ("PEXPIRE s 1", NO_GROUP),
        ("FLUSHALL", NO_GROUP),
        ("SWAPDB 0 1", NO_GROUP),
        ("SET s 1", WRONG_TYPE),
    ],
)
def test_what_wakes_a_group_reader(server, client, command, reply):
    read_group(client, "ann")
    words = ("XREADGROUP", "GROUP", "g", "bob", "BLOCK", 0, "STREAMS", "s", ">")
    reader = blocked(server, client, *words)
    assert client.info("clients")["total_blocking_keys_on_nokey"] == 1
    client(*command.split())
    assert reader.read() == reply


def test_competing_consumers_get_each_entry_once(server, client):
    def consume(name):
        reader = server.connect(3)
        return [
            n for _ in range(100) for n in numbers(read_group(reader, name, "COUNT", 1, "BLOCK", 0))
        ]

    def produce():
        for n in range(8, 301):
            client("XADD", "s", n, "n", n)
        return []

    shares = in_parallel(produce, *(lambda name=name: consume(name) for name in "abc"))
    assert sorted(n for share in shares for n in share) == list(range(1, 301))


def test_the_count_of_added_entries_stops_at_its_largest(client):
    client("XADD", "t", "1-1", "a", "b")
    client("XSETID", "t", "1-1", "ENTRIESADDED", 2**63 - 1)
    client("XADD", "t", "*", "a", "b")
    assert client("RESTORE", "copy", 0, client("DUMP", "t")) == "OK"
    assert client("XINFO", "STREAM", "copy")[b"entries-added"] == 2**63 - 1


def test_entries_share_a_long_field_name(start):
    client, name = start().connect(), b"n" * 50_000
    client.pipeline([("XADD", "s", f"{i}-1", name, i) for i in range(200)])
    assert client("MEMORY", "USAGE", "s") < 10 * len(name)
    assert client("XRANGE", "s", "150", "150") == [[b"150-1", [name, b"150"]]]


@pytest.mark.parametrize("node_size", [3, 100])
def test_an_exact_trim_of_acknowledged_entries_ignores_node_boundaries(start, node_size):
    client = start(stream_node_max_entries=node_size).connect()
    client.pipeline(("XADD", "s", number, "a", 1) for number in range(1, 6))
    client("XGROUP", "CREATE", "s", "g", 0)
    client("XREADGROUP", "GROUP", "g", "c", "STREAMS", "s", ">")
    client("XACK", "s", "g", 2, 4, 5)
    assert client("XTRIM", "s", "MAXLEN", 3, "ACKED") == 2
    assert [entry[0] for entry in client("XRANGE", "s", "-", "+")] == [b"1-0", b"3-0", b"5-0"]
