"""A log may hold arguments that its writer accepted, and that a client would be refused here."""

from support.resp import Error, encode

LOG = [
    ("RPUSH", "list", 2, "", " 1", "x", "x"),
    ("DECRBY", "count", -(2**63)),  # Redis 6.2.
    ("LREM", "list", -(2**63), "x"),  # Redis 7.2.
    ("SORT", "list", "STORE", "sorted"),  # Redis 7.4 and Valkey 9.0.
    ("HSETEX", "hash", "PXAT", 5, "PXAT", 2**63 - 1, "FIELDS", 2, "a", 1, "b", 2),  # Valkey 9.1.
    ("HPERSIST", "hash", "FIELD", 1, "b"),
]


def replaying(start, folder, commands):
    (folder / "appendonly.aof").write_bytes(b"".join(encode(*words) for words in commands))
    return start(folder=folder, appendonly="yes").connect()


def test_they_replay(start, tmp_path):
    client = replaying(start, tmp_path, LOG)
    assert client("GET", "count") == b"-9223372036854775808"
    assert client("LRANGE", "sorted", 0, -1) == [b"", b" 1", b"2"]
    assert client("HPEXPIRETIME", "hash", "FIELDS", 2, "a", "b") == [2**48 - 1, -1]
    assert all(isinstance(reply, Error) for reply in client.pipeline(LOG[1:]))


def test_a_logged_script_does_what_it_did_on_redis_6(start, tmp_path):
    script = "redis.call('rpush', 'list', math.random(1e6), unpack(redis.call('smembers', 'set')))"
    client = replaying(start, tmp_path, [("SADD", "set", 9, 10), *[("EVAL", script, 0)] * 2])
    assert client("LRANGE", "list", 0, -1) == [b"170829", b"10", b"9"] * 2
