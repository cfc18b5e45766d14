import pytest

from support.resp import Error, Typed

WRONG_TYPE = Error("WRONGTYPE Operation against a key holding the wrong kind of value")
NOT_INTEGER = Error("ERR value is not an integer or out of range")
SYNTAX = Error("ERR syntax error")


@pytest.fixture(params=[-2, 2], ids=["one chunk", "many chunks"])
def client(start, request):
    """The list at `k` holds a b c a b c a."""
    client = start(**{"list-max-listpack-size": request.param}).connect()
    assert client("RPUSH", "k", *"abcabca") == 7
    return client


def letters(client, key="k"):
    return b"".join(client("LRANGE", key, 0, -1)).decode()


def test_pushing_and_popping(client):
    assert client("LPUSH", "k", "x", "y") == 9
    assert client("RPUSHX", "k", "z") == 10
    assert client("LPUSHX", "missing", "z") == 0
    assert letters(client) == "yxabcabcaz"
    assert client("LPOP", "k") == b"y"
    assert client("RPOP", "k", 3) == [b"z", b"a", b"c"]
    assert client("LPOP", "k", 0) == []
    assert client("LMPOP", 2, "missing", "k", "RIGHT") == [b"k", [b"b"]]
    assert client("LMPOP", 1, "k", "LEFT", "COUNT", 99) == [b"k", [b"x", b"a", b"b", b"c", b"a"]]
    assert client("DBSIZE") == 0


def test_reading(client):
    found = [client("LINDEX", "k", index) for index in (1, -2, 6, 7, -7, -8)]
    assert found == [b"b", b"c", b"a", None, b"a", None]
    assert client("LRANGE", "k", -(2**63), 1) == [b"a", b"b"]
    assert client("LRANGE", "k", -2, 2**63 - 1) == [b"c", b"a"]
    assert client("LRANGE", "k", 3, 2) == client("LRANGE", "k", 0, -8) == []
    assert client("LPOS", "k", "c") == 2
    assert client("LPOS", "k", "a", "RANK", -2) == 3
    assert client("LPOS", "k", "a", "RANK", 2**63 - 1) is None
    assert client("LPOS", "k", "a", "RANK", 2, "COUNT", 0) == [3, 6]
    assert client("LPOS", "k", "a", "RANK", -1, "COUNT", 9, "MAXLEN", 4) == [6, 3]


def test_editing(client):
    assert client("LINSERT", "k", "BEFORE", "b", "x") == 8
    assert client("LINSERT", "k", "AFTER", "c", "y") == 9
    assert client("LINSERT", "k", "AFTER", "q", "y") == -1
    assert client("LINSERT", "missing", "AFTER", "q", "y") == 0
    assert client("LSET", "k", -2, "ZZ") == "OK"
    assert letters(client) == "axbcyabZZa"
    assert client("LREM", "k", -2, "a") == 2
    assert client("LREM", "k", 0, "b") == 2
    assert letters(client) == "axcyZZ"
    assert client("LTRIM", "k", 1, -2) == "OK"
    assert letters(client) == "xcy"
    assert client("LTRIM", "k", 3, 9) == "OK"
    assert client("DBSIZE") == 0


def test_moving(client):
    assert client("LMOVE", "k", "k", "LEFT", "RIGHT") == b"a"
    assert client("LMOVE", "k", "k", "LEFT", "LEFT") == b"b"
    assert client("LMOVE", "k", "other", "LEFT", "RIGHT") == b"b"
    assert (letters(client), letters(client, "other")) == ("cabcaa", "b")
    client("EXPIRE", "other", 1000)
    assert client("RPOPLPUSH", "other", "other") == b"b"
    assert client("TTL", "other") > 0
    assert client("RPOPLPUSH", "other", "k") == b"b"
    assert client("EXISTS", "other") == 0
    client("SET", "string", "v")
    assert client("RPOPLPUSH", "k", "string") == WRONG_TYPE
    assert client("RPOPLPUSH", "missing", "string") is None
    assert letters(client) == "bcabcaa"


def test_a_copy_is_independent(client):
    assert client("COPY", "k", "copy") == 1
    client("LSET", "k", 3, "x")
    assert (letters(client), letters(client, "copy")) == ("abcxbca", "abcabca")


def test_errors_change_nothing(client):
    client("SET", "string", "v")
    for command, error in {
        "LPUSHX string a": WRONG_TYPE,
        "LINDEX string x": WRONG_TYPE,
        "LMPOP 2 string k LEFT": WRONG_TYPE,
        "LRANGE string x 1": NOT_INTEGER,
        "LSET k x y": NOT_INTEGER,
        "LSET missing x y": Error("ERR no such key"),
        "LSET k 7 y": Error("ERR index out of range"),
        f"LSET k {2**32} y": Error("ERR index out of range"),
        "LPOP k -1": Error("ERR value is out of range, must be positive"),
        "LPOP k 1 1": Error("ERR wrong number of arguments for 'lpop' command"),
        "LPOS k a COUNT -1": Error("ERR COUNT can't be negative"),
        "LPOS k a RANK": SYNTAX,
        "LINSERT k BESIDE a b": SYNTAX,
        "LMOVE k k LEFT UP": SYNTAX,
        "LMPOP 2 k LEFT": SYNTAX,
        f"LMPOP {2**63 - 1} k LEFT": SYNTAX,
        "LMPOP 1 k LEFT COUNT 1 COUNT 1": SYNTAX,
        "LMPOP 0 k LEFT": Error("ERR numkeys should be greater than 0"),
        "LMPOP 1 k LEFT COUNT 0": Error("ERR count should be greater than 0"),
    }.items():
        assert client(*command.split()) == error, command
    assert letters(client) == "abcabca"


def test_each_kind_of_null(server):
    nulls = {"LPOP k": "$", "LPOP k 0": "*", "LMPOP 1 k LEFT": "*", "LINDEX k x": "$"}
    for protocol in (2, 3):
        client = server.connect(protocol)
        for command, kind in nulls.items():
            client.send(*command.split())
            assert client.read_typed() == Typed(kind if protocol == 2 else "_", None), command


def test_the_encoding_follows_the_setting(server):
    client = server.connect()
    assert client("CONFIG", "SET", "list-max-ziplist-size", 4) == "OK"
    for command, encoding in [
        (["RPUSH", "k", *"abcd"], b"listpack"),
        (["RPUSH", "k", "e"], b"quicklist"),
        (["RPOP", "k", 2], b"quicklist"),
        (["RPOP", "k"], b"listpack"),
        (["LSET", "k", 0, "x" * 9000], b"quicklist"),
        (["LSET", "k", 0, "x"], b"listpack"),
    ]:
        client(*command)
        assert client("OBJECT", "ENCODING", "k") == encoding, command[0]


def test_elements_of_every_size(server):
    client = server.connect()
    elements = [bytes([size % 251]) * size for size in (0, 1, 254, 255, 256, 2**16, 2**24, 3)]
    client("RPUSH", "k", *elements)
    assert [client("RPOPLPUSH", "k", "k") for _ in elements] == elements[::-1]
    assert client("LRANGE", "k", 0, -1) == elements


def test_integers_and_their_lookalikes_come_back_as_they_were_sent(client):
    integers = sorted({n for bits in range(64) for n in (2**bits - 1, -(2**bits))})
    spelled = [b"%d" % n for n in integers]
    elements = [*spelled, b"%d" % 2**63, b"-0", b"007", b"+7", b"7 ", b"\x07", b""]
    client("RPUSH", "n", *elements)
    assert client("LRANGE", "n", 0, -1) == elements
    assert [client("LPOS", "n", each, "COUNT", 0) for each in elements] == [
        [i] for i in range(len(elements))
    ]
    assert client("SORT", "n", "ALPHA") == sorted(elements)
    assert [client("LMOVE", "n", "m", "LEFT", "RIGHT") for _ in elements] == elements
    assert client("RESTORE", "n", 0, client("DUMP", "m")) == "OK"
    assert client("LPOP", "n", len(elements)) == elements
