from support.resp import Error


def text(reply):
    return " ".join("-" if item is None else item.decode() for item in reply)


def test_by_the_elements_themselves(client):
    client("RPUSH", "list", 10, 9, "1e1", "-inf")
    client("SADD", "set", 10, 9, 200)
    assert text(client("SORT", "list")) == "-inf 9 10 1e1"
    assert text(client("SORT_RO", "list", "DESC", "LIMIT", 1, 2)) == "10 9"
    assert text(client("SORT", "set", "ALPHA", "LIMIT", -5, -1)) == "10 200 9"
    assert client("SORT", "set", "LIMIT", 2**63 - 1, 2**63 - 1) == []
    client("SADD", "set", "word")
    assert client("SORT", "set") == Error("ERR One or more scores can't be converted into double")


def test_by_other_keys(client):
    client("RPUSH", "ids", *"abc")
    client("MSET", "weight:a", 5, "weight:b", -1)
    client("HSET", "user:a", "name", "Zoe")
    client("HSET", "user:c", "name", "Ann")
    assert text(client("SORT", "ids", "BY", "weight:*")) == "b c a"
    gets = "GET", "#", "GET", "user:*->name"
    assert text(client("SORT", "ids", "BY", "user:*->name", "ALPHA", *gets)) == "b - c Ann a Zoe"
    assert text(client("SORT", "ids", "BY", "nosort", "GET", "user:*")) == "- - -"


def test_keeping_the_order(client):
    client("RPUSH", "list", *"cab")
    client("ZADD", "zset", 1, "c", 2, "a", 3, "b")
    for key in "list", "zset":
        assert text(client("SORT", key, "BY", "nosort")) == "c a b"
        assert text(client("SORT", key, "BY", "nosort", "DESC", "LIMIT", 1, 5)) == "a c"


def test_storing(client):
    client("SADD", "k", *"cab")
    assert client("SORT", "k", "BY", "nosort", "GET", "#", "GET", "no:*", "STORE", "k") == 6
    assert client("LRANGE", "k", 0, -1) == [b"a", b"", b"b", b"", b"c", b""]
    assert client("SORT_RO", "k", "STORE", "d") == Error("ERR syntax error")
    assert client("SORT", "missing", "STORE", "k") == 0
    assert client("EXISTS", "k") == 0
    words = "SORT", "k", "BY", "store", "STORE", "first", "STORE", "last"
    assert client("COMMAND", "GETKEYS", *words) == [b"k", b"last"]
