from support.resp import Error

NOT_A_SKETCH = Error("WRONGTYPE Key is not a valid HyperLogLog string value.")
DAMAGED = Error("INVALIDOBJ Corrupted HLL object detected")
HEADER = b"HYLL\1\0\0\0"
STALE = b"\0\0\0\0\0\0\0\x80"
ABC = b"`\xf3\x80P\xb1\x84K\xfb\x80BZ"


def test_format_and_cached_count(client):
    assert client("PFADD", "k") == 1
    assert client("GET", "k") == HEADER + STALE + b"\x7f\xff"
    assert client("PFADD", "k", *"abc") == 1
    assert client("GET", "k") == HEADER + STALE + ABC
    assert client("PFCOUNT", "k") == 3
    assert client("PFADD", "k", "a") == 0
    assert client("GET", "k") == HEADER + (3).to_bytes(8, "little") + ABC


def test_caching_a_count_is_a_write(server, client):
    client("PFADD", "k", "a")
    for outcome in (None, []):
        client("WATCH", "k")
        assert server.connect()("PFCOUNT", "k") == 1
        assert client.pipeline([["MULTI"], ["EXEC"]])[1] == outcome


def test_unions(client):
    client("PFADD", "small", *range(4990, 5020))
    client("PFADD", "large", *range(5000))
    client("PFADD", "both", *range(5020))
    assert [client("PFDEBUG", "ENCODING", key) for key in ("small", "large")] == ["sparse", "dense"]
    count = client("PFCOUNT", "both")
    assert abs(count - 5020) < 100
    assert client("PFCOUNT", "small", "missing", "large") == count
    client("EXPIRE", "small", 1000)
    assert client("PFMERGE", "small", "large") == "OK"
    assert client("PFCOUNT", "small") == count
    assert client("GET", "small") == client("GET", "both")
    assert client("TTL", "small") > 0


def test_sparse_limit(client):
    client("CONFIG", "SET", "hll-sparse-max-bytes", 27)
    client("PFADD", "k", *"abc")
    assert client("STRLEN", "k") == 27
    client("PFADD", "k", "d")
    assert (client("STRLEN", "k"), client("PFCOUNT", "k")) == (12304, 4)


def test_damage_is_refused_and_left_alone(client):
    for value, error in [
        (b"", NOT_A_SKETCH),
        (b"HYLL\0\0\0\0" + STALE + ABC, NOT_A_SKETCH),
        (b"HYLL\2\0\0\0" + STALE + ABC, NOT_A_SKETCH),
        (HEADER + STALE, DAMAGED),
        (HEADER + STALE + b"\x7f", DAMAGED),
        (HEADER + STALE + b"\x80\x00", DAMAGED),
    ]:
        client("SET", "k", value)
        for command in ["PFADD k a", "PFCOUNT k", "PFCOUNT k k", "PFMERGE new k", "PFMERGE k"]:
            assert client(*command.split()) == error
        assert client("MGET", "k", "new") == [value, None]


def test_runs_past_the_last_register_are_damage(client):
    client("SET", "k", HEADER + STALE + b"\x7f\xff" * 2**18 + b"\x7f\xfe\x83")
    assert client("PFCOUNT", "k") == client("PFDEBUG", "TODENSE", "k") == DAMAGED


def test_the_self_test_passes_at_any_sparse_limit(client):
    for limit in (0, 3000, 10**9):
        client("CONFIG", "SET", "hll-sparse-max-bytes", limit)
        assert client("PFSELFTEST") == "OK"
    assert client("DBSIZE") == 0


def test_debugging(client):
    client("PFADD", "k", *"abc")
    assert client("PFDEBUG", "DECODE", "k") == b"Z:8436 v:1,1 Z:4274 v:2,1 Z:3068 v:1,1 Z:603"
    client("PFDEBUG", "TODENSE", "k")
    assert client("PFDEBUG", "DECODE", "k") == Error("ERR HLL encoding is not sparse")
    for choice, answer in ("OFF", "disabled"), ("ON", "enabled"):
        assert client("PFDEBUG", "SIMD", choice) == answer
        assert client("PFCOUNT", "k", "k") == 3
