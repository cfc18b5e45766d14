"""list-compress-depth."""

import pytest

RECORDS = [b'{"page":"/items/%05d","tags":"%s"}' % (i, b"a,b,c,d," * 34) for i in range(20_000)]
PLAIN_SIZE = sum(map(len, RECORDS))


def fill(client, key):
    for first in range(0, len(RECORDS), 500):
        assert client("RPUSH", key, *RECORDS[first : first + 500]) == first + 500


def is_compressed(client, key):
    return client("MEMORY", "USAGE", key) < PLAIN_SIZE / 5


@pytest.fixture
def server(start):
    return start(**{"list-compress-depth": 1})


def test_a_list_larger_than_maxmemory_fits(client):
    limit = int(client.info("memory")["used_memory"]) + PLAIN_SIZE // 2
    assert client("CONFIG", "SET", "maxmemory", limit) == "OK"
    fill(client, "k")
    assert client("LINDEX", "k", 12_345) == RECORDS[12_345]


def test_commands_read_and_edit_the_compressed_middle(client):
    fill(client, "k")
    assert client("LPOS", "k", RECORDS[7000], "RANK", -1) == 7000
    assert client("SORT", "k", "ALPHA", "DESC") == RECORDS[::-1]
    assert client("LSET", "k", 5000, "set") == "OK"
    assert client("LINSERT", "k", "AFTER", "set", 42) == len(RECORDS) + 1
    assert client("LREM", "k", 0, RECORDS[9000]) == 1
    assert client("COPY", "k", "copy") == 1
    assert is_compressed(client, "k") and is_compressed(client, "copy")
    edited = [*RECORDS[:5000], b"set", b"42", *RECORDS[5001:9000], *RECORDS[9001:]]
    assert client("LRANGE", "copy", 0, -1) == edited
    assert client("LTRIM", "k", 4000, 9999) == "OK"
    assert client("RPOP", "k", 6000) == edited[4000:10_000][::-1]


def test_loaded_lists_are_compressed(server, client):
    fill(client, "k")
    assert client("RESTORE", "restored", 0, client("DUMP", "k")) == "OK"
    assert is_compressed(client, "restored")
    assert client("SAVE") == "OK"
    server.stop()
    server.start()
    client = server.connect()
    assert is_compressed(client, "k")
    assert client("LRANGE", "k", 0, -1) == RECORDS


def test_the_setting_changes_while_lists_exist(client):
    fill(client, "before")
    assert client("CONFIG", "SET", "list-compress-depth", 0) == "OK"
    assert client("CONFIG", "GET", "list-compress-depth") == [b"list-compress-depth", b"0"]
    fill(client, "after")
    assert not is_compressed(client, "after")
    assert client("LPOP", "before", 9000) == RECORDS[:9000]
    assert client("LPOP", "before") == RECORDS[9000]
