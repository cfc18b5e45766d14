from support.resp import Error, Typed

WRONG_TYPE = Error("WRONGTYPE Operation against a key holding the wrong kind of value")
SYNTAX = Error("ERR syntax error")
BAD_DIGEST = Error("ERR must be exactly 16 hexadecimal characters")
DIGEST_OF_V = b"f7042be43fb80714"
LATER_MS = 4 * 10**12
LARGEST = 2**63 - 1


def test_set_compares_values(client):
    assert client("SET", "k", "a", "IFEQ", "") is None
    assert client("SET", "k", "a", "IFNE", "") == "OK"
    assert client("SET", "k", "b", "IFNE", "a") is None
    assert client("SET", "k", "b", "IFEQ", "x", "GET") == b"a"
    assert client("SET", "k", "c", "IFEQ", "a", "GET", "PXAT", LATER_MS) == b"a"
    assert [client("GET", "k"), client("PEXPIRETIME", "k")] == [b"c", LATER_MS]
    assert client("SET", "k", "d", "NX", "IFEQ", "c") == SYNTAX
    assert client("SET", "k", "d", "IFEQ", "c", "IFNE", "x") == SYNTAX
    client("RPUSH", "list", "a")
    assert client("SET", "list", "d", "IFNE", "a") == WRONG_TYPE


def test_set_compares_digests(client):
    assert client("DIGEST", "k") is None
    assert client("SET", "k", "v", "IFDNE", "unchecked") == "OK"
    assert client("DIGEST", "k") == DIGEST_OF_V
    assert client("SET", "k", "w", "IFDNE", DIGEST_OF_V) is None
    assert client("SET", "k", "w", "IFDNE", "short", "GET") == BAD_DIGEST
    assert client("SET", "k", "w", "IFDEQ", DIGEST_OF_V.upper()) == "OK"
    assert client("GET", "k") == b"w"


def test_conditional_deletes(client):
    client("MSET", "a", "v", "b", "v", "c", "")
    client("RPUSH", "list", "v")
    assert client("DELEX", "a", "IFNE", "v") == 0
    assert client("DELEX", "a", "IFDEQ", "short") == BAD_DIGEST
    assert client("DELEX", "a", "IFDEQ", DIGEST_OF_V) == 1
    assert client("DELEX", "a", "IFNE", "v") == 0
    assert [client("DELIFEQ", "b", value) for value in "xvv"] == [0, 1, 0]
    assert [client("DELIFEQ", "c", "") for _ in range(2)] == [1, 0]
    assert client("DELIFEQ", "list", "v") == WRONG_TYPE
    assert "string type" in client("DELEX", "list", "IFEQ", "v").text
    assert client("DELEX", "list") == 1
    assert client("DBSIZE") == 0


def test_msetex_writes_all_or_nothing(client):
    assert client("MSETEX", 2, "a", 1, "b", 2, "NX", "PXAT", LATER_MS) == 1
    assert client("MSETEX", 2, "c", 3, "a", 3, "NX") == 0
    assert client("MSETEX", 2, "a", 3, "c", 3, "XX") == 0
    assert client("MSETEX", 1, "a", 4, "KEEPTTL") == 1
    assert client("MGET", "a", "b", "c") == [b"4", b"2", None]
    assert [client("PEXPIRETIME", key) for key in "ab"] == [LATER_MS] * 2
    assert client("MSETEX", 2, "a", 1, "b") == Error("ERR wrong number of key-value pairs")
    assert client("MSETEX", 1, "a", 1, "PXAT", 1) == 1
    assert client("GET", "a") is None


def test_increx_limits_a_rate(client):
    replies = [client("INCREX", "n", "UBOUND", 2, "PXAT", LATER_MS + i, "ENX") for i in range(3)]
    assert replies == [[1, 1], [2, 1], [2, 0]]
    assert client("PEXPIRETIME", "n") == LATER_MS
    assert client("INCREX", "n", "BYINT", -9, "LBOUND", 0, "SATURATE", "PERSIST") == [0, -2]
    assert client("TTL", "n") == -1
    assert client("INCREX", "n", "PXAT", 1) == [1, 1]
    assert client("EXISTS", "n") == 0


def test_increx_is_exact_at_the_ends_of_the_integers(client):
    assert client("INCREX", "n", "BYINT", LARGEST - 1) == [LARGEST - 1] * 2
    assert client("INCREX", "n", "BYINT", 2) == [LARGEST - 1, 0]
    assert client("INCREX", "n", "BYINT", LARGEST, "SATURATE") == [LARGEST, 1]
    overflow = Error("ERR applied increment would overflow")
    assert client("INCREX", "n", "UBOUND", -2, "SATURATE") == overflow
    assert client("INCREX", "n", "UBOUND", -1, "SATURATE") == [-1, -(2**63)]


def test_increx_by_float(server):
    assert server.connect()("INCREX", "f", "BYFLOAT", 1.5) == [b"1.5", b"1.5"]
    client = server.connect(3)
    client.send("INCREX", "f", "BYFLOAT", 0.1, "UBOUND", 1, "SATURATE")
    assert client.read_typed().value == (Typed(",", "1"), Typed(",", "-0.5"))
