import pytest

from support.resp import Error

BAD_OFFSET = Error("ERR bit offset is not an integer or out of range")


def test_single_bits(client):
    assert client("SETBIT", "k", 9, 1) == 0
    assert client("SETBIT", "k", 9, 1) == 1
    assert client("SETBIT", "k", 16, 0) == 0
    assert client("GET", "k") == b"\0\x40\0"
    assert [client("GETBIT", "k", at) for at in (8, 9, 2**32 - 1)] == [0, 1, 0]
    assert client("SETBIT", "k", 0, 2) == Error("ERR bit is not an integer or out of range")


@pytest.mark.parametrize("offset", [-1, 2**32, 2**63 - 1, f"#{2**29}", f"#{2**61}"])
def test_offsets_past_the_limit_create_nothing(client, offset):
    assert client("SETBIT", "k", offset, 1) == BAD_OFFSET
    assert client("BITFIELD", "k", "SET", "u8", 0, 1, "SET", "u8", offset, 1) == BAD_OFFSET
    assert client("EXISTS", "k") == 0


def test_ranges(client):
    client("MSET", "k", b"\xff\xf0\x01", "ones", b"\xff", "empty", "")
    assert client("BITCOUNT", "k") == 13
    assert client("BITCOUNT", "k", 1, -1) == 5
    assert client("BITCOUNT", "k", 5, 10, "BIT") == 6
    assert client("BITCOUNT", "k", -100, -101) == 0
    assert client("BITCOUNT", "k", 0) == Error("ERR syntax error")
    assert client("BITPOS", "k", 0) == 12
    assert client("BITPOS", "k", 1, 12, -1, "BIT") == 23
    assert client("BITPOS", "k", 1, 12, 22, "BIT") == -1
    assert client("BITPOS", "ones", 0) == 8
    assert client("BITPOS", "ones", 0, 0, -1) == -1
    assert [client("BITPOS", key, 0) for key in ("missing", "empty")] == [0, -1]


@pytest.mark.parametrize("destination", ["new", "a", "c", "longer", "expiring", "list"])
def test_combining_into_any_destination(client, destination):
    results = {"AND": b"\x80\0", "OR": b"\xfe\1", "XOR": b"\x96\1", "ONE": b"\x16\1"}
    results |= {"DIFF": b"\x10\0", "DIFF1": b"\x0e\1", "ANDOR": b"\xe0\0"}
    for op, result in results.items():
        client("FLUSHALL")
        client("MSET", "a", b"\xf0", "b", b"\xcc\1", "c", b"\xaa", "longer", "x" * 5000)
        client("SET", "expiring", "x", "EX", 1000)
        client("RPUSH", "list", "x")
        assert client("BITOP", op, destination, "a", "b", "c") == 2
        assert (client("GET", destination), client("TTL", destination)) == (result, -1)


def test_combining_nothing_deletes(client):
    client("SET", "k", b"\x0f")
    assert client("BITOP", "NOT", "k", "k") == 1
    assert client("GET", "k") == b"\xf0"
    assert client("BITOP", "OR", "k", "missing") == 0
    assert client("EXISTS", "k") == 0


@pytest.mark.parametrize(
    ("overflow", "replies"),
    [("WRAP", [-56, 255, 0]), ("SAT", [127, 0, 0]), ("FAIL", [None, None, None])],
)
def test_fields_overflow(client, overflow, replies):
    steps = f"OVERFLOW {overflow} INCRBY i8 3 200 INCRBY u8 #2 -1 SET u4 24 16"
    assert client("BITFIELD", "k", *steps.split()) == replies
    assert client("STRLEN", "k") == 4


def test_widest_fields(client):
    steps = f"SET i64 5 {-(2**63)} INCRBY i64 5 -1 OVERFLOW SAT INCRBY i64 5 1 SET i8 80 {-(2**63)}"
    assert client("BITFIELD", "k", *steps.split()) == [0, 2**63 - 1, 2**63 - 1, 0]
    assert client("BITFIELD_RO", "k", "GET", "u63", 6, "GET", "i8", 80) == [2**63 - 1, -128]
    assert client("BITFIELD_RO", "k", "SET", "u8", 0, 1) == Error(
        "ERR BITFIELD_RO only supports the GET subcommand"
    )


def test_events(server, client):
    client("CONFIG", "SET", "notify-keyspace-events", "KAo")
    listener = server.connect()
    listener("SUBSCRIBE", "__keyspace@0__:k")
    for command in ["SETBIT k 0 1", "SETBIT k 0 1", "BITOP NOT k k", "BITOP OR k missing"]:
        client(*command.split())
    assert [listener.read()[2] for _ in range(4)] == [b"setbit", b"overwritten", b"set", b"del"]
